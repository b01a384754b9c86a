"""What the stages of a port's dataset say about it, before it is read.

The port's own process runs this too, so it imports nothing of tf1compat.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import tensorflow as tf

#: A count that no training run reaches.
_FOR_EVER = 2**31 - 1
_EXPANDING = ("FlatMap", "Interleave", "Unbatch")
_PYTHON = ("PyFunc", "GeneratorDataset")
_MAY_NOT_END = ("RepeatDataset", "RandomDataset", "RangeDataset", "LoadDataset", *_PYTHON)


class Outline(NamedTuple):
    """The defaults say that nothing is known."""

    #: None where only reading can tell, as with a Python generator.
    endless: bool | None = None
    #: Whether anything in it can change the order from pass to pass.
    may_shuffle: bool = True
    #: Whether some of its draws may be the same each time that it is read from the start.
    may_be_seeded: bool = True
    #: How far it can run ahead, by shuffling or interleaving after a repeat(). The three add up.
    held_passes: float = 0
    held_examples: int = 0
    held_batches: int = 0

    def passes_held(self, one_pass: int, batch_size: int) -> float:
        """By how many passes an example can come early, or late, in a fair stream."""
        return self.held_passes + (self.held_examples + self.held_batches * batch_size) / one_pass


def outline_of(dataset: tf.data.Dataset) -> Outline:
    """A stage of an unknown make, or a distributed dataset, gives the outline that says nothing."""
    try:
        return _outline(dataset)
    except AttributeError:
        return Outline()


def _outline(dataset: tf.data.Dataset) -> Outline:
    passes, examples, batches = 0.0, 0, 0
    for holder in _stages(dataset):
        before = list(_stages(holder))[1:]
        repeat = next((stage for stage in reversed(before) if _endless(stage) is not False), None)
        if repeat is None or not (pool := _pool(holder)):
            continue
        between = " ".join(map(_name, before[: before.index(repeat)]))
        length = int(repeat._inputs()[0].cardinality()) if _name(repeat) == "Repeat" else -1
        if length > 0 and not any(word in between for word in (*_EXPANDING, "Batch")):
            passes += pool / length
        elif "Interleave" in _name(holder):
            passes += pool
        elif between.count("Batch") > between.count("Unbatch"):
            batches += pool
        else:
            examples += pool
    kinds = " ".join(kind for stage in _stages(dataset) for kind in (_name(stage), *_op_types(stage)))
    may_shuffle = any(word in kinds for word in ("Shuffle", "Random", "DirectedInterleave", *_PYTHON))
    return Outline(_endless(dataset), may_shuffle, "Seeded" in kinds, passes, examples, batches)


def _pool(stage: tf.data.Dataset) -> int:
    """How many elements of its source a stage holds at once, if it gives them out of order."""
    if "Interleave" in _name(stage) and _name(stage) != "DirectedInterleave":
        files = int(_unwrapped(stage)._cycle_length)
        return files if files > 0 else os.cpu_count() or 1
    return max(int(stage._buffer_size), 0) if _name(stage) == "Shuffle" else 0


def _unwrapped(stage: tf.data.Dataset) -> tf.data.Dataset:
    """The readers of files are a flat_map or an interleave inside."""
    return getattr(stage, "_impl", stage)


def _name(stage: tf.data.Dataset) -> str:
    """Such as `Repeat`."""
    return type(_unwrapped(stage)).__name__.lstrip("_").removesuffix("V2").removesuffix("Dataset")


def _stages(dataset: tf.data.Dataset) -> Iterator[tf.data.Dataset]:
    """From the last to the first."""
    yield dataset
    for source in _sources(dataset):
        yield from _stages(source)


def _sources(stage: tf.data.Dataset) -> list[tf.data.Dataset]:
    # The first input of sample_from_datasets only picks among the others.
    return list(stage._data_inputs if _name(stage) == "DirectedInterleave" else _unwrapped(stage)._inputs())


def _op_types(stage: tf.data.Dataset) -> list[str]:
    """The ops in the functions that a stage calls, and in those that they call. `Seeded` marks a seeded draw."""
    types = []
    for wrapper in stage._functions():
        definition = wrapper.function.graph.as_graph_def()
        nodes = [*definition.node, *(node for function in definition.library.function for node in function.node_def)]
        types += [node.op for node in nodes]
        if any(node.op.startswith("StatelessRandom") or _has_seed(node) for node in nodes):
            types.append("Seeded")
        if any(tensor.dtype.name == "variant" for tensor in wrapper.function.captured_inputs):
            types.append("GeneratorDataset")  # A dataset from outside, of which as little is known.
    return types


def _has_seed(node: tf.compat.v1.NodeDef) -> bool:
    return any(name in node.attr and node.attr[name].i for name in ("seed", "seed2"))


def _endless(stage: tf.data.Dataset) -> bool | None:
    length, name = int(stage.cardinality()), _name(stage)
    if length != -2:
        return length == -1 or length >= _FOR_EVER
    if name == "Repeat" and not 0 <= int(stage._count) < _FOR_EVER:
        return True
    if name == "Take" and 0 <= int(stage._count) < _FOR_EVER:
        return False
    sources = [_endless(source) for source in _sources(stage)]
    if name == "Zip":
        return False if False in sources else (None if None in sources else True)
    if name in ("TakeWhile", "DirectedInterleave") and any(source is not False for source in sources):
        return True if name == "DirectedInterleave" and all(sources) else None
    if True in sources:
        return True
    expands = any(word in name for word in (*_EXPANDING, "Window", "Generator"))
    if None in sources or (expands and any(word in kind for kind in _op_types(stage) for word in _MAY_NOT_END)):
        return None
    return None if name in ("Generator", "Variant") else False
