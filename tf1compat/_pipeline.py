"""The public face of a description: build one or lift one, then run it on either engine."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.engines import datasets, files, queues
from tf1compat.engines.service_address import check_reachable
from tf1compat.engines.sources import Shard
from tf1compat.graph import internals, ops
from tf1compat.pipeline import survey, variants
from tf1compat.pipeline.description import Description

v1 = tf.compat.v1
_Path = str | os.PathLike[str]
_Files = _Path | Sequence[_Path]


class Pipeline:
    """An immutable input pipeline that runs on TensorFlow 1 queues or on tf.data, with the same results.

    Start from `tfrecords`, `fixed_length`, `text_lines`, `from_records` or `tf1compat.lift`. Each of the first four
    takes paths or glob patterns, and reads them in order, once, unless told otherwise: `epochs=None` goes on for
    ever, and `shuffle_files` reorders the files in each epoch, repeatably if there is a `seed`.
    """

    def __init__(self, build: Callable[[], Any]) -> None:
        """Not for users. `build` makes the queue flow in a graph of its own, and returns its last tensors."""
        self._build = build

    @classmethod
    def tfrecords(
        cls,
        files: _Files,
        *,
        compression: str | None = None,
        epochs: int | None = 1,
        shuffle_files: bool = False,
        seed: int | None = None,
    ) -> Pipeline:
        """The records of TFRecord files, as strings. `compression` is "GZIP" or "ZLIB"."""
        if compression not in (None, "", "GZIP", "ZLIB"):
            raise BadInput(f'compression must be "GZIP", "ZLIB" or None, not {compression!r}')
        return _reading(files, lambda: v1.TFRecordReader(options=compression), epochs, shuffle_files, seed)

    @classmethod
    def fixed_length(
        cls,
        files: _Files,
        record_bytes: int,
        *,
        header_bytes: int = 0,
        footer_bytes: int = 0,
        epochs: int | None = 1,
        shuffle_files: bool = False,
        seed: int | None = None,
    ) -> Pipeline:
        """Records of one size, as strings. Bytes that make no whole record are dropped."""
        _at_least(1, record_bytes=record_bytes)
        _at_least(0, header_bytes=header_bytes, footer_bytes=footer_bytes)
        reader = functools.partial(v1.FixedLengthRecordReader, record_bytes, header_bytes, footer_bytes)
        return _reading(files, reader, epochs, shuffle_files, seed)

    @classmethod
    def text_lines(
        cls,
        files: _Files,
        *,
        skip_header_lines: int = 0,
        epochs: int | None = 1,
        shuffle_files: bool = False,
        seed: int | None = None,
    ) -> Pipeline:
        """The lines of text files, without each file's header."""
        _at_least(0, skip_header_lines=skip_header_lines)
        return _reading(files, lambda: v1.TextLineReader(skip_header_lines), epochs, shuffle_files, seed)

    @classmethod
    def from_records(
        cls, files: _Files, *, epochs: int | None = 1, shuffle_files: bool = False, seed: int | None = None
    ) -> Pipeline:
        """Dicts of decoded features, from files that `tf1compat convert` or `records.Writer` wrote."""
        from tf1compat import _schema_decoder

        names = _expanded(files)
        schema = _schema_decoder.common_schema(names)
        records = cls.tfrecords(
            names, compression=schema.compression, epochs=epochs, shuffle_files=shuffle_files, seed=seed
        )
        return records.map(functools.partial(_schema_decoder.decode, schema))

    def map(self, function: Callable[..., Any]) -> Pipeline:
        """Apply TensorFlow ops to each element. A tuple is passed as several arguments, as in tf.data."""

        def step(element: Any) -> Any:
            result = function(*element) if type(element) in (tuple, list) else function(element)
            tensors = tf.nest.map_structure(v1.convert_to_tensor_or_sparse_tensor, result)
            return tuple(tensors) if isinstance(tensors, list) else tensors

        return self._then(step)

    def batch(self, size: int, *, keep_remainder: bool = False, pad: bool = False, threads: int = 1) -> Pipeline:
        """`tf.train.batch`. Batches run across epochs, and a short last one is dropped unless it is kept."""
        _at_least(1, size=size, threads=threads)
        options = {"num_threads": threads, "dynamic_pad": pad, "allow_smaller_final_batch": keep_remainder}
        return self._batched(lambda flat: v1.train.batch(flat, size, capacity=max(32, 2 * size), **options), pad)

    def shuffle_batch(
        self,
        size: int,
        *,
        min_after_dequeue: int,
        capacity: int | None = None,
        seed: int | None = None,
        keep_remainder: bool = False,
        threads: int = 1,
    ) -> Pipeline:
        """`tf.train.shuffle_batch`. `capacity` defaults to `min_after_dequeue` and three batches."""
        _at_least(1, size=size, threads=threads)
        _at_least(0, min_after_dequeue=min_after_dequeue)
        capacity = min_after_dequeue + 3 * size if capacity is None else capacity
        _at_least(min_after_dequeue + 1, capacity=capacity)
        options = {"num_threads": threads, "seed": seed, "allow_smaller_final_batch": keep_remainder}
        return self._batched(lambda flat: v1.train.shuffle_batch(flat, size, capacity, min_after_dequeue, **options))

    def queue_batches(self) -> Iterator[Any]:
        """Run the real queue flow in a graph and session of its own, yielding NumPy values.

        The threads are joined when the iterator ends or is closed. A runner's own error is raised as it is.
        """
        description = self._description
        files.check_all(description.root)
        steps = queues.batches(description)
        try:
            yield from map(description.pack, steps)
        finally:
            steps.close()

    def dataset(
        self, input_context: tf.distribute.InputContext | None = None, *, service: str | None = None
    ) -> tf.data.Dataset:
        """The same elements from tf.data, vectorised and prefetched.

        Args:
            input_context: Give this worker its share of the examples, as
                `strategy.distribute_datasets_from_function(pipeline.dataset)` asks. The batch size is per replica.
            service: The HOST:PORT of a tf.data service dispatcher, whose workers then read and decode.
        """
        shard = None
        if input_context is not None and input_context.num_input_pipelines > 1:
            shard = Shard(input_context.input_pipeline_id, input_context.num_input_pipelines)
        options = datasets.Options(shard=shard, service=service and check_reachable(service))
        return datasets.dataset(self._description, options)

    def __repr__(self) -> str:
        return repr(self._description)

    @functools.cached_property
    def _description(self) -> Description:
        with internals.without_deprecation_warnings():
            return survey.describe(self._build())

    def _then(self, step: Callable[[Any], Any]) -> Pipeline:
        """A new pipeline that applies `step` to this one's last tensors."""

        def build() -> Any:
            element = self._build()
            with ops.tensors_of(tf.nest.flatten(element))[0].graph.as_default(), internals.old_control_flow():
                return step(element)

        return Pipeline(build)

    def _batched(self, batch: Callable[[list[Any]], Any], pad: bool = False) -> Pipeline:
        """A new pipeline that ends in a batching function, which is given the flattened element."""

        def step(element: Any) -> Any:
            flat = tf.nest.flatten(element)
            for value in (value for value in flat if isinstance(value, tf.Tensor)):
                if value.shape.rank is None or not (pad or value.shape.is_fully_defined()):
                    raise BadInput(
                        f"{ops.location(value.op) or value.name}: cannot batch a tensor of shape {value.shape}",
                        "Give it a fixed shape with tf.reshape, or a known rank and batch(pad=True).",
                    )
            return tf.nest.pack_sequence_as(element, tf.nest.flatten(batch(flat)))

        return self._then(step)


