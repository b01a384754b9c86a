"""Notes what the graph forgets, as the script builds it: its calls, its variable names and its `set_shape`s."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tf1compat.codegen.composites import Composite, composites
from tf1compat.codegen.invocations import Follower, Invocation, Place
from tf1compat.graph.internals import creation_order, notes_on
from tf1compat.graph.ops import QUEUES, kind

#: Libraries in which a reference to a TensorFlow function is redirected to its recorder.
_LIBRARIES = ("tensorflow.", "tf_slim.", "tf1compat.legacy.")
_SHAPES_KNOWN = ("python.ops.data_flow_ops", "python.training.input", "python.ops.lookup_ops")
_CALLBACKS = {"true_fn", "false_fn", "fn1", "fn2", "pred_fn_pairs", "default", "branch_fns", "cond", "body", "fn"}


@dataclass(eq=False)
class Body:
    """A function that the script gave to `tf.cond` or its kin, and what happened when it was called."""

    runs: int = 0
    parameters: tuple[Any, ...] = ()
    result: Any = None
    #: The positions, among the graph's ops, of those that it made.
    span: range = range(0)


@dataclass(eq=False)
class Call:
    """One call of a composite by the script, with the positions of the ops that it made in `span`."""

    composite: Composite
    #: By the names of the old signature, with a Body in place of each callback.
    arguments: dict[str, Any]
    result: Any
    span: range
    bodies: list[Body]


@dataclass(eq=False)
class Recording:
    """All that was noted while the script built one graph."""

    graph: tf.Graph
    #: In the order that they returned, so a call comes after those that it made.
    calls: list[Call] = field(default_factory=list)
    #: The first variable that held each tensor, by the tensor's name.
    names: dict[str, str] = field(default_factory=dict)
    #: The tensors whose shape is known only because `set_shape` said so.
    shaped: set[str] = field(default_factory=set)
    #: The ops that Python made one by one, and did not import.
    built: set[tf.Operation] = field(default_factory=set)
    #: Where the user's code was when each op was made.
    places: dict[tf.Operation, Place] = field(default_factory=dict)

    @functools.cached_property
    def operations(self) -> list[tf.Operation]:
        """The graph's ops, in the order that they were made."""
        return sorted(self.graph.get_operations(), key=creation_order)

    def position(self, op: tf.Operation) -> int:
        """The index of `op` in `operations`."""
        return creation_order(op) - creation_order(self.operations[0])

    @functools.cached_property
    def _calls_by_op(self) -> dict[int, list[Call]]:
        found = defaultdict(list)
        for call in reversed(self.calls):
            for number in call.span:
                found[number].append(call)
        return found

    def calls_behind(self, op: tf.Operation) -> list[Call]:
        """The calls during which `op` was made, outermost first."""
        return self._calls_by_op.get(self.position(op), [])

    def stack(self, op: tf.Operation) -> list[Place]:
        """The user's lines that were running when `op` was made, innermost first."""
        return list(self.places[op].stack()) if op in self.places else []

    @functools.cached_property
    def _queue_builders(self) -> set[Invocation]:
        return {place.invocation for op in self.places if kind(op) in QUEUES for place in self.stack(op)}

    def helpers_behind(self, op: tf.Operation) -> list[Invocation]:
        """The calls of named functions that made `op` and built no queue, innermost first."""
        invocations = (place.invocation for place in self.stack(op))
        return [each for each in invocations if each.name.isidentifier() and each not in self._queue_builders]


class _Thread(threading.local):
    #: How many recorded calls are running, not counting those that wait for a callback.
    depth = 0


_thread = _Thread()
_follower = Follower()
_recordings: list[Recording] = []
_replaced: list[tuple[object, str, object]] = []


def _recording(graph: tf.Graph) -> Recording:
    """A graph's Recording, made on first use."""
    notes = notes_on(graph, "migrate")
    if not notes:
        notes["recording"] = Recording(graph)
        _recordings.append(notes["recording"])
    return notes["recording"]


def recording_for(ops: list[tf.Operation]) -> Recording:
    """The record of how `ops` were made. For an imported graph, that of the graph that was exported."""
    own = _recording(ops[0].graph)
    return next((r for r in (own, *_recordings) if all(_built_twin(r, op) for op in ops)), own)


def _built_twin(recording: Recording, op: tf.Operation) -> bool:
    """Whether the recorded script itself built `op`, or an op of the same name and kind in another graph."""
    try:
        twin = recording.graph.get_operation_by_name(op.name)
    except KeyError:
        return False
    constant = op.type == twin.type == "Const"
    alike = twin is op or (twin.type == op.type and (not constant or twin.get_attr("value") == op.get_attr("value")))
    return alike and twin in recording.built


