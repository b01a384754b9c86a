"""Writes the function that makes a pipeline's dataset: one method for each kind of stage."""

from __future__ import annotations

import dataclasses
import functools
import os
import textwrap
from typing import Any

import tensorflow as tf

from tf1compat._messages import counted
from tf1compat.codegen import functions, helpers, literals, sources
from tf1compat.codegen.context import Context
from tf1compat.codegen.factory import Factory, Flow, Step
from tf1compat.codegen.formatting import WIDTH
from tf1compat.codegen.functions import Function
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, identifier, indented, printable
from tf1compat.codegen.pruning import without_unused_keys
from tf1compat.engines import datasets, plan
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description, type_of
from tf1compat.pipeline.stages import Batch, Bucket, Fed, Filter, Map, Producer, Queue, Read, Stage, Steps, Unbatch, Zip

#: Imitating the queue's order costs time in proportion to its capacity, for each element.
_LARGEST_IMITATED = 10_000


class Assembly:
    """One pipeline as source. Making it adds the decoders to `module`, and `define` adds the function itself."""

    def __init__(self, description: Description, module: Module) -> None:
        self.description, self.module = description, module
        description = dataclasses.replace(description, root=without_unused_keys(description.root))
        self.context = Context(description, module)
        self.factory = Factory(self.context)
        self._variables = {"dataset"}
        #: For each parameter that stands for the script's feeding code, what that code was seen to feed.
        self.generators: dict[str, list[object]] = {}
        #: Further paragraphs of the function's docstring.
        self.remarks: list[str] = []
        batches = description.stages(Batch)
        if batches:
            self.factory.setting("batch_size", batches[-1].size)
        seeded = [s.seeds for s in description.root.walk() if isinstance(s, Producer | Queue) and s.shuffle and s.seeds]
        if seeded and seeded[0][0] == self.context.graph_seed:
            self.factory.seed(seeded[0])
        last, self._keys = _last_decoder(description), _flat_keys(description.structure)
        #: The decoder that can return the script's dict itself.
        self._keyed = last if self._keys else None
        for made, batched in zip(last.fragment.outputs if last else (), description.outputs, strict=False):
            self.context.borrow_name(made, batched)
        self.flow = self._arranged(self.stream(description.root, "dataset"))

    @property
    def missing_generators(self) -> list[str]:
        """The parameters for feeding code that the user has to write."""
        return [name for name in self.generators if self.factory.parameters[name] is None]

    def define(self, name: str) -> None:
        """Add the function to the module."""
        described = [f"{n} {type_of(v)}" for n, v in zip(self.flow.names, self.description.outputs, strict=True)]
        where = ops.location(self.context.twin(self.description.last_dequeues[0]))
        place = f" that end at {os.path.basename(where.file)[:30]}:{where.line}" if where else ""
        yields = [f"Yields {', '.join(described)}."]
        if len(yields[0]) > WIDTH - 4:
            yields = ["Yields:", *indented(described)]
        if seeded_draws := [op for op in self.description.root.random_ops if ops.seeds_of(op)]:
            self._warn_of_repeated_draws(seeded_draws[0])
        remarks = [line for remark in self.remarks for line in ("", *textwrap.wrap(remark, WIDTH - 4))]
        text = [printable(line) for line in (f"Stands in for the queues{place}.", "", *yields, *remarks)]
        self.module.define(name, self.factory.source(name, text, f"{self.flow.variable}.prefetch(tf.data.AUTOTUNE)"))

    def _warn_of_repeated_draws(self, op: ops.Op) -> None:
        """A session kept one random stream for the whole run, and each iterator starts its own from the seed."""
        remark = (
            "The random draws are seeded, so each new pass over the dataset repeats them. For fresh draws in every "
            "epoch, as in the script, iterate once: leave the repeating to this function, and give fit steps_per_epoch."
        )
        self.remarks.append(remark)
        self.module.notes.append(f"{ops.location(self.context.twin(op)) or op.name}: t{remark[1:]}")

    def _arranged(self, flow: Flow) -> Flow:
        """Give the elements the script's own nesting."""
        if flow.keys is not None:
            return dataclasses.replace(flow, names=sources.distinct(list(map(str, flow.keys))))
        preferred_names = map(self.context.name_of, self.description.outputs)
        nest = _nest(self.description.structure, flow.names)
        if nest != literals.sequence(list(flow.names)):
            self.factory.apply(self.description.root, flow, f"map(lambda {flow.parameters}: {nest})")
        return Flow(
            flow.variable, sources.distinct([new or old for new, old in zip(preferred_names, flow.names, strict=True)])
        )

    def _branches(self, stage: Stage) -> list[Flow]:
        flows = []
        for source in stage.sources:
            self._variables.add(variable := identifier(f"source_{len(self._variables)}", self.factory.parameters))
            flows.append(self.stream(source, variable))
        return flows

    @functools.singledispatchmethod
    def stream(self, stage: Stage, variable: str) -> Flow:
        raise TypeError(stage)

    @stream.register
    def _produce(self, stage: Producer, variable: str) -> Flow:
        return sources.produce(self.factory, stage, variable)

    @stream.register
    def _count(self, stage: Steps, variable: str) -> Flow:
        flow = Flow(variable, ("step",))
        if stage.endless:
            return self.factory.assign(stage, flow, "tf.data.Dataset.counter()", "With no producer, there is no end.")
        return self.factory.assign(stage, flow, f"tf.data.Dataset.range({self.factory.setting('epochs', stage.count)})")

    @stream.register
    def _feed(self, stage: Fed, variable: str) -> Flow:
        tensors = stage.feeding.tensors
        names = sources.distinct([self.context.name_of(t) or t.op.name.rpartition("/")[2].lower() for t in tensors])
        specs = [call("tf.TensorSpec", literals.shape(spec.shape), literals.dtype(spec.dtype)) for spec in stage.specs]
        copied = self.module.copies.get(stage.feeding)
        generator = self.factory.data("generator", copied)
        self.generators[generator] = [values if len(values) > 1 else values[0] for values in stage.feeding.replay()]
        fed = literals.sequence(list(names))
        self.remarks.append(f"`{generator}` is a function that yields {fed}, as the script fed its queue.")
        if not copied:
            self.module.notes.append(
                f"{stage.location}: Python feeds this queue. Write that code as a function that yields {fed}, and pass "
                f"it as {generator}. It was seen to feed the queue {counted(len(stage.feeding.calls), 'time')}."
            )
        made = call("tf.data.Dataset.from_generator", generator, output_signature=literals.sequence(specs))
        return self.factory.assign(stage, Flow(variable, names), made)

    @stream.register
    def _read(self, stage: Read, variable: str) -> Flow:
        return sources.read(self.factory, stage, self.stream(stage.source, variable))

    @stream.register
    def _map(self, stage: Map, variable: str) -> Flow:
        return self._decode(stage, self.stream(stage.source, variable))

    def _keys_of(self, stage: Map) -> list[object]:
        """The keys of the script's dict, if this decoder can return it. The plan may have moved the decoder."""
        return self._keys if self._keyed and stage.branches is self._keyed.branches else []

    def function_for(self, stage: Map, branch: int, flow: Flow, batched: bool) -> Function:
        names = list(flow.names)
        keys = self._keys_of(stage)
        inputs = [self.context.name_of(v) or n for v, n in zip(stage.branches[branch].inputs, names, strict=True)]
        inputs = [name if new == "value" else new for new, name in zip(inputs, names, strict=True)]
        return functions.write(self.context, stage, stage.branches[branch], inputs, keys, batched)

    def _decode(self, stage: Map, flow: Flow, batched: bool = False) -> Flow:
        if functions.only_passes_on(stage) and not self._keys_of(stage):
            return flow
        written = [
            self.function_for(stage, n, flow, batched) for n in range(1 if stage.uniform else len(stage.branches))
        ]
        function, remark = written[0].name, ""
        if len(written) > 1:
            element = "*element" if len(flow.names) > 1 else "element"
            cases = ", ".join(f"lambda: {each.called_on(element)}" for each in written)
            function = f"lambda number, element: tf.switch_case(tf.cast(number % {len(written)}, tf.int32), [{cases}])"
            self.factory.apply(
                stage, flow, "enumerate()", "Thread timing chose each record's decoder. Here they take turns."
            )
        elif written[0].tables:
            function = f"lambda {flow.parameters}: {written[0].called_on(*flow.names)}"
        if in_order := plan.decodes_in_order(stage):
            remark = "Not in parallel: seeded draws and Python functions must see the records in order."
        elif functions.spells_batch_size(stage, self.module.flags.constants):
            remark = "The script's batch size is written into this function. Change the two together."
        elif batched:
            remark = "Decoding a whole batch at once gives the same values, several times faster."
        self.factory.apply(
            stage, flow, call("map", function, num_parallel_calls=None if in_order else "tf.data.AUTOTUNE"), remark
        )
        return Flow(flow.variable, written[0].outputs, tuple(self._keys_of(stage)) or None)

    @stream.register
    def _zip(self, stage: Zip, variable: str) -> Flow:
        parts = self._branches(stage)
        flow = Flow(variable, sources.distinct([name for part in parts for name in part.names]))
        self.factory.assign(stage, flow, call("tf.data.Dataset.zip", *(part.variable for part in parts)))
        if len(flow.names) > len(parts):
            self.factory.apply(stage, flow, "map(lambda *parts: tuple(tf.nest.flatten(parts)))")
        return flow

    @stream.register
    def _filter(self, stage: Filter, variable: str) -> Flow:
        kept = Flow(variable, self.stream(stage.source, variable).names[:-1])
        keep = identifier("keep", kept.names)
        parameters = f"{kept.parameters}, {keep}"
        self.factory.apply(stage, kept, f"filter(lambda {parameters}: {keep if stage.keep_when else f'~{keep}'})")
        return self.factory.apply(stage, kept, f"map(lambda {parameters}: {literals.sequence(list(kept.names))})")

    @stream.register
    def _unbatch(self, stage: Unbatch, variable: str) -> Flow:
        flow = self.stream(stage.source, variable)
        return self.factory.apply(stage, flow, "unbatch()", "enqueue_many put each row into the queue by itself.")

    @stream.register
    def _queue(self, stage: Queue, variable: str) -> Flow:
        planned = plan.for_queue(stage, datasets.counter(self.description.state))
        if planned.earlier:
            return self.stream(planned.earlier, variable)
        flow = self._merged(stage, variable) if planned.merges else self.stream(stage.source, variable)
        if planned.order is plan.Order.AS_THEY_CAME:
            return flow
        seed, least = self.factory.seed(stage.seeds), stage.min_after_dequeue
        if planned.order is plan.Order.THE_QUEUES_OWN:
            if self._can_imitate(stage):
                shuffle = self.module.include(helpers.shuffle_as_queue)
                return self.factory.assign(stage, flow, call(shuffle, flow.variable, capacity=planned.pool, seed=seed))
            self.module.notes.append(f"{stage.location}: the module's seeded order is not the queue's seeded order.")
        remark = f"The queue drew from {least + 1:,} to {planned.pool:,} examples, and was mostly full."
        pool = self.module.flags.setting(stage.op, planned.pool, "capacity")
        shuffle = call("shuffle", pool, seed=seed)
        return self.factory.apply(stage, flow, shuffle, remark if planned.pool > least + 1 else "")

    def _merged(self, stage: Queue, variable: str) -> Flow:
        parts = self._branches(stage)
        choice = call(
            "tf.data.Dataset.choose_from_datasets",
            f"[{', '.join(part.variable for part in parts)}]",
            f"tf.data.Dataset.range({len(parts)}).repeat()",
            stop_on_empty_dataset=False,
        )
        remark = "Thread timing decided each source's share. Here they take turns."
        return self.factory.assign(stage, Flow(variable, parts[0].names), choice, remark)

    def _can_imitate(self, queue: Queue) -> bool:
        """Whether `helpers.shuffle_as_queue` can give this queue's order, and in reasonable time."""
        is_dense = not any(isinstance(value, tf.SparseTensor) for value in queue.source.element)
        has_graph_seed = queue.seeds is not None and queue.seeds[0] == self.context.graph_seed
        return is_dense and has_graph_seed and queue.min_after_dequeue <= _LARGEST_IMITATED

    @stream.register
    def _batch(self, stage: Batch, variable: str) -> Flow:
        queue, size = stage.source, self.factory.setting("batch_size", stage.size)
        drop = not stage.keep_remainder
        if plan.pads(stage) and isinstance(queue, Queue):
            flow = self.stream(queue, variable)
            return self.factory.assign(
                stage, flow, self._padded(flow, variable, size, queue.shapes, queue.element, drop)
            )
        batch = call("batch", size, drop_remainder=drop or None)
        decoder = queue.source if isinstance(queue, Queue) and len(queue.sources) == 1 else None
        if isinstance(decoder, Map) and self.can_vectorise(decoder):
            flow = self.factory.apply(stage, self.stream(queue.on(decoder.source), variable), batch)
            return self._decode(decoder, flow, batched=True)
        return self.factory.apply(stage, self.stream(queue, variable), batch)

    def can_vectorise(self, stage: Map) -> bool:
        return functions.can_vectorise(self.context, stage)

    def _padded(self, flow: Flow, dataset: str, size: str, shapes: Any, values: Any, drop: bool) -> str:
        if any(isinstance(value, tf.SparseTensor) for value in values):
            return call(self.module.include(helpers.pad_with_sparse), dataset, size, drop_remainder=drop)
        known = all(value.shape.rank is not None for value in values)
        texts = [f"tf.TensorShape({literals.shape(shape)})" for shape in shapes]
        nest = literals.mapping(list(flow.keys), texts) if flow.keys else literals.sequence(texts)
        return call(f"{dataset}.padded_batch", size, padded_shapes=None if known else nest, drop_remainder=drop or None)

    @stream.register
    def _bucket(self, stage: Bucket, variable: str) -> Flow:
        flow = Flow(variable, self.stream(stage.source, variable).names[:-1])
        alike, name = len(set(stage.sizes)) == 1, identifier("batch_bucket", self._variables)
        self._variables.add(name)
        size = (
            self.factory.setting("batch_size", stage.sizes[0])
            if alike
            else f"tf.constant({list(stage.sizes)}, tf.int64)[bucket]"
        )
        values = stage.source.element[:-1]
        lines = [
            f"def {name}(bucket, window):",
            "    window = window.map(lambda *values: values[:-1])",
            f"    batches = {self._padded(flow, 'window', size, stage.shapes, values, not stage.keep_remainder)}",
            "    return batches.map(lambda *values: (tf.cast(bucket, tf.int32), *values))",
        ]
        self.factory.steps.append(
            Step(stage, "\n".join(lines).replace("values[:-1]", "values[0]" if len(values) == 1 else "values[:-1]"))
        )
        in_range = f"filter(lambda *values: (values[-1] >= 0) & (values[-1] < {len(stage.sizes)}))"
        self.factory.apply(stage, flow, in_range, "The last value is the bucket. An example that had none was dropped.")
        window = {"window_size": size} if alike else {"window_size_func": f"lambda bucket: {size}"}
        self.factory.apply(
            stage, flow, call("group_by_window", "lambda *values: tf.cast(values[-1], tf.int64)", name, **window)
        )
        return Flow(variable, sources.distinct(["bucket", *flow.names]))


def _last_decoder(description: Description) -> Map | None:
    """The decoder whose outputs are the pipeline's own, but for batching."""
    stage = description.root.looking_through(Queue, Unbatch)
    while isinstance(stage, Batch):
        if stage.pad and any(isinstance(value, tf.SparseTensor) for value in stage.element):
            return None
        stage = stage.source.looking_through(Queue, Unbatch)
    return stage if isinstance(stage, Map) else None


def _flat_keys(structure: Any) -> list[object]:
    """The keys of the script's dict, in the order of the outputs."""
    is_flat_dict = isinstance(structure, dict) and all(isinstance(index, int) for index in structure.values())
    return sorted(structure, key=structure.__getitem__) if is_flat_dict else []


def _nest(structure: Any, names: tuple[str, ...]) -> str:
    if isinstance(structure, dict):
        return literals.mapping(list(structure), [_nest(part, names) for part in structure.values()])
    if isinstance(structure, list | tuple):
        return literals.sequence([_nest(part, names) for part in structure])
    return names[structure]
