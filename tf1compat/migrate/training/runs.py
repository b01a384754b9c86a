"""Turns the script's `sess.run` calls into methods of the Trainer, and gives the source that calls each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import Unsupported
from tf1compat.codegen import recorder
from tf1compat.codegen.invocations import Invocation, Place
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import identifier
from tf1compat.codegen.training.scope import BY_HAND, Method, is_switch, variable_behind
from tf1compat.codegen.training.structure import snake_case
from tf1compat.codegen.training.tracing import position
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op, Value
from tf1compat.migrate import naming
from tf1compat.pipeline import survey
from tf1compat.pipeline.description import Description
from tf1compat.training import description, inputs, notes
from tf1compat.training.description import Training
from tf1compat.training.lifting import values_of, variables_of

_SUMMARIES = ("ScalarSummary", "ImageSummary")
_PRODUCTS = ("MatMul", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput")
_COSTLY = {*_PRODUCTS, *ops.ELEMENT_SOURCES, *ops.PYTHON, "Placeholder", "Exit"}
_TAKEN = {"self", "flags", "tape", "trainer", "keras", "layers"}


class NotCarried(Exception):
    """Some Python has no place in the new program. The argument says why, to follow "not carried over:"."""


@dataclass(eq=False)
class Run:
    """A method, with all that the calls which share it have asked for."""

    method: Method
    writes: frozenset[Op]
    trains: bool
    #: The pipeline of each batch that it takes.
    batches: list[Description]
    #: The fed tensors that it needs, by parameter.
    fed: dict[str, tf.Tensor]
    #: What it returns, in order, unless it returns one call's own nest.
    outputs: list[Any] = field(default_factory=list)
    #: Where among its flattened results the losses are.
    losses: list[tf.Tensor] = field(default_factory=list)

    def source(self, batches: Sequence[str], fed: Mapping[str, str]) -> str:
        """A call, given source for each batch and for each fed value."""
        arguments = []
        for pipeline, batch in zip(self.batches, batches, strict=True):
            is_flat = isinstance(pipeline.structure, tuple) and all(isinstance(i, int) for i in pipeline.structure)
            spread = f"*{batch}" if is_flat else f"*tf.nest.flatten({batch})"
            arguments.append(batch if isinstance(pipeline.structure, int) else spread)
        return call(
            f"trainer.{self.method.name}", *arguments, **{key: _converted(fed[key], t) for key, t in self.fed.items()}
        )


def _converted(source: str, tensor: tf.Tensor) -> str:
    """A session cast what it was fed. And `tf.function` would trace anew for each Python number."""
    if is_switch(tensor):
        return source if source in ("True", "False") else f"bool({source})"
    dtype = tensor.dtype.base_dtype
    return (
        f"tf.constant({source})"
        if dtype == tf.string
        else f"np.{'bool_' if dtype == tf.bool else dtype.name}({source})"
    )


class Runs:
    def __init__(self, training: Training, pipelines: Sequence[Description | survey.Declined]) -> None:
        self.training, self.graph, self._pipelines = training, training.graph, pipelines
        self.recording = recorder.recording_for([training.variables[0].source.op])
        built = self.recording.graph
        wanted = {*training.start, *(each.op.name for each in built.get_collection("local_variables"))}
        #: A metric's variables count though they may have had no value yet.
        self.variables = [each for each in variables_of(built) if each.op.name in wanted]
        self.all: list[Run] = []
        #: The variable for the iterator over each pipeline that is used.
        self.iterators: dict[Description, str] = {}
        #: The summaries that are not written, with their lines.
        self.lost_summaries: dict[Op, Location | None] = {}
        self._feed_names: dict[tf.Tensor, str] = {}
        self._step_inputs = {each.tensor.name for each in training.inputs}
        # Keras's layers need a rank, and a placeholder need not have declared one.
        for each in (each for each in training.inputs if each.tensor.shape.rank is None):
            value = next(call.values[each.tensor.name] for call in training.steps[0] if each.tensor.name in call.values)
            each.tensor.set_shape([None] * value.ndim)
        losses = [loss for run in training.runs for each in run.objectives for loss in each.losses]
        writes = [write for run in training.runs for write in run.writes]
        #: What a step can't do without. A hook may have had it fetch much more, such as every summary.
        self._core = steps.needed_ops([*writes, *losses], self._step_inputs)
        self._last_layers = self._find_last_layers()

    # The graph as the script built it, which is another where it trains an imported copy.

    def _twin(self, value: Any) -> Any:
        if value is None or value.graph is self.recording.graph:
            return value
        try:
            return self.recording.graph.as_graph_element(value.name)
        except KeyError:
            reason = f"{value.name} was added to an imported graph, and the model is written from the exported one"
            raise ops.declined(ops.op_of(value), reason, BY_HAND) from None

    def as_built(self, method: Method) -> Method:
        """A copy of a method, on the graph whose making was seen."""
        parts = method.results, method.targets, list(method.parameters.values())
        results, targets, values = tf.nest.map_structure(self._twin, parts, expand_composites=True)
        return Method(method.name, results, targets, dict(zip(method.parameters, values, strict=True)))

    def stack(self, op: Op) -> list[Place]:
        """The user's lines that made an op, innermost first."""
        try:
            return self.recording.stack(self._twin(op))
        except Unsupported:
            return []

    def _find_last_layers(self) -> dict[Invocation, int]:
        """For each call of one of the model's functions, the position of its last product with a weight."""
        updates = (op for run in self.training.runs for op in run.updates[:1])
        around_steps = {place.invocation for op in updates for place in self.stack(op)}
        products = (op for op in self._core if op.type in _PRODUCTS and not steps.is_gradient(op))
        return {
            place.invocation: position(op)
            for op in sorted(products, key=position)
            if any(map(variable_behind, op.inputs))
            for place in self.stack(op)
            if place.invocation not in around_steps
        }

    def _is_inside_network(self, summary: Op, behind: set[Op]) -> bool:
        """Whether a network would have to return one more value for a summary's sake."""
        taken = {t for op in behind - self._core for t in op.inputs if t.op in self._core and t.op.type != "Const"}
        activations = [each for each in taken if each.shape.rank != 0]
        for tensor in activations:
            if any(self._last_layers.get(each.invocation, -1) > position(tensor.op) for each in self.stack(tensor.op)):
                return True
        is_statistic = summary.type == "ScalarSummary" and len(activations) == 1
        return is_statistic and any(each.invocation in self._last_layers for each in self.stack(summary))

    # Names and results.

    def name_of(self, value: Value | Op) -> str:
        """The script's variable for a tensor, as far out as it had one, or else a word from its op."""
        tensor = value.values if isinstance(value, tf.SparseTensor) else value
        op = ops.op_of(tensor)
        names = [place.invocation.variables.get(tensor.name) for place in self.stack(op)[::-1]]
        found = next(filter(None, [*names, self.recording.names.get(tensor.name)]), None)
        return snake_case(found or re.sub(r"_\d+$", "", op.name.removesuffix("/read").rpartition("/")[2])) or "value"

    def feed_name(self, tensor: tf.Tensor) -> str:
        """The parameter for a fed tensor, which is the same in every method."""
        if tensor not in self._feed_names:
            name = re.sub(r"_?(placeholder|ph|pl|node)$", "", self.name_of(tensor)) or "value"
            name = "training" if is_switch(tensor) and re.search("train", name) else name
            self._feed_names[tensor] = identifier(name, {*_TAKEN, *self._feed_names.values()})
        return self._feed_names[tensor]

    def as_result(self, fetch: Any) -> Any:
        """What a method returns for one fetch: a tensor, None for an op, or for summaries a dict by tag."""
        if isinstance(fetch, tf.SparseTensor):
            return fetch
        element = self.graph.as_graph_element(fetch)
        if isinstance(element, tf.Operation):
            return None
        return self.summaries(element) if element.op.type.endswith(("Summary", "SummaryV2")) else element

    def summaries(self, merged: tf.Tensor) -> dict[str, tf.Tensor]:
        """The scalars and pictures that the step has at hand. Others would have to be passed out of every layer."""
        found = {}
        for op in ops.in_order(
            ops.reachable([merged.op], lambda op: ops.parents(op) if op.type == "MergeSummary" else ())
        ):
            behind = steps.needed_ops([op], stop_at=ops.DEQUEUES_AND_READS)
            if op.type == "MergeSummary" or any(ops.kind(each) == "QueueSize" for each in behind):
                continue
            sources = {each for each in behind if ops.kind(each) in ops.DEQUEUES_AND_READS}
            is_of_batches = all(any(each in pipeline.last_dequeues for pipeline in self._pipelines) for each in sources)
            needs_gradients = any(map(steps.is_gradient, behind))
            tag = tf.get_static_value(op.inputs[0]) if op.type in _SUMMARIES else None
            if tag is None or needs_gradients or not is_of_batches or self._is_inside_network(op, behind):
                self.lost_summaries[op] = ops.location(op)
            else:
                found[tag.item().decode() if hasattr(tag, "item") else tag.decode()] = op.inputs[1]
        return found

    def _needed_by(self, fetches: Any) -> set[Op]:
        leaves = [each for each in tf.nest.flatten(fetches, expand_composites=True) if each is not None]
        return steps.needed_ops(map(self.graph.as_graph_element, leaves), self._step_inputs)

    def has_effect(self, fetches: Any, beyond: Any) -> bool:
        """Whether some fetches write a variable that those in `beyond` do not."""
        return any(map(steps.writes_variable, self._needed_by(fetches) - self._needed_by(beyond)))

    def trains(self, fetches: Any) -> bool:
        return steps.is_training_step(self._needed_by(fetches))

    def is_at_hand(self, fetches: Any) -> bool:
        """Whether a step could return these too, with no more input and little more work."""
        more = self._needed_by(tf.nest.map_structure(self.as_result, fetches)) - self.training.needed
        return not any(ops.kind(op) in _COSTLY or op.type.startswith("Encode") for op in more)

    def side_effects(self, fetches: Any) -> list[Op]:
        """The writes that only lost summaries lead to, as those of gradients lead to a loss's moving average."""
        lost = self._needed_by(fetches) - self._needed_by(tf.nest.map_structure(self._as_wanted, fetches))
        return list(filter(steps.writes_variable, ops.in_order(lost)))

    def _as_wanted(self, fetch: Any) -> Any:
        return fetch if (result := self.as_result(fetch)) is None else result

    def add(
        self, fetches: Any, fed: Sequence[tf.Tensor], name: str, shares: bool, effects: Sequence[Op] = ()
    ) -> tuple[Run, list[int | None]]:
        """The method for one call, and where among its outputs each of the call's fetches is.

        With `shares`, `fetches` is a flat list. Otherwise the method returns the very nest, as its first output.
        It also runs `effects`.
        """
        results = tf.nest.map_structure(self.as_result, fetches)
        leaves = [
            self.graph.as_graph_element(each)
            for each in tf.nest.flatten(fetches)
            if not isinstance(each, tf.SparseTensor)
        ]
        targets = [each for each in (*leaves, *effects) if isinstance(each, tf.Operation)]
        wanted = [*ops.tensors_of(each for each in tf.nest.flatten(results) if each is not None), *targets]
        fed_names = [tensor.name for tensor in fed]
        batches = [self._batch(source, nest) for source, nest in _batches_of(wanted, fed_names)] if wanted else []
        given = {*fed_names, *(tensor.name for _, values in batches for tensor in ops.tensors_of(values))}
        needed = steps.needed_ops(wanted, given)
        read = {tensor.name for op in needed for tensor in op.inputs} | {each.name for each in wanted}
        used = {self.feed_name(tensor): tensor for tensor in sorted(fed, key=lambda t: t.op._id) if tensor.name in read}
        if unfed := next((op for op in needed if op.type == "Placeholder"), None):
            raise NotCarried(f"it needs the placeholder {unfed.name}, and what it feeds could not be told")
        if any(ops.kind(op) in ("Save", "Restore", *ops.ENQUEUES, *ops.ELEMENT_SOURCES) for op in needed):
            raise NotCarried("it works on a queue, a reader or a checkpoint directly")
        parameters: dict[str, Value] = {}
        for _, values in batches:
            for value in values:
                is_replaced = isinstance(value, tf.Tensor) and value.name in fed_names
                is_nameless = not any(
                    each.name in read or each.name in self.recording.names for each in ops.tensors_of([value])
                )
                key = identifier(
                    "unused" if is_replaced or is_nameless else self.name_of(value), {*_TAKEN, *parameters, *used}
                )
                parameters[key] = value
        writes = frozenset(filter(steps.writes_variable, needed))
        run = self._shared(writes, parameters | used) if shares else None
        if not run:
            trains = steps.is_training_step(needed)
            name = self._method_name(name, trains, bool(writes))
            # A feed that replaces part of a batch comes later, and so is the one that counts.
            run = Run(Method(name, None, [], parameters | used), writes, trains, [each for each, _ in batches], used)
            self.all.append(run)
        run.method.targets += [op for op in targets if op not in run.method.targets]
        places = [self._output(run, each) for each in (results if shares else [results])]
        self._return_losses(run)
        return run, places

    def _shared(self, writes: frozenset[Op], parameters: dict[str, Value]) -> Run | None:
        """Calls that make the same updates share a method. Others do too, if they take the same batch."""
        names = [tensor.name for tensor in ops.tensors_of(parameters.values())]
        for run in self.all:
            own = [tensor.name for tensor in ops.tensors_of(run.method.parameters.values())]
            if run.writes == writes and own == names and writes:
                return run
        return None

    def _method_name(self, fetched: str, trains: bool, writes: bool) -> str:
        stem = re.sub(r"(^|_)(op|ops)$", "", snake_case(fetched))
        if trains:
            is_alone = len({run.updates for run in self.training.runs if run.updates}) == 1
            stem = "train_step" if is_alone else f"{stem.removesuffix('_step') or 'train'}_step"
        elif not writes:
            stem = f"compute_{stem or 'values'}"
        return identifier(stem or "update", {"networks", *(run.method.name for run in self.all)})

    @staticmethod
    def _output(run: Run, result: Any) -> int | None:
        if result is None:
            return None
        if not any(result is each for each in run.outputs):
            run.outputs.append(result)
        return next(index for index, each in enumerate(run.outputs) if each is result)

    def _return_losses(self, run: Run) -> None:
        """A step returns its loss even if the script never looked at it."""
        described = next((each for each in self.training.runs if set(each.writes) & run.writes and each.updates), None)
        run.losses = []
        for loss in self._losses_of(described) if described and run.trains else []:
            returned = [each for each in tf.nest.flatten(run.outputs) if isinstance(each, tf.Tensor)]
            same = next((each for each in returned if _value_of(each) is _value_of(loss)), None)
            if same is None:
                run.outputs.append(loss)
            run.losses.append(loss if same is None else same)
        run.method.results = run.outputs[0] if len(run.outputs) == 1 else tuple(run.outputs) or None

    def _losses_of(self, run: description.Run) -> list[tf.Tensor]:
        objectives, names = list(run.objectives), {op.name for op in run.needed}
        if self.graph is not self.recording.graph:
            noted = notes.of(self.recording.graph).objectives
            objectives = [each for each in noted if any(values_of(g).op.name in names for g in each.gradients.values())]
        return [self.graph.get_tensor_by_name(loss.name) for each in objectives for loss in each.losses]

    def local_initializers(self) -> list[Op]:
        """What `tf.local_variables_initializer()` runs."""
        variables = self.graph.get_collection("local_variables")
        if any(ops.kind(op) in ops.COUNTERS for each in variables for op in ops.users(each.op)):
            raise NotCarried("it would start the input's count of epochs again")
        return [each.initializer for each in variables]

    def _batch(self, source: Op, nest: Any) -> tuple[Description, list[Value]]:
        """A batch's pipeline, and its values in the order that the dataset's flattened element has them."""
        pipeline = next((each for each in self._pipelines if source in each.last_dequeues), None)
        if pipeline is None:
            what = "a tf.data iterator" if "Iterator" in source.type else f"{source.name}, a {source.type}"
            raise ops.declined(
                source, f"the batches come from {what}, and only queues and feeds can be written", BY_HAND
            )
        if isinstance(pipeline, survey.Declined):
            raise pipeline.error
        values = list(pipeline.outputs)
        if source is not pipeline.last_dequeues[0]:
            values = list(nest.values()) if isinstance(nest, dict) else tf.nest.flatten(nest)
        if len(values) != len(pipeline.outputs):
            raise Unsupported(
                f"{ops.location(source)}: the towers take different parts of one queue's batches", BY_HAND
            )
        if pipeline not in self.iterators:
            described = [each for each in self._pipelines if isinstance(each, Description)]
            use = naming.uses(described)[described.index(pipeline)] if len(described) > 1 else ""
            self.iterators[pipeline] = identifier(f"{use}_batches", self.iterators.values())
        return pipeline, [values[index] for index in tf.nest.flatten(pipeline.structure)]


def _batches_of(wanted: list[Any], fed: list[str]) -> Iterator[tuple[Op, Any]]:
    """A `tf.cond` between two batches that were dequeued outside it takes both, whichever it passes on."""
    for source, nest in inputs.batches_of(wanted, fed):
        if source.type != "Merge":
            yield source, nest
            continue
        behind = ops.in_order(steps.needed_ops(nest, fed, stop_at=ops.DEQUEUES_AND_READS))
        dequeues = [op for op in behind if survey.dequeues_data(op)]
        if not dequeues or ops.guarded(ops.in_order(ops.ancestors(dequeues))).intersection(dequeues):
            raise ops.declined(source, "a tf.cond decides which queue or iterator is taken from", BY_HAND)
        yield from ((op, tuple(op.outputs)) for op in dequeues)


def _value_of(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type in ("Identity", "CheckNumerics"):
        tensor = tensor.op.inputs[0]
    return tensor
