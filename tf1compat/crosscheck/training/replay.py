"""The old side of a comparison: the script's own ops, in sessions of our own."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training import protocol
from tf1compat.crosscheck.training.copying import GRADIENT_SCALE, PINNABLE, Copy, needed_for_value
from tf1compat.crosscheck.training.protocol import UNIFORM, Pinning
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import old_control_flow
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.training.description import Call, Role, Run, Training
from tf1compat.training.lifting import values_of

v1 = tf.compat.v1
T = TypeVar("T")
_ELEMENTS_IN_PORTION = 2_000_000
_FROM_OUTSIDE = {"Placeholder", "Restore", "IteratorGetNext", *ops.DEQUEUES_AND_READS}


def in_portions(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Group variables, so that moving a large model takes neither a second copy of it nor a call for each."""
    portion, size = [], 0
    for item in items:
        portion.append(item)
        if (size := size + size_of(item)) >= _ELEMENTS_IN_PORTION:
            yield portion
            portion, size = [], 0
    if portion:
        yield portion


class Imported(NamedTuple):
    """A `Copy` inside the graph of the replays."""

    copy: Copy
    prefix: str

    def tensor(self, original: tf.Tensor) -> str:
        return f"{self.prefix}/{self.copy.name_of(original)}"


class RunCopy(NamedTuple):
    imported: Imported
    targets: list[str]
    #: The tensors that a port may return as its loss.
    losses: list[tf.Tensor]
    #: The ops whose outputs can be fetched.
    visible: set[Op]


class Draws:
    """Gives the copies' random ops their numbers, and counts them."""

    def __init__(self) -> None:
        self.count = 0
        self._random = np.random.default_rng(0)
        self.pin(Pinning.SHARED, 0)

    def pin(self, pinning: Pinning, seed: int) -> None:
        self._pinning, self._seed, self.count = pinning.unmirrored, seed, 0

    def draw(self, kind: int, dtype: type, shape: np.ndarray, *bounds: np.ndarray) -> np.ndarray:
        size = int(np.prod(shape))
        self.count += size
        if self._pinning is not Pinning.FREE:
            numbers = np.resize(protocol.pools(self._pinning, self._seed)[kind], size)
        else:
            numbers = protocol.unpinned(self._random, kind, size)
        if bounds:
            numbers = np.floor(numbers.astype(np.float64) * (bounds[1] - bounds[0])) + bounds[0]
        return numbers.astype(dtype).reshape(shape)

    def candidates(self, op: Op, true_classes: np.ndarray) -> tuple[np.ndarray, ...]:
        count, unique, range_max = map(op.get_attr, ("num_sampled", "unique", "range_max"))
        uniform = self.draw(UNIFORM, np.float32, np.array([count]))
        return protocol.candidates(uniform, true_classes, count, unique, range_max, op.type.startswith("Log"))


class Copies:
    """One graph that holds a copy of whatever has been asked for. Several `Replay`s can run it, each with its state."""

    def __init__(self, training: Training) -> None:
        self.training, self.graph, self.draws = training, tf.Graph(), Draws()
        self.variables = {each.name: each for each in training.variables}
        #: By variable, its initializer if that can run here: if it needs no feed, batch or checkpoint.
        self.initializers = {
            name: each.source.initializer
            for name, each in self.variables.items()
            if _FROM_OUTSIDE.isdisjoint(map(ops.kind, needed_for_value([each.source.initializer])))
        }
        self._count = 0
        self._runs: dict[Run, RunCopy] = {}
        self._values: dict[tuple[str, ...], Imported] = {}
        state = self.add(Copy([each.source.op for each in training.variables]))
        self.reads: dict[str, tf.Tensor] = {}
        self.assigns: dict[str, tuple[Op, tf.Tensor]] = {}
        with self.graph.as_default():
            for name, each in self.variables.items():
                handle = self.graph.get_tensor_by_name(state.tensor(each.source.op.outputs[0]))
                value = v1.placeholder(each.source.dtype.base_dtype)
                if handle.dtype == tf.resource:
                    self.reads[name] = tf.raw_ops.ReadVariableOp(resource=handle, dtype=value.dtype)
                    self.assigns[name] = tf.raw_ops.AssignVariableOp(resource=handle, value=value), value
                else:
                    self.reads[name] = handle
                    self.assigns[name] = tf.raw_ops.Assign(ref=handle, value=value, validate_shape=False).op, value

    def add(self, copy: Copy) -> Imported:
        self._count += 1
        with self.graph.as_default(), old_control_flow():
            tf.graph_util.import_graph_def(copy.definition, name=f"copy{self._count}")
        return Imported(copy, f"copy{self._count}")

    def of_values(self, wanted: Sequence[tf.Tensor | Op], given: Sequence[tf.Tensor] = ()) -> Imported:
        """A plain copy, with its random ops left as they are."""
        key = (*(each.name for each in wanted), "", *(each.name for each in given))
        if key not in self._values:
            self._values[key] = self.add(Copy(wanted, given, waits=False))
        return self._values[key]

    def of_run(self, run: Run) -> RunCopy:
        if run not in self._runs:
            self._runs[run] = self._copy_run(run)
        return self._runs[run]

    def _copy_run(self, run: Run) -> RunCopy:
        inside = ops.guarded(ops.in_order(run.needed))
        after_updates = ops.descendants(run.updates, run.needed)
        after_writes = ops.descendants(run.writes, run.needed)
        targets = [op for op in map(ops.op_of, run.fetches) if op in after_writes or not run.writes]
        fetched = [each for each in run.fetches if isinstance(each, tf.Tensor) and each.shape.rank in (0, 1, None)]
        losses = [*(loss for objective in run.objectives for loss in objective.losses), *fetched]
        given = {each.tensor.name for each in run.inputs}
        unique = {each.name: each for each in losses if each.dtype.is_floating and each.op not in inside}
        losses = [each for name, each in unique.items() if name not in given and _needs_only(each, run)]
        copy = Copy([*targets, *losses], [each.tensor for each in run.inputs])
        copy.pin_random_ops(self._register)
        all_gradients = (values_of(each) for objective in run.objectives for each in objective.gradients.values())
        gradients = list({each.name: each for each in all_gradients if each.op in copy.ops - inside}.values())
        copy.scale(gradients)
        # A session may read a variable before or after its update. The order that a port can have is before.
        earlier = {each.op for each in (*losses, *gradients)} - after_updates
        copy.wait_for(earlier, (op for op in run.updates if op not in inside))
        imported = self.add(copy)
        return RunCopy(imported, [f"{imported.prefix}/{op.name}" for op in targets], losses, copy.ops - inside)

    def _register(self, op: Op) -> bytes:
        """Return the token of a `py_func` that stands in for a random op."""
        draw: Callable[..., object]
        draw = functools.partial(self.draws.draw, PINNABLE[op.type], op.outputs[0].dtype.as_numpy_dtype)
        if op.type.endswith("CandidateSampler"):
            draw = functools.partial(self.draws.candidates, op)
        with self.graph.as_default():
            return v1.py_func(draw, [], [each.dtype for each in op.outputs])[0].op.get_attr("token")