def start() -> None:
    """Begin recording. Call it once TensorFlow is imported, and before the script builds anything."""
    redirect({id(composite.old): _recorder(composite) for composite in composites()})
    create_op, set_shape = tf.Graph._create_op_internal, tf.Tensor.set_shape

    def note_names(graph: tf.Graph, *args: object, **kwargs: object) -> tf.Operation:
        op = create_op(graph, *args, **kwargs)
        if not graph.building_function:
            _recording(graph).built.add(op)
            if place := _follower.follow(sys._getframe(1), _name_tensor):
                _recording(graph).places[op] = place
        return op

    def note_shape(tensor: tf.Tensor, shape: object) -> None:
        before = tensor.shape
        set_shape(tensor, shape)
        # What a queue or a table says of its own results is known in TensorFlow 2 too.
        told = not _thread.depth and not sys._getframe(1).f_globals.get("__name__", "").endswith(_SHAPES_KNOWN)
        if told and str(tensor.shape) != str(before) and not tensor.graph.building_function:
            _recording(tensor.graph).shaped.add(tensor.name)

    replace(tf.Graph, "_create_op_internal", note_names)
    replace(tf.Tensor, "set_shape", note_shape)


def stop() -> None:
    """Put TensorFlow back as it was. The recordings stay."""
    _follower.finish(_name_tensor)
    while _replaced:
        setattr(*_replaced.pop())


def redirect(replacements: dict[int, Callable[..., Any]]) -> None:
    """Until `stop`, replace functions, given by their `id`, in every library that has imported them."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_LIBRARIES) and not name.startswith(("tensorflow.core", "tensorflow.python.util")):
            for attribute, value in list(getattr(module, "__dict__", {}).items()):
                if id(value) in replacements:
                    replace(module, attribute, replacements[id(value)])


def replace(owner: object, name: str, value: object) -> None:
    """Set an attribute until `stop`."""
    _replaced.append((owner, name, getattr(owner, name)))
    setattr(owner, name, value)


@contextlib.contextmanager
def _at_depth(depth: int) -> Iterator[None]:
    before, _thread.depth = _thread.depth, depth
    try:
        yield
    finally:
        _thread.depth = before


def _recorder(composite: Composite) -> Callable[..., Any]:
    """A wrapper of a composite that adds each call to its graph's Recording."""

    @functools.wraps(composite.old)
    def record(*args: object, **kwargs: object) -> Any:
        graph = None if tf.executing_eagerly() or not _replaced else tf.compat.v1.get_default_graph()
        if graph is None or graph.building_function:
            return composite.old(*args, **kwargs)
        try:
            bound = composite.old_signature.bind(*args, **kwargs)
        except TypeError:
            return composite.old(*args, **kwargs)
        bodies: list[Body] = []
        arguments = {name: _copied(value) for name, value in bound.arguments.items()}
        for name in _CALLBACKS.intersection(arguments):
            watched = _watch_callbacks(arguments[name], graph, bodies)
            bound.arguments[name] = _copied(watched, lambda leaf: getattr(leaf, "run", leaf))
            arguments[name] = _copied(watched, lambda leaf: getattr(leaf, "body", leaf))
        first = graph.version
        with _at_depth(_thread.depth + 1):
            result = composite.old(*bound.args, **bound.kwargs) if bodies else composite.old(*args, **kwargs)
        span = range(first, graph.version)
        _recording(graph).calls.append(Call(composite, arguments, _copied(result), span, bodies))
        return result

    return record


@dataclass
class _Watched:
    """A callback's wrapper, and the Body that it fills in."""

    run: Callable[..., Any]
    body: Body


def _watch_callbacks(value: Any, graph: tf.Graph, bodies: list[Body]) -> Any:
    """Wrap each function in an argument as a `_Watched`, and add its Body to `bodies`."""
    depth = _thread.depth

    def watch(function: Any) -> Any:
        if not callable(function):
            return function
        body = Body()
        bodies.append(body)

        def run(*parameters: Any) -> Any:
            first = graph.version
            with _at_depth(depth):
                result = function(*parameters)
            body.runs += 1
            body.parameters, body.result = _copied(parameters), _copied(result)
            body.span = range(first, graph.version)
            return result

        return _Watched(run, body)

    return _copied(value, watch)


def _copied(value: Any, leaf: Callable[[Any], Any] = lambda item: item) -> Any:
    """A copy of the lists and dicts in `value`, which the script may go on to change."""
    if isinstance(value, dict):
        items = {key: _copied(item, leaf) for key, item in value.items()}
        return type(value)(items) if type(value).__name__ == "OrderedDict" else items
    if type(value) in (list, tuple):
        return type(value)(_copied(item, leaf) for item in value)
    return leaf(value)


def _name_tensor(name: str, tensor: tf.Tensor) -> None:
    _recording(tensor.graph).names.setdefault(tensor.name, name)
