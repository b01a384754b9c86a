"""Follows records from their files through private copies of the script's decoders, to see which one fails."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.datafiles import Deadline, Record
from tf1compat.diagnose.errors import RUNTIME_ERRORS, failing_op, message_of
from tf1compat.diagnose.input_graph import BATCHES, InputGraph, batch_size
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline import fragments
from tf1compat.pipeline.enqueues import parse_enqueue
from tf1compat.pipeline.state import initialise_tables, with_table_initializers


class Row(NamedTuple):
    """A row of a producer."""

    number: int

    def __str__(self) -> str:
        return f"row {self.number} of the producer's input"


Origin = Record | Row | None
#: Gives the value that a tensor has for one element.
ValueOf = Callable[[tf.Tensor], np.ndarray]
_Select = Callable[[Iterator[Any]], Iterator[Any]]
#: One run of a decoder: the origins of the elements that it took, its results, and its other tensors.
_Decoded = tuple[list[Origin], list[np.ndarray], ValueOf]


class Element(NamedTuple):
    """One element of a queue, and the record or row that it was made from."""

    origin: Origin
    #: By component. Those that nothing downstream needs are left out.
    values: dict[int, Any]


@dataclass(frozen=True, eq=False)
class Culprit(Exception):
    """An element, and the op of the script's graph that fails on it."""

    origin: Origin
    op: Op
    message: str
    #: What any tensor ahead of `op` holds for this element. In a batch, the element is in every place.
    value_of: ValueOf
    #: Where the op wants a tensor to have another shape: that tensor, and the shape, with -1 for any size.
    misfit: tuple[tf.Tensor, tuple[int, ...]] | None = None
    #: The same for an element that passed, if one did.
    passing_value_of: ValueOf | None = None
    #: Several, where the elements of a batch fail together and none fails alone.
    batch: tuple[Origin, ...] = ()


class _DecoderCopy:
    """The ops behind some tensors, copied to a graph of their own, where their dequeues and reads are fed."""

    def __init__(self, input_graph: InputGraph, tensors: Sequence[tf.Tensor], effects: Sequence[Op]) -> None:
        members = ops.ancestors([*(tensor.op for tensor in tensors), *effects], stop_at=ops.ELEMENT_SOURCES)
        body = {op for op in members if ops.kind(op) not in ops.ELEMENT_SOURCES}
        fragments.check_liftable(body)
        self.dequeues = ops.in_order(op for op in members if ops.kind(op) in ops.DEQUEUES_AND_READS)
        read = {tensor.name: tensor for op in body for tensor in op.inputs if tensor.op not in body}
        self.given = read | {tensor.name: tensor for tensor in tensors if tensor.op not in body}
        if any(tensor.op not in self.dequeues for tensor in self.given.values()):
            raise Unsupported("the decoder depends on the number of the epoch")
        if not self.dequeues and any(ops.kind(op) in ops.PYTHON for op in body):
            raise Unsupported("the elements are made in Python")
        self._body = body
        body = with_table_initializers(body)
        input_graph.state.freeze(body)
        with tf.Graph().as_default() as graph:
            self._placeholders = {name: tf.compat.v1.placeholder(t.dtype, name="traced") for name, t in read.items()}
            tf.graph_util.import_graph_def(input_graph.state.export(body), self._placeholders, name="")
        self._session = PrivateSession(graph)
        initialise_tables(self._session)

    def run(
        self, given: dict[str, np.ndarray], tensors: Sequence[tf.Tensor], effects: Sequence[Op] = ()
    ) -> list[np.ndarray]:
        """Evaluate `tensors` and run `effects`. `given` has the dequeued values, by tensor name."""
        names = [tensor.name for tensor in tensors if tensor.name not in given]
        found = dict(given)
        if names or effects:
            feeds = {holder: given[name] for name, holder in self._placeholders.items()}
            found.update(zip(names, self._session.run([*names, *(op.name for op in effects)], feeds), strict=False))
        return [_array(found[tensor.name]) for tensor in tensors]

    def first_to_fail(self, given: dict[str, np.ndarray]) -> Op:
        """Run the ops one at a time, for an error whose message names none."""
        for op in ops.in_order(op for op in self._body if op.inputs):
            try:
                self.run(given, [], [op])
            except RUNTIME_ERRORS:
                return op
        raise Unsupported("the failure does not repeat")


def _array(value: object) -> np.ndarray:
    # NumPy's own string type would drop trailing zero bytes.
    return np.asarray(value, object if isinstance(value, bytes) else None)