def _needs_only(loss: tf.Tensor, run: Run) -> bool:
    """Whether a fetched number needs no input but those that every such run has."""
    unused = {each.tensor.name for each in run.inputs if not each.is_used}
    needed = steps.needed_ops([loss], {each.tensor.name for each in run.inputs})
    return not any(tensor.name in unused for op in needed for tensor in op.inputs)


class Replay:
    """One state of the script's variables, which can be stepped, read and set."""

    def __init__(self, copies: Copies) -> None:
        self._copies, self._training = copies, copies.training
        # One op at a time and no rewriting, so that the same step gives the same result.
        config = v1.ConfigProto(inter_op_parallelism_threads=-1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._session = PrivateSession(copies.graph, config)
        self._has_tables = False

    def close(self) -> None:
        self._session.close()

    def read(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        values = self._session.run({name: self._copies.reads[name] for name in names})
        # Copies, since a fetched array may share its memory with the variable.
        return {name: np.array(value) for name, value in values.items()}

    def assign(self, values: Mapping[str, np.ndarray]) -> None:
        for names in in_portions(values, lambda name: np.size(values[name])):
            assigns = [self._copies.assigns[name] for name in names]
            # Copies, since a variable may take over the array's memory and then update it in place.
            feeds = {given: np.array(values[name]) for name, (_, given) in zip(names, assigns, strict=True)}
            self._session.run([op for op, _ in assigns], feeds)

    def reset(self, kept: Collection[str]) -> None:
        """Start anew: the variables in `kept` as the script had them, and all else that steps write as initialized."""
        renewed = (Role.SLOT, Role.COUNTER, Role.STATISTIC, Role.AVERAGE)
        names = [each.name for each in self._training.with_role(*renewed) if each.name not in kept]
        anew = {name: self._copies.initializers[name] for name in names if name in self._copies.initializers}
        slots = {each.name for each in self._training.with_role(Role.SLOT)}
        # An average's initializer may read another variable, but none reads a slot.
        self.assign({name: x for name, x in self._training.start.items() if not (name in anew and name in slots)})
        if initializers := list(anew.values()):
            prefix = self._copies.of_values(initializers).prefix
            self._session.run([f"{prefix}/{op.name}" for op in initializers])
        if not self._has_tables:
            self._fill_tables()

    def _fill_tables(self) -> None:
        self._has_tables = True
        for each in self._training.graph.get_collection(v1.GraphKeys.TABLE_INITIALIZERS):
            op = ops.op_of(each)
            if op.inputs and ops.origin(op.inputs[0]).op in self._training.needed:
                self._session.run(f"{self._copies.of_values([op]).prefix}/{op.name}")

    def initial_values(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """One new draw from the initializer of each of `names` that has one."""
        found = {name: self._copies.initializers[name] for name in names if name in self._copies.initializers}
        values = self.values([op.inputs[1] for op in found.values()])
        return dict(zip(found, values, strict=True))

    def values(self, tensors: Sequence[tf.Tensor], call: Call | None = None) -> list[np.ndarray]:
        """Compute tensors that need nothing but variables and, if `call` is given, its inputs."""
        if not tensors:
            return []
        given = [each.tensor for each in call.run.inputs if each.tensor.name in call.values] if call else []
        imported = self._copies.of_values(tensors, given)
        feeds = {imported.tensor(tensor): call.values[tensor.name] for tensor in given if call}
        return self._session.run([imported.tensor(tensor) for tensor in tensors], feeds)

    def run(
        self, call: Call, gradient_scale: float = 1.0, also: Sequence[tf.Tensor] = (), writes: bool = True
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Make a call again. Return the values of its losses, and of `also`. Without `writes`, only of `also`."""
        imported, targets, losses, _ = self._copies.of_run(call.run)
        inputs = [each.tensor for each in call.run.inputs if each.tensor.name in call.values]
        feeds = {imported.tensor(tensor): call.values[tensor.name] for tensor in inputs}
        feeds[f"{imported.prefix}/{GRADIENT_SCALE}:0"] = np.array(gradient_scale, np.float32)
        fetches = [list(map(imported.tensor, each)) for each in (losses if writes else [], also)]
        found, more, _ = self._session.run([*fetches, targets if writes else []], feeds)
        return found, more
