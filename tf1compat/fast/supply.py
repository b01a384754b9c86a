"""The elements that tf.data gives one pipeline: at any batch size, and from a dataset that can be built again."""

from __future__ import annotations

import dataclasses
import random
import threading
import weakref
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tf1compat.engines import files
from tf1compat.engines.datasets import Options
from tf1compat.engines.feeder import Element, Feeder
from tf1compat.engines.sources import Opened
from tf1compat.graph.ops import Op
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Producer, Stage, Unbatch

open_feeders: weakref.WeakSet[Feeder] = weakref.WeakSet()


def can_resize(root: Stage) -> bool:
    """Whether batches can be cut and joined into batches of another size. Padded and sparse ones can't."""
    is_dense = all(isinstance(value, tf.Tensor) and value.shape[1:].is_fully_defined() for value in root.element)
    return isinstance(root, Batch) and is_dense


def with_epochs(stage: Stage, epochs: Mapping[Op, int]) -> Stage:
    """`stage`, with other numbers of epochs for the producers of some queues."""
    if isinstance(stage, Producer) and stage.op in epochs:
        return dataclasses.replace(stage, epochs=epochs[stage.op])
    return stage.on(*(with_epochs(source, epochs) for source in stage.sources))


class Supply:
    """Safe to share among threads."""

    def __init__(self, description: Description, service: str | None) -> None:
        root = description.root
        #: The last stage, if its batches can be resized. The dataset then keeps its remainder, for `take` to judge.
        self._batch = root if isinstance(root, Batch) and can_resize(root) else None
        if self._batch:
            description = dataclasses.replace(description, root=dataclasses.replace(self._batch, keep_remainder=True))
        self._description = description
        self.options = Options(service=service, seed=random.SystemRandom().randrange(1, 2**31))
        self.feeder = self._new_feeder()
        #: The rows that are left of an element that was cut.
        self._spare: Element | None = None
        self._lock = threading.Lock()
        self.rows_given = 0
        self.is_rebuilt = False

    def _new_feeder(self) -> Feeder:
        open_feeders.add(feeder := Feeder(self._description, self.options))
        return feeder

    def take(self, size: int | None = None) -> Element | None:
        """The next element, or None at the end. `size` is a batch size other than the pipeline's own."""
        with self._lock:
            if self._batch is None:
                return self.feeder.take()
            size = self._batch.size if size is None else size
            parts = [self._spare] if self._spare else []
            rows = self.spare_rows
            while (rows < size or not parts) and (element := self.feeder.take()) is not None:
                parts.append(element)
                rows += len(element[0])
            if not parts:
                return None
            whole = parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
            if rows < size and not self._batch.keep_remainder:
                self._spare = whole
                return None
            self.rows_given += min(rows, size)
            self._spare = tuple(column[size:] for column in whole) if rows > size else None
            return tuple(column[:size] for column in whole) if rows > size else whole

    @property
    def spare_rows(self) -> int:
        """How many rows have come from the feeder, but not yet gone to the script."""
        return len(self._spare[0]) if self._spare else 0

    @property
    def is_repeatable(self) -> bool:
        """Whether a dataset that is built again gives the same examples in the same order, with no side effect."""
        root = self._description.root
        is_selected_by_chance = any(isinstance(s, Filter | Bucket | Unbatch) and s.random_ops for s in root.walk())
        return not (root.calls_python or self.options.service or is_selected_by_chance)

    def rebuild(self, epochs: Mapping[Op, int], opened: Mapping[Op, Sequence[Opened]]) -> None:
        """Drop what has been read ahead, and go on from the same place with other epochs, or the files as they are."""
        with self._lock:
            root = with_epochs(self._description.root, epochs)
            self._description = dataclasses.replace(self._description, root=root)
            self.options = dataclasses.replace(self.options, opened={**self.options.opened, **opened})
            self.feeder.close()
            files.forget(root)
            feeder = self._new_feeder()
            for _ in range(self.feeder.taken):
                feeder.take()
            self.feeder, self.is_rebuilt = feeder, True

    def close(self) -> None:
        """Stop reading, and interrupt a `take` that is waiting."""
        self.feeder.close()
