"""The tf.data engine: one method for each kind of stage."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.engines import batching, decoders, files, plan, rounding, seeded_shuffle, service, sizes, sources
from tf1compat.engines.replay import Replayer
from tf1compat.engines.service_workers import WorkerWatch
from tf1compat.engines.sources import FOR_EVER, Shard
from tf1compat.engines.streams import UNEVEN, Stream
from tf1compat.graph.internals import creation_order
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Fed, Filter, Map, Producer, Queue, Read, Stage, Steps, Unbatch, Zip
from tf1compat.pipeline.state import State, initialise_tables

#: Records are decoded this many bytes at a time, or one batch at a time if that is more.
CHUNK_BYTES = 8 << 20
#: A record this large is decoded alone, while it fits in the cache. The cost of each op is nothing beside it.
_LARGE_RECORD_BYTES = 1 << 18
_MOST_ROWS_IN_CHUNK = 4096
_NAMES_AT_ONCE = 64


@dataclasses.dataclass(frozen=True)
class Options:
    #: Off, each record is decoded alone and each batch is made alone, so an error loses no batch before it.
    vectorise: bool = True
    shard: Shard | None = None
    #: The address of a tf.data service dispatcher.
    service: str | None = None
    #: For the shuffles that the script left unseeded, so that building again gives the same order.
    seed: int | None = None
    #: By read op, what stands in for the first files that it opens, once those have changed.
    opened: Mapping[Op, Sequence[sources.Opened]] = dataclasses.field(default_factory=dict)


_DEFAULTS = Options()


def dataset(description: Description, options: Options = _DEFAULTS) -> tf.data.Dataset:
    """The elements as the script has them, built eagerly or in the default graph."""
    builder = Builder(description.root, description.state, options)
    elements = builder.stream(description.root).rows()
    if description.structure != tuple(range(len(description.outputs))):
        elements = elements.map(tf.autograph.experimental.do_not_convert(lambda *flat: description.pack(flat)))
    result = tuned(elements, description.root)
    # A py_func's function lives only as long as the script's graph, and a table as long as its builder.
    result.owners = description, builder
    return result


@tf.autograph.experimental.do_not_convert
def count_elements(stage: Stage, state: State, most: int) -> int:
    """How many elements a stage gives, up to `most`, without decoding them where that can be avoided."""
    stage = stage.looking_through(Map, Queue)
    if isinstance(stage, Read) and stage.format.kind == "whole":
        stage = stage.source
    if isinstance(stage, Producer):
        return min(stage.rows * (stage.epochs or most), most)
    with tf.Graph().as_default() as graph:
        builder = Builder(stage, state, feed_constants=True)
        rows = builder.stream(stage).rows().take(most)
        if isinstance(stage, Read) and not stage.up_to:
            # Calling a function for each record would cost more than reading it.
            count = rows.batch(builder.chunk_for(stage)).reduce(0, lambda total, some: total + tf.size(some[0]))
        else:
            count = rows.reduce(0, lambda total, _: total + 1)
    with PrivateSession(graph) as session:
        initialise_tables(session)
        return int(session.run(count, builder.replayer.feeds))


@tf.autograph.experimental.do_not_convert
def first_names(stage: Read, state: State, options: Options, count: int) -> list[bytes]:
    """The first `count` files that a reader opens, in the order that `options.seed` gives them."""
    with tf.Graph().as_default() as graph:
        builder = Builder(stage.source, state, options, feed_constants=True)
        (names,) = builder.stream(stage.source).rows().batch(count).take(1).get_single_element()
    with PrivateSession(graph) as session:
        return list(session.run(names, builder.replayer.feeds))


def counter(state: State) -> plan.Counter:
    """`count_elements` for the stages of one pipeline."""
    return lambda stage, most: count_elements(stage, state, most)


def tuned(elements: tf.data.Dataset, root: Stage) -> tf.data.Dataset:
    options = tf.data.Options()
    if any(map(rounding.is_long_sum, root.decoder_ops())):
        # tf.data gives each op one thread, and a session all of them.
        options.threading.max_intra_op_parallelism = 0
    options.autotune.enabled = False
    options.experimental_optimization.map_parallelization = False
    options.experimental_optimization.inject_prefetch = False
    return elements.prefetch(2).with_options(options)


class Builder:
    def __init__(self, root: Stage, state: State, options: Options = _DEFAULTS, feed_constants: bool = False) -> None:
        self.state, self.options = state, options
        if options.shard and any(isinstance(stage, Zip) for stage in root.walk()):
            raise Unsupported("sources that are paired by position cannot be sharded", "Store each pair in one record.")
        self._remote = service.remote_part(root) if options.service else None
        self._is_remote = False
        self.replayer = Replayer(state, feed_constants, unseeded=self._remote.random_ops if self._remote else ())
        self.workers = WorkerWatch(options.service) if options.service else None

    # AutoGraph would spend seconds rewriting functions that hold no Python control flow on tensors.
    @tf.autograph.experimental.do_not_convert
    def stream(self, stage: Stage, chunk: int | None = None) -> Stream:
        """`chunk` is the size of chunk that the consumer would like, if it takes chunks."""
        if stage is self._remote and not self._is_remote and self.options.service and self.workers:
            self._is_remote = True
            built = self.stream(stage, chunk)
            self._is_remote = False
            return service.distribute(built, self.options.service, self.workers)
        return self._build(stage, chunk)

    def _seeds_for(self, stage: Producer | Queue) -> tuple[int, int] | None:
        if stage.seeds or self.options.seed is None:
            return stage.seeds
        return self.options.seed, creation_order(stage.op)

    def chunk_for(self, stage: Stage, multiple_of: int = 1) -> int:
        """How many of a stage's elements to handle at once."""
        if not self.options.vectorise:
            return multiple_of
        widest = max(sizes.widest_bytes(part) for part in sizes.per_record(stage))
        return multiple_of * max(min(CHUNK_BYTES // max(widest, 1), _MOST_ROWS_IN_CHUNK) // multiple_of, 1)

    @functools.singledispatchmethod
    def _build(self, stage: Stage, chunk: int | None) -> Stream:
        raise TypeError(stage)

    @_build.register
    def _produce(self, stage: Producer, chunk: int | None) -> Stream:
        shard = self.options.shard
        if shard and stage.rows < shard.count:
            raise Unsupported(f"{stage.location}: {stage.rows} rows cannot be shared among {shard.count} workers")
        return sources.produce(
            stage, self._seeds_for(stage), self.replayer, chunk or self.chunk_for(stage), shard, self._is_remote
        )

    @_build.register
    def _count(self, stage: Steps, chunk: int | None) -> Stream:
        shard = self.options.shard or Shard(0, 1)
        return Stream(
            tf.data.Dataset.range(shard.index, stage.count or FOR_EVER, shard.count).map(lambda step: (step,))
        )

    @_build.register
    def _feed(self, stage: Fed, chunk: int | None) -> Stream:
        return Stream(tf.data.Dataset.from_generator(stage.feeding.replay, output_signature=stage.specs))

    @_build.register
    def _read(self, stage: Read, chunk: int | None) -> Stream:
        producer, shard, within_files = stage.source, self.options.shard, None
        if isinstance(producer, Producer):
            lengths = files.examine(stage).sizes
            if lengths and (stage.format.kind in ("fixed", "text") or stage.op in self.options.opened):
                producer = sources.with_sizes(producer, lengths)
            if shard and producer.rows < shard.count and lengths:
                shard, within_files = None, shard
        if isinstance(producer, Producer) and (within_files or not shard):
            names = sources.produce(
                producer, self._seeds_for(producer), self.replayer, _NAMES_AT_ONCE, None, self._is_remote
            )
        else:
            names = self.stream(producer)
        if stage.op in self.options.opened:
            names = sources.starting_with(self.options.opened[stage.op], names)
        return sources.read(stage, names, chunk or self.chunk_for(stage), bool(chunk), within_files)

    @_build.register
    def _map(self, stage: Map, chunk: int | None) -> Stream:
        if sizes.widest_bytes(stage) >= _LARGE_RECORD_BYTES:
            return decoders.decode(stage, self.stream(stage.source), self.replayer, None, wants_chunks=False)
        size = chunk or self.chunk_for(stage)
        source = self.stream(stage.source, size)
        return decoders.decode(stage, source, self.replayer, size if self.options.vectorise else None, bool(chunk))

    @_build.register
    def _zip(self, stage: Zip, chunk: int | None) -> Stream:
        together = tf.data.Dataset.zip(tuple(self.stream(source).rows() for source in stage.sources))
        return Stream(together.map(lambda *parts: tuple(value for part in parts for value in part)))

    @_build.register
    def _filter(self, stage: Filter, chunk: int | None) -> Stream:
        source = self.stream(stage.source, chunk)
        if source.chunk is None:
            kept = source.dataset.filter(lambda *row: tf.equal(row[-1], stage.keep_when))
            return Stream(kept.map(lambda *row: row[:-1]))

        def select(*columns: tf.Tensor) -> tuple[tf.Tensor, ...]:
            picks = tf.where(tf.equal(columns[-1], stage.keep_when))[:, 0]
            return tuple(tf.gather(column, picks) for column in columns[:-1])

        return _without_empty_chunks(source.dataset.map(select))

    @_build.register
    def _unbatch(self, stage: Unbatch, chunk: int | None) -> Stream:
        many = self.stream(stage.source).rows()
        chunks = Stream(many, UNEVEN)
        return _without_empty_chunks(many) if chunks.stackable else Stream(many.unbatch())

    @_build.register
    def _queue(self, stage: Queue, chunk: int | None) -> Stream:
        planned = plan.for_queue(stage, None if self._is_remote else counter(self.state))
        if planned.merges:
            turns = tf.data.Dataset.range(len(stage.sources)).repeat()
            rows = [self.stream(source).rows() for source in stage.sources]
            merged = Stream(tf.data.Dataset.choose_from_datasets(rows, turns, stop_on_empty_dataset=False))
        elif planned.order is plan.Order.AS_THEY_CAME:
            return self.stream(stage.source, chunk)
        elif planned.order is plan.Order.THE_QUEUES_OWN and stage.seeds:
            return seeded_shuffle.shuffled(self.stream(stage.source, chunk), stage.seeds, planned.pool)
        elif planned.earlier:
            return self._build(planned.earlier, chunk)
        else:
            merged = self.stream(stage.source)
        if planned.order is plan.Order.AS_THEY_CAME:
            return merged
        seed = hash(seeds) % 2**31 if (seeds := self._seeds_for(stage)) else None
        return Stream(merged.rows().shuffle(planned.pool, seed))

    @_build.register
    def _batch(self, stage: Batch, chunk: int | None) -> Stream:
        if plan.pads(stage) and isinstance(stage.source, Queue):
            rows = self.stream(stage.source).rows()
            return Stream(batching.padded(rows, stage.size, stage.source.shapes, stage.keep_remainder))
        source = self.stream(stage.source, self.chunk_for(stage.source, stage.size))
        regroup = tf.data.Dataset.batch if source.chunk is None else tf.data.Dataset.rebatch
        return Stream(regroup(source.dataset, stage.size, drop_remainder=not stage.keep_remainder))

    @_build.register
    def _bucket(self, stage: Bucket, chunk: int | None) -> Stream:
        return Stream(batching.bucketed(self.stream(stage.source).rows(), stage))


def _without_empty_chunks(chunks: tf.data.Dataset) -> Stream:
    return Stream(chunks.filter(lambda *columns: tf.shape(columns[0])[0] > 0), UNEVEN)