def lift(tensors: Any, *, session: tf.compat.v1.Session | None = None) -> Pipeline:
    """The pipeline that ends in these graph tensors: one, or a tuple, list or dict of them.

    `session` supplies the variables that the pipeline reads; without it, their initial values are used.
    Raises `tf1compat.Error`, with the source line, for a flow that has no faithful translation.
    """
    description = survey.describe(tuple(tensors) if isinstance(tensors, list) else tensors, session)
    pipeline = Pipeline(lambda: description.pack(variants.copy_graph(description)[0]))
    vars(pipeline)["_description"] = description
    return pipeline


def _reading(paths: _Files, reader: Callable[[], Any], epochs: int | None, shuffle: bool, seed: int | None) -> Pipeline:
    """A pipeline of the records that `reader()` reads from a `string_input_producer`."""
    if epochs is not None:
        _at_least(1, epochs=epochs)
    names = [os.fsencode(name) for name in _expanded(paths)]

    def build() -> tf.Tensor:
        with tf.Graph().as_default():
            return reader().read(v1.train.string_input_producer(names, epochs, shuffle, seed))[1]

    return Pipeline(build)


def _expanded(paths: _Files) -> list[str]:
    """The paths, with each glob pattern replaced by its sorted matches."""
    names: list[str] = []
    for path in (os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)):
        is_pattern = any(mark in path for mark in "*?[") and not tf.io.gfile.exists(path)
        try:
            matches = sorted(tf.io.gfile.glob(path)) if is_pattern else [path]
        except tf.errors.NotFoundError:
            matches = []
        if not matches:
            raise BadInput(f"no file matches {path}")
        names += matches
    if not names:
        raise BadInput("the list of files is empty")
    return names


def _at_least(least: int, **arguments: int) -> None:
    """Raise BadInput unless each argument is a whole number of at least `least`."""
    for name, value in arguments.items():
        if not hasattr(value, "__index__") or value < least:
            raise BadInput(f"{name} must be a whole number of at least {least}, not {value!r}")
