"""Runs a pipeline's own decoders on each of its records, under any number of pins."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck import pins, traits
from tf1compat.crosscheck.batches import Batch as Values
from tf1compat.crosscheck.batches import to_batch
from tf1compat.engines import batching, sizes
from tf1compat.engines.datasets import Builder
from tf1compat.graph import ops
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline import fragments
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Map, Queue, Read, Stage, Unbatch, Zip
from tf1compat.pipeline.state import initialise_tables
from tf1compat.pipeline.variants import variant

v1 = tf.compat.v1
#: Each source's records are numbered from a multiple of this, as are the rows of each element that is unbatched.
_SPAN = 1 << 20
#: Examples of this many bytes in all are kept in memory between pins.
_MOST_CACHED_BYTES = 256 << 20
_FETCHED_BYTES = 4 << 20


class Redrawn(NamedTuple):
    """One batch. Rows whose record is negative only fill it up."""

    records: np.ndarray
    pins: np.ndarray
    values: Values


class Redrawer:
    """Every element of its datasets is a record's number and a pin, and then the stage's own components.

    Batches are those of the source's own order, and no shuffling is done.
    """

    def __init__(self, description: Description, one_pass: int, lead: int = 0) -> None:
        """Where sources are zipped, the records are those of the source with the index `lead`."""
        copy = variant(description, in_order=True, epochs=1)
        self._lead, self._one_pass = lead, one_pass
        self._is_unpaired = traits.pairs_by_chance(description.root)
        self._sources = 0
        with copy.graph.as_default():
            self._pin = v1.placeholder(tf.int64, [])
        with tf.Graph().as_default() as graph:
            self._builder = Builder(copy.root, copy.state, feed_constants=True)
            self._pins, self._count = v1.placeholder(tf.int64, [None]), v1.placeholder(tf.int64, [])
            self._stride = v1.placeholder(tf.int64, [])
            elements = tf.autograph.experimental.do_not_convert(self._build)(copy.root, False)
            options = tf.data.Options()
            options.autotune.enabled = False
            options.experimental_optimization.map_parallelization = False
            options.experimental_optimization.inject_prefetch = False
            iterator = v1.data.make_initializable_iterator(elements.with_options(options))
            self._start, self._next = iterator.initializer, iterator.get_next()
        # The ops are small, so handing each to another thread costs more than running it.
        self._session = PrivateSession(graph, v1.ConfigProto(inter_op_parallelism_threads=-1))
        initialise_tables(self._session)

    def batches(self, pins: Sequence[int], count: int = -1, stride: int = 0) -> Iterator[Redrawn]:
        """The first `count` records of each source under each pin. With a `stride`, each record has its own pin."""
        feeds = {self._pins: pins, self._count: count, self._stride: stride, **self._builder.replayer.feeds}
        self._session.run(self._start, feeds)
        fetch = self._session.make_callable(self._next)
        while True:
            try:
                records, pinned, *values = fetch()
            except tf.errors.OutOfRangeError:
                return
            yield Redrawn(np.atleast_1d(records), np.atleast_1d(pinned), to_batch(values))

    def close(self) -> None:
        self._session.close()

    def _build(self, stage: Stage, is_decoded: bool) -> tf.data.Dataset:
        """`is_decoded` says that a Map comes later, which may insist on whole batches."""
        if self._is_plain(stage):
            return self._numbered(stage)
        if isinstance(stage, Zip):
            return self._zipped(stage, is_decoded)
        sources = [self._build(source, is_decoded or isinstance(stage, Map)) for source in stage.sources]
        elements = functools.reduce(tf.data.Dataset.concatenate, sources)
        if isinstance(stage, Map):
            return _mapped(elements, self._decoder(stage))
        if isinstance(stage, Filter):
            kept = elements.filter(_plainly(lambda *row: tf.equal(row[-1], stage.keep_when)))
            return _mapped(kept, lambda *row: row[:-1])
        if isinstance(stage, Unbatch):
            return _unbatched(elements, stage)
        if isinstance(stage, Batch | Bucket):
            return _batched(elements, stage, is_decoded)
        if isinstance(stage, Queue):
            return elements
        raise NotImplementedError(stage.title)

    def _is_plain(self, stage: Stage) -> bool:
        """Whether the stage gives the same elements, one by one, in each pass."""
        stages = list(stage.walk())
        return not (
            stage.random_ops
            or stage.calls_python
            or any(isinstance(s, Batch | Bucket) or (isinstance(s, Map) and not s.uniform) for s in stages)
            or (self._is_unpaired and any(isinstance(s, Zip) for s in stages))
        )

    def _numbered(self, stage: Stage) -> tf.data.Dataset:
        first, self._sources = self._sources * _SPAN**2, self._sources + 1
        rows = self._builder.stream(stage).rows().take(self._count).enumerate(first)
        if sizes.element_bytes(stage) * self._one_pass <= _MOST_CACHED_BYTES:
            rows = rows.cache()

        def under(pin: tf.Tensor) -> tf.data.Dataset:
            return _mapped(rows, lambda number, row: (number, pin + (number - first) * self._stride, *row))

        return tf.data.Dataset.from_tensor_slices(self._pins).flat_map(_plainly(under))

    def _zipped(self, stage: Zip, is_decoded: bool) -> tf.data.Dataset:
        sources = [self._build(source, is_decoded) for source in stage.sources]
        if self._is_unpaired:
            sources = [source if index == self._lead else source.repeat() for index, source in enumerate(sources)]
        together = tf.data.Dataset.zip(tuple(sources))
        return _mapped(together, lambda *rows: (*rows[self._lead][:2], *(v for row in rows for v in row[2:])))

    def _decoder(self, stage: Map) -> Callable[..., tuple[ops.Value, ...]]:
        size = traits.batch_size(stage) if traits.last_batching(stage) else None
        runs = []
        for branch in stage.branches[: 1 if stage.uniform else None]:
            with self._pin.graph.as_default():
                # The outputs themselves may be replaced, which only their readers notice.
                outputs = [tf.nest.map_structure(tf.identity, v, expand_composites=True) for v in branch.outputs]
                pins.pin_to_input(branch, self._pin, size)
            runs.append(self._builder.replayer.function(fragments.between([*branch.inputs, self._pin], outputs)))

        def decode(record: tf.Tensor, pin: tf.Tensor, *row: ops.Value) -> tuple[ops.Value, ...]:
            first_pin = tf.reshape(pin, [-1])[0]
            used = [new for new, old in zip(row, stage.fragment.inputs, strict=True) if old is not None]
            cases = [functools.partial(run, [*ops.tensors_of(used), first_pin]) for run in runs]
            flat = tf.switch_case(tf.cast(first_pin % len(runs), tf.int32), cases) if runs[1:] else cases[0]()
            results = iter(tf.nest.flatten(flat))
            values = [
                tf.SparseTensor(*(next(results) for _ in range(3))) if isinstance(v, tf.SparseTensor) else next(results)
                for v in stage.fragment.outputs
            ]
            return record, pin, *values

        return decode


_plainly = tf.autograph.experimental.do_not_convert


def _mapped(elements: tf.data.Dataset, function: Callable[..., tuple[ops.Value, ...]]) -> tf.data.Dataset:
    return elements.map(_plainly(function))


def _unbatched(elements: tf.data.Dataset, stage: Unbatch) -> tf.data.Dataset:
    """Rows that a decoder cut from one record, such as patches, count as that record."""
    are_records = isinstance(traits.last_batching(stage.source), Read)

    def spread(record: tf.Tensor, pin: tf.Tensor, *row: ops.Value) -> tuple[ops.Value, ...]:
        rows = tf.range(tf.shape(row[0], tf.int64)[0])
        records = record * _SPAN + rows if are_records else record + 0 * rows
        return records, pin + 0 * rows, *row

    return _mapped(elements, spread).unbatch()


def _batched(elements: tf.data.Dataset, stage: Batch | Bucket, is_decoded: bool) -> tf.data.Dataset:
    counts = stage.sizes if isinstance(stage, Bucket) else (stage.size,)
    shapes = stage.shapes if isinstance(stage, Bucket) else getattr(stage.source, "shapes", None)

    def batches(rows: tf.data.Dataset, size: int | tf.Tensor) -> tf.data.Dataset:
        pads = isinstance(stage, Bucket) or stage.pad
        return batching.padded(rows, size, ((), (), *shapes), True) if pads and shapes else rows.batch(size)

    if isinstance(stage, Batch) and not is_decoded:
        # Each fetch costs much, and padding is trimmed anyway.
        return batches(elements, max(stage.size, min(_FETCHED_BYTES // (sizes.widest_bytes(stage.source) + 1), 512)))

    def key_of(record: tf.Tensor, pin: tf.Tensor, *row: ops.Value) -> tf.Tensor:
        return pin * len(counts) + (tf.cast(row[-1], tf.int64) if isinstance(stage, Bucket) else 0)

    def size_of(key: tf.Tensor) -> tf.Tensor:
        return tf.constant(counts, tf.int64)[key % len(counts)]

    def filled(key: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        rows = window.concatenate(_mapped(window.repeat(), lambda record, *rest: (-1 - record, *rest)))
        if isinstance(stage, Batch):
            return batches(rows, stage.size).take(1)
        whole = batches(_mapped(rows, lambda *row: row[:-1]), size_of(key)).take(1)
        return _mapped(whole, lambda record, pin, *row: (record, pin, tf.cast(key % len(counts), tf.int32), *row))

    if isinstance(stage, Bucket):
        elements = elements.filter(_plainly(lambda *row: tf.logical_and(row[-1] >= 0, row[-1] < len(counts))))
    return elements.group_by_window(_plainly(key_of), _plainly(filled), window_size_func=_plainly(size_of))
