"""The in-process things that can be compared: the queues, the tf.data engine, and a caller's own dataset."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat._progress import progress
from tf1compat.crosscheck.batches import Batch, DrawLog, Layout, Pin, Side, first_rows, to_batch
from tf1compat.crosscheck.outline import Outline, outline_of
from tf1compat.crosscheck.port_pins import PortPins
from tf1compat.crosscheck.port_worker import describe_crash, flatten
from tf1compat.crosscheck.verdict import Difference
from tf1compat.engines import queues
from tf1compat.engines.feeder import Feeder
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.state import plain_message


class QueuesFailed(BadInput):
    """The script's own pipeline raised an error, so there is nothing to compare with."""


class _Described:
    def __init__(self, description: Description) -> None:
        self.description, self.structure = description, description.structure
        self.outline = Outline(description.root.endless, may_be_seeded=False)

    def close(self) -> None:
        pass


class Queues(_Described):
    """The script's own ops, on threads of their own."""

    def open(self) -> Generator[Batch, None, None]:
        try:
            with contextlib.closing(queues.batches(self.description)) as steps:
                yield from map(to_batch, steps)
        except tf.errors.OpError as error:
            raise QueuesFailed(
                f"the queues of {self.description.name} fail on their own data: {plain_message(error)}",
                "`tf1compat run` or `tf1compat doctor` on the script names the file and the record.",
            ) from None


class Engine(_Described):
    """The very code that `run --fast` feeds a script from."""

    def open(self) -> Generator[Batch, None, None]:
        with contextlib.closing(Feeder(self.description)) as feeder:
            try:
                while (values := feeder.take()) is not None:
                    yield to_batch(values)
            except tf.errors.OpError as error:
                raise Difference("tf.data fails", plain_message(error)) from None


class InProcess:
    """A dataset, or a function that makes one, from the caller's own eager code."""

    def __init__(self, make: tf.data.Dataset | Callable[[], tf.data.Dataset]) -> None:
        self._make = make
        self.structure: Any = None
        self.outline = Outline()
        self.pin: Pin | None = None
        self._pins: PortPins | None = None

    def draw_logs(self) -> list[DrawLog]:
        return self._pins.logs() if self._pins else []

    def open(self) -> Generator[Batch, None, None]:
        self._pins = PortPins(*self.pin) if self.pin else None
        try:
            with self._pins.applied() if self._pins else contextlib.nullcontext():
                dataset = self._make() if callable(self._make) else self._make
            self.outline = outline_of(dataset)
            for element in dataset:
                leaves: list[Any] = []
                self.structure = flatten(element, leaves)
                yield to_batch(leaves)
        except Exception as error:
            raise Difference("the port crashed", *describe_crash(error)) from None

    def close(self) -> None:
        pass


class Components:
    """Some of the components of another side."""

    def __init__(self, side: Side, indexes: Sequence[int]) -> None:
        self._side, self._indexes = side, indexes
        self.structure = tuple(range(len(indexes)))

    @property
    def outline(self) -> Outline:
        return self._side.outline

    def open(self) -> Generator[Batch, None, None]:
        with contextlib.closing(self._side.open()) as batches:
            for batch in batches:
                yield tuple(batch[index] for index in self._indexes)

    def close(self) -> None:
        pass


class FirstExamples:
    """The start of another side, which may end within a batch."""

    def __init__(self, side: Side, layout: Layout, count: int) -> None:
        self._side, self._layout, self._count = side, layout, count
        self.structure, self.outline = side.structure, side.outline._replace(endless=False)

    def open(self) -> Generator[Batch, None, None]:
        left = self._count
        with contextlib.closing(self._side.open()) as batches:
            for batch in batches:
                self.structure, self.outline = self._side.structure, self._side.outline._replace(endless=False)
                size = self._layout.size(batch)
                yield batch if size <= left else tuple(first_rows(column, left) for column in batch)
                if (left := left - size) <= 0:
                    return

    def close(self) -> None:
        pass


@contextlib.contextmanager
def reading(
    side: Side, layout: Layout, label: str, most: int, expected: int | None = None
) -> Iterator[Iterator[Batch]]:
    """A side's batches until `most` examples have come, with a progress bar. Its threads end with the block."""

    def limited() -> Iterator[Batch]:
        count = 0
        for batch in batches:
            advance(layout.size(batch))
            yield batch
            count += max(layout.size(batch), 1)
            if count >= most:
                return

    with progress(label, expected) as advance, contextlib.closing(side.open()) as batches:
        yield limited()
