"""What a description says, before anything runs, about how its batches can be compared."""

from __future__ import annotations

from typing import Any

from tf1compat.crosscheck.batches import Layout
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Fed, Filter, Map, Producer, Queue, Read, Stage, Steps, Unbatch, Zip


def layout_of(description: Description) -> Layout:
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
    if isinstance(stage, Producer):
        return [False] * len(stage.columns)
    if isinstance(stage, Fed):
        return [False] * len(stage.element)
    if isinstance(stage, Steps):
        return [False]
    incoming = [_random(source) for source in stage.sources]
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
    by_branch = [_random_outputs(branch, flags) for branch in stage.branches]
    differing = [
        len({branch.only(i).signature for branch in stage.branches}) > 1 if not stage.uniform else False
        for i in range(len(stage.element))
    ]
    return [any(column) for column in zip(*by_branch, differing, strict=True)]


def _random_outputs(fragment: Any, flags: list[bool]) -> list[bool]:
    drawn = {
        t.name
        for value, flag in zip(fragment.inputs, flags, strict=True)
        if flag and value is not None
        for t in ops.tensors_of([value])
    }
    starts = [*fragment.random_ops, *(op for op in fragment.ops if any(t.name in drawn for t in op.inputs))]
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


def shuffles(root: Stage) -> bool:
    return any(isinstance(stage, Producer | Queue) and stage.shuffle for stage in root.walk())


def least_pool(root: Stage) -> float:
    """The fewest examples from which the script is sure to pick each next one."""
    pools: list[float] = [stage.min_after_dequeue + 1 for stage in root.walk() if isinstance(stage, Queue)]
    file_lists = [s.source for s in root.walk() if isinstance(s, Read) and s.format.kind not in ("whole", "identity")]
    if any(isinstance(s, Producer) and s.shuffle and s not in file_lists for s in root.walk()):
        pools.append(float("inf"))
    return max(pools, default=1)
