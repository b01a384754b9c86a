"""Drops a reader's key where it only rides through the queues, as in slim's DatasetDataProvider."""

from __future__ import annotations

import dataclasses

from tf1compat.graph import ops
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Map, Queue, Read, Stage


def without_unused_keys(stage: Stage) -> Stage:
    """The same stages, with no key in the reads whose key no decoder uses."""
    stage = stage.on(*map(without_unused_keys, stage.sources))
    if not isinstance(stage, Map) or any(map(_uses_first_input, stage.branches)):
        return stage
    if not (source := _keyless(stage.source)):
        return stage
    branches = tuple(dataclasses.replace(branch, inputs=branch.inputs[1:]) for branch in stage.branches)
    return dataclasses.replace(stage, sources=(source,), branches=branches)


def _uses_first_input(fragment: Fragment) -> bool:
    used = [*ops.tensors_of(fragment.outputs), *(tensor for op in fragment.ops for tensor in op.inputs)]
    return any(tensor is fragment.inputs[0] for tensor in used)


def _keyless(stage: Stage) -> Stage | None:
    """A read, or the queues after one, without the key; None for any other stage."""
    if isinstance(stage, Read) and stage.keys:
        return dataclasses.replace(stage, keys=False, element=stage.element[1:])
    if isinstance(stage, Queue) and len(stage.sources) == 1 and (source := _keyless(stage.source)):
        return dataclasses.replace(stage, sources=(source,), element=stage.element[1:], shapes=stage.shapes[1:])
    return None
