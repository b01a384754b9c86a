"""What a description says, before anything runs, about how its batches can be compared."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from tf1compat.crosscheck.batches import Layout
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Batch, Bucket, Fed, Filter, Map, Producer, Queue, Read, Stage, Steps, Unbatch, Zip


def layout_of(description: Description) -> Layout:
    """How to read the pipeline's batches."""
    structure = description.structure
    paths = _paths(structure, "")
    names = tuple(f"component {paths[index]}" if paths[index] else "the output" for index in range(len(paths)))
    stages = list(description.root.walk())
    pads = any(isinstance(stage, Bucket) or (isinstance(stage, Batch) and stage.pad) for stage in stages)
    padded = [i for i, value in enumerate(description.outputs) if pads and not value.shape[1:].is_fully_defined()]
    random = [index for index, flag in enumerate(_random(description.root)) if flag]
    return Layout(names, last_batching(description.root) is not None, frozenset(padded), frozenset(random))


def _paths(nest: Any, prefix: str) -> dict[int, str]:
    if isinstance(nest, int):
        return {nest: prefix}
    parts = nest.items() if isinstance(nest, dict) else enumerate(nest)
    steps = [(f"{prefix}[{key!r}]" if prefix else repr(key), part) for key, part in parts]
    return {index: path for step, part in steps for index, path in _paths(part, step).items()}


def last_batching(stage: Stage) -> Stage | None:
    """The stage that gives this one's elements their batch dimension."""
    if isinstance(stage, Batch | Bucket) or (isinstance(stage, Read) and stage.up_to):
        return stage
    if isinstance(stage, Unbatch | Read) or not stage.sources:
        return None
    return last_batching(stage.sources[0])


def batch_size(root: Stage) -> int:
    stage = last_batching(root)
    if isinstance(stage, Bucket):
        return max(stage.sizes)
    return stage.size if isinstance(stage, Batch) else getattr(stage, "up_to", 1)


def dropped_at_most(root: Stage) -> int:
    """How many examples the end of the input can leave behind."""
    sizes = [size for stage in root.walk() if not getattr(stage, "keep_remainder", True) for size in _sizes(stage)]
    return sum(size - 1 for size in sizes)


def _sizes(stage: Any) -> tuple[int, ...]:
    return stage.sizes if isinstance(stage, Bucket) else (stage.size,)


def _random(stage: Stage) -> list[bool]:
    """For each component, whether a random draw or the choice of a branch decides its value."""
    return _follows(stage, None)


def components_from(root: Stage, source: Stage) -> list[int]:
    """The components of `root` that are computed from an earlier stage's."""
    return [index for index, flag in enumerate(_follows(root, source)) if flag]


def _follows(stage: Stage, origin: Stage | None) -> list[bool]:
    """For each component, whether it depends on `origin`. None stands for chance."""
    if stage is origin:
        return [True] * len(_random(stage))
    if isinstance(stage, Producer):
        return [False] * len(stage.columns)
    if isinstance(stage, Fed):
        return [False] * len(stage.element)
    if isinstance(stage, Steps):
        return [False]
    incoming = [_follows(source, origin) for source in stage.sources]
    if isinstance(stage, Zip):
        return [flag for flags in incoming for flag in flags]
    flags = [any(column) for column in zip(*incoming, strict=True)]
    if isinstance(stage, Read):
        return [any(flags)] * len(stage.element)
    if isinstance(stage, Filter):
        return flags[:-1]
    if isinstance(stage, Bucket):
        return [flags[-1], *flags[:-1]]
    if not isinstance(stage, Map):
        return flags
    by_branch = [_dependent_outputs(b, flags, () if origin else b.random_ops) for b in stage.branches]
    differing = [
        len({branch.only(i).signature for branch in stage.branches}) > 1 if not (stage.uniform or origin) else False
        for i in range(len(stage.element))
    ]
    return [any(column) for column in zip(*by_branch, differing, strict=True)]


def _dependent_outputs(fragment: Fragment, flags: list[bool], origins: Sequence[tf.Operation]) -> list[bool]:
    """For each output, whether it depends on a flagged input or on one of `origins`."""
    drawn = {
        t.name
        for value, flag in zip(fragment.inputs, flags, strict=True)
        if flag and value is not None
        for t in ops.tensors_of([value])
    }
    starts = [*origins, *(op for op in fragment.ops if any(t.name in drawn for t in op.inputs))]
    members = set(fragment.ops)
    # An assertion about a random value orders the ops after it, but does not change them. A cond's pivot does.
    after = ops.reachable(starts, lambda op: [c for c in ops.consumers(op) if c in members])
    after |= ops.descendants(
        (op for op in after if op.type in ops.SWITCHES and op.inputs[0] is op.inputs[1]), ops.guarded(fragment.ops)
    )
    after = ops.reachable(after, lambda op: [c for c in ops.consumers(op) if c in members])
    return [any(t.op in after or t.name in drawn for t in ops.tensors_of([value])) for value in fragment.outputs]


def selects_at_random(root: Stage) -> bool:
    """Whether random draws decide which examples are kept, or which bucket they go to."""
    return any(isinstance(stage, Filter | Bucket) and _random(stage.source)[-1] for stage in root.walk())


def pairs_by_chance(root: Stage) -> bool:
    """Whether sources that are paired by position are each in an order of their own."""
    return any(isinstance(stage, Zip) and not stage.ordered for stage in root.walk())


def may_vary_unseen(root: Stage) -> bool:
    """Whether values can change from run to run with no random op: in a py_func, or with their batch-mates."""
    after_batch = any(isinstance(stage, Map) and last_batching(stage) for stage in root.walk())
    return after_batch or root.calls_python


def shuffles(stages: Iterable[Stage]) -> bool:
    return any(isinstance(stage, Producer | Queue) and stage.shuffle for stage in stages)


def least_pool(stages: Sequence[Stage]) -> float:
    """The fewest examples from which the script is sure to pick each next one."""
    pools: list[float] = [stage.min_after_dequeue + 1 for stage in stages if isinstance(stage, Queue)]
    file_lists = [s.source for s in stages if isinstance(s, Read) and s.format.kind not in ("whole", "identity")]
    if any(isinstance(s, Producer) and s.shuffle and s not in file_lists for s in stages):
        pools.append(float("inf"))
    return max(pools, default=1)


def merges_sources(root: Stage) -> bool:
    """Whether thread timing decides the share of each of several sources."""
    return any(isinstance(stage, Queue) and len(stage.sources) > 1 for stage in root.walk())


def has_differing_branches(root: Stage) -> bool:
    """Whether thread timing decides which of several unlike decoders gets a record."""
    return any(isinstance(stage, Map) and not stage.uniform for stage in root.walk())


def examples_per_draw(root: Stage) -> int | None:
    """How many examples can share a draw: 1, or a batch. None where a decoder cuts several from one record."""
    if any(isinstance(s, Unbatch) and (s.random_ops or s.calls_python) for s in root.walk()):
        return None
    return batch_size(root) if any(isinstance(s, Map) and last_batching(s) for s in root.walk()) else 1


def example_bytes(description: Description) -> int:
    """About how large one example is. A dimension that varies is taken to be 64 long."""
    is_batched = last_batching(description.root) is not None
    shapes = [value.shape.as_list()[is_batched:] for value in description.outputs if value.shape.rank]
    scalars = len(description.outputs) - len(shapes)
    return 4 * (scalars + sum(math.prod(64 if size is None else size for size in shape) for shape in shapes))