def _stacked(values: Sequence[object]) -> np.ndarray:
    """Stack values into a batch, padded to the largest shape."""
    arrays = [_array(value) for value in values]
    shape = tuple(map(max, zip(*(array.shape for array in arrays), strict=False)))
    batch = np.full((len(arrays), *shape), b"" if arrays[0].dtype == object else 0, arrays[0].dtype)
    for index, array in enumerate(arrays):
        batch[index : index + 1][(slice(None), *map(slice, array.shape))] = array
    return batch


class Tracer:
    """Goes through one epoch in the order of the files, and raises Culprit at an element that fails.

    `select` thins out the records and rows at the sources, before any decoder spends time on them.
    """

    def __init__(self, input_graph: InputGraph, select: _Select = iter) -> None:
        self._input_graph, self._select = input_graph, select
        self._deadline = Deadline(input_graph.seconds)

    def computed(self, tensors: Sequence[tf.Tensor], effects: Sequence[Op] = ()) -> Iterator[Element]:
        """What `tensors` hold, for one element after another."""
        for origins, values, _ in self._steps(tensors, effects):
            yield Element(origins[0], dict(enumerate(values)))

    def enqueued(self, enqueue: Op, wanted: Collection[int] | None = None) -> Iterator[Element]:
        """The elements that an op puts into its queue."""
        parsed = parse_enqueue(enqueue)
        parts = {i: value for i, value in enumerate(parsed.values) if wanted is None or i in wanted}
        dense = {index: value for index, value in parts.items() if not isinstance(value, tf.SparseTensor)}
        tests = [condition.predicate for condition in parsed.conditions]
        tensors = [*dense.values(), *tests, *([] if parsed.row_mask is None else [parsed.row_mask])]
        effects = [value.values.op for index, value in parts.items() if index not in dense]
        if wanted is None:
            effects += parsed.effects
        effects = [op for op in effects if ops.kind(op) not in ops.ELEMENT_SOURCES]
        shapes = [tf.TensorShape(shape) for shape in ops.queue_of(enqueue).get_attr("shapes")]
        sound = None
        for origins, values, value_of in self._steps(tensors, effects):
            if any(bool(v) != c.expected for v, c in zip(values[len(dense) :], parsed.conditions, strict=False)):
                continue
            for (index, tensor), value in zip(dense.items(), values, strict=False):
                if shapes and not shapes[index].is_compatible_with(value.shape[parsed.many :]):
                    sizes = tuple(-1 if n is None else n for n in shapes[index].as_list())
                    if parsed.many:
                        sizes = (-1, *sizes)
                    message = f"the queue holds elements of shape {shapes[index]}"
                    raise Culprit(origins[0], enqueue, message, value_of, (tensor, sizes), sound)
            sound = value_of
            if not parsed.many:
                yield Element(origins[0], dict(zip(dense, values, strict=False)))
                continue
            for row in range(len(values[0]) if values else 0):
                if parsed.row_mask is None or values[-1][row]:
                    origin = origins[row if len(origins) == len(values[0]) else 0]
                    yield Element(origin, {index: value[row] for index, value in zip(dense, values, strict=False)})

    def _steps(self, tensors: Sequence[tf.Tensor], effects: Sequence[Op]) -> Iterator[_Decoded]:
        """Evaluate `tensors` once for each set of dequeued values. If a batch fails, try its elements alone."""
        copy = _DecoderCopy(self._input_graph, tensors, effects)
        used = {dequeue: {t.value_index for t in copy.given.values() if t.op is dequeue} for dequeue in copy.dequeues}

        def given_by(groups: Sequence[Sequence[Element]]) -> dict[str, np.ndarray]:
            given = {}
            for dequeue, group in zip(copy.dequeues, groups, strict=True):
                many = ops.kind(dequeue) in (*BATCHES, "ReaderReadUpTo")
                rows = list(itertools.islice(itertools.cycle(group), batch_size(dequeue) or len(group)))
                for index in used[dequeue]:
                    column = [row.values[index] for row in rows]
                    given[dequeue.outputs[index].name] = _stacked(column) if many else _array(column[0])
            return given

        def attempt(groups: Sequence[Sequence[Element]]) -> _Decoded:
            given = given_by(groups)
            origins: list[Origin] = [row.origin for row in groups[0]] if groups else [None]

            def value_of(tensor: tf.Tensor) -> np.ndarray:
                try:
                    return copy.run(given, [tensor])[0]
                except (*RUNTIME_ERRORS, KeyError, ValueError):
                    raise Unsupported(f"{tensor.name} has no value for this element") from None

            try:
                return origins, copy.run(given, tensors, effects), value_of
            except RUNTIME_ERRORS as error:
                op = failing_op(error, self._input_graph.graph) or copy.first_to_fail(given)
                misfit = _misfit(op, value_of)
                raise Culprit(origins[0], op, message_of(error, op), value_of, misfit, batch=tuple(origins)) from None

        sound = None
        streams = [self._groups(dequeue, used[dequeue]) for dequeue in copy.dequeues]
        for groups in zip(*streams, strict=False) if streams else [()]:
            try:
                step = attempt(groups)
            except Culprit as in_group:
                culprit = in_group
                try:
                    for alone in zip(*groups, strict=False):
                        sound = attempt([[row] for row in alone])[2]
                except Culprit as single:
                    culprit = single
                raise dataclasses.replace(culprit, passing_value_of=sound) from None
            sound = step[2]
            yield step

    def _groups(self, dequeue: Op, wanted: Collection[int]) -> Iterator[list[Element]]:
        """What each run of `dequeue` takes: a batch's elements, or a list of one."""
        elements = (
            self._read(dequeue) if ops.kind(dequeue) in ops.READS else self._dequeued(ops.queue_of(dequeue), wanted)
        )
        while group := list(itertools.islice(elements, batch_size(dequeue) or 1)):
            yield group

    def _read(self, read: Op) -> Iterator[Element]:
        source = self._input_graph.input(read)
        if not source:
            raise Unsupported("the reader's files are not known")
        records = (record for name in source.files for record in datafiles.records(name, source.layout))
        for record in self._select(self._until_deadline(records)):
            yield Element(record, {0: record.key, 1: record.data})

    def _dequeued(self, queue: Op, wanted: Collection[int]) -> Iterator[Element]:
        """The elements that pass through a queue, with only the `wanted` components."""
        if producer := self._input_graph.producer(queue):
            for row in self._select(self._until_deadline(map(Row, range(1, producer.rows + 1)))):
                yield Element(row, {index: producer.columns[index][row.number - 1] for index in wanted})
            return
        enqueues = self._input_graph.enqueues(queue)
        if not enqueues:
            raise Unsupported("the queue is fed from Python")
        for enqueue in self._input_graph.distinct(enqueues):
            yield from self.enqueued(enqueue, wanted)

    def _until_deadline(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._deadline.check()
            yield item


def _misfit(op: Op, value_of: ValueOf) -> tuple[tf.Tensor, tuple[int, ...]] | None:
    """For a Reshape or EnsureShape, its input and the shape that it asks for."""
    try:
        if op.type == "Reshape":
            return op.inputs[0], tuple(value_of(op.inputs[1]).ravel().tolist())
    except Unsupported:
        return None
    if op.type == "EnsureShape":
        return op.inputs[0], tuple(-1 if n is None else n for n in tf.TensorShape(op.get_attr("shape")).as_list())
    return None


def unusual_records(items: Iterator[Record | Row]) -> Iterator[Record | Row]:
    """Select the records that are unlike any before them."""
    seen = set()
    for item in items:
        outline = datafiles.outline(item) if isinstance(item, Record) else item
        if outline not in seen:
            seen.add(outline)
            yield item


def find_culprit(input_graph: InputGraph, op: Op) -> Culprit | None:
    """The first element on which `op`, or an op ahead of it in the same step, fails.

    Raises OutOfTime if there is none among the elements that there was time for.
    """
    # A quick pass over the unusual records comes first, where that is safe.
    selections: list[_Select] = [unusual_records, iter] if _has_one_source(input_graph, op) else [iter]
    for select in selections:
        tracer = Tracer(input_graph, select)
        try:
            for _ in tracer.enqueued(op) if ops.kind(op) in ops.ENQUEUES else tracer.computed([], [op]):
                pass
        except Culprit as culprit:
            return culprit
    return None


def _has_one_source(input_graph: InputGraph, op: Op) -> bool:
    """Whether `op` is fed by one list of files. Thinning out two sources would change their pairs."""
    dequeues = input_graph.upstream(
        dequeue
        for dequeue in ops.ancestors([op], stop_at=ops.ELEMENT_SOURCES)
        if ops.kind(dequeue) in ops.DEQUEUES_AND_READS
    )
    return len(input_graph.producers(dequeues)) == 1 and any(ops.kind(dequeue) in ops.READS for dequeue in dequeues)
