"""Runs a description on tf.data in a session of its own, and hands out its elements as NumPy values."""

from __future__ import annotations

import collections
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.engines import datasets
from tf1compat.engines.datasets import Builder, Options
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Stage
from tf1compat.pipeline.state import initialise_tables

Element = tuple[Any, ...]


class Feeder:
    """Hands out a pipeline's elements from tf.data, and is safe to share among threads.

    One `session.run` fetches many elements, which are then cut apart for free.
    """

    def __init__(self, description: Description, options: Options | None = None) -> None:
        self._description, self._options = description, options or Options()
        self._lock = threading.Lock()
        self._ready: collections.deque[Element] = collections.deque()
        self._failure: tf.errors.OpError | None = None
        self.taken = 0
        calls_python = description.root.calls_python
        self._can_retrace = description.root.ordered and not calls_python and not self._options.service
        # A py_func may have side effects, so it is not run many batches ahead of the script.
        self._source: _Source | None = _Source(description, replace(self._options, vectorise=not calls_python))
        if self._source.workers:
            self._source.workers.on_failure = self._abort

    def take(self) -> Element | None:
        """The next element, or None at the end. A failure is raised once, and is the end."""
        with self._lock:
            if not self._ready:
                self._fill(1)
            if self._ready:
                self.taken += 1
                return self._ready.popleft()
            failure, self._failure = self._failure, None
        if failure:
            raise failure
        return None

    def left(self) -> list[Element] | None:
        """The elements that remain, if the end is in sight."""
        with self._lock:
            self._fill(2)
            return None if self._source else list(self._ready)

    def _fill(self, count: int) -> None:
        """Fetch until `count` elements are ready, or the input has ended or failed."""
        while len(self._ready) < count and (source := self._source):
            try:
                self._ready.extend(source.fetch())
            except (tf.errors.OutOfRangeError, tf.errors.CancelledError):
                self._drop_source()
            except tf.errors.OpError as error:
                self._drop_source()
                self._failure = self._failure or error
                if self._can_retrace:
                    # The bad record took a whole chunk with it. The queues would have given the batches before it.
                    self._can_retrace, self._failure = False, None
                    self._source = _Source(
                        self._description, replace(self._options, vectorise=False), self.taken + len(self._ready)
                    )

    def _abort(self, reason: str) -> None:
        """Fail at the next `take`, or in the one that is waiting."""
        self._failure = tf.errors.DataLossError(None, None, reason)
        self._drop_source()

    def _drop_source(self) -> None:
        source, self._source = self._source, None
        if source:
            source.close()

    def close(self) -> None:
        """Stop reading, and interrupt a `take` that is waiting. Elements fetched already are still given."""
        self._drop_source()


class _Source:
    """A session that iterates over a pipeline's dataset, from element `skip` on."""

    def __init__(self, description: Description, options: Options, skip: int = 0) -> None:
        root = description.root
        with tf.Graph().as_default() as graph:
            builder = Builder(root, description.state, options, feed_constants=True)
            elements = self._grouped(builder, root) if options.vectorise else None
            self._is_grouped = elements is not None
            if elements is None:
                elements = builder.stream(root).rows().skip(skip)
            iterator = tf.compat.v1.data.make_initializable_iterator(datasets.tuned(elements, root))
            self._next = iterator.get_next()
        self.workers = builder.workers
        self._session = PrivateSession(graph)
        initialise_tables(self._session)
        self._session.run(iterator.initializer, builder.replayer.feeds)

    def _grouped(self, builder: Builder, stage: Stage) -> tf.data.Dataset | None:
        """Many elements in one array for each component, where they are dense and all of one shape."""
        lead = 1 if isinstance(stage, Batch) else 0
        if not all(isinstance(v, tf.Tensor) and v.shape[lead:].is_fully_defined() for v in stage.element):
            return None
        self._batch = stage if isinstance(stage, Batch) else None
        if self._batch is None and any(isinstance(s, Batch) for s in stage.walk()):
            return None
        rows, multiple = (stage.source, stage.size) if isinstance(stage, Batch) else (stage, 1)
        size = builder.chunk_for(rows, multiple)
        return builder.stream(rows, size).chunks(size)

    def fetch(self) -> Iterator[Element]:
        """The elements of the next `session.run`. Raises OutOfRangeError at the end."""
        try:
            columns = self._session.run(self._next)
        except RuntimeError:
            raise tf.errors.CancelledError(None, None, "closed by another thread") from None
        if not self._is_grouped:
            return iter([tuple(np.array(v, object) if isinstance(v, bytes) else v for v in columns)])
        count = len(columns[0])
        if self._batch is None:
            return (tuple(column[row, ...] for column in columns) for row in range(count))
        size = self._batch.size
        starts = range(0, count if self._batch.keep_remainder else count - size + 1, size)
        return zip(*([column[start : start + size] for start in starts] for column in columns), strict=True)

    def close(self) -> None:
        if self.workers:
            self.workers.stop()
        self._session.close()
