"""A dataset of flat tuples, whose elements are either single rows or chunks of many."""

from __future__ import annotations

from dataclasses import dataclass

import tensorflow as tf

#: The value of `Stream.chunk` where chunks come in any size.
UNEVEN = 0


@dataclass(frozen=True)
class Stream:
    """A dataset, and whether its elements are single rows or chunks of rows.

    tf.data pays for each element that passes each stage, so rows travel in chunks for as long as they can.
    """

    dataset: tf.data.Dataset
    #: None for single rows. Otherwise the size of every chunk but the last, or UNEVEN.
    chunk: int | None = None

    def rows(self) -> tf.data.Dataset:
        """The dataset, one row at a time."""
        return self.dataset if self.chunk is None else self.dataset.unbatch()

    def chunks(self, size: int) -> tf.data.Dataset:
        """The dataset, `size` rows at a time."""
        if self.chunk is None:
            return self.dataset.batch(size)
        return self.dataset if self.chunk == size else self.dataset.rebatch(size)

    @property
    def stackable(self) -> bool:
        """Whether rows are dense and all of one shape."""
        lead = 0 if self.chunk is None else 1
        return all(is_stackable(spec, lead) for spec in self.dataset.element_spec)


def is_stackable(spec: tf.TypeSpec, lead: int = 0) -> bool:
    """Whether a spec is dense, with a fully defined shape after its first `lead` dimensions."""
    return isinstance(spec, tf.TensorSpec) and spec.shape.rank is not None and spec.shape[lead:].is_fully_defined()
