"""Names each pipeline for its use, from the script's own words."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from tf1compat.codegen import recorder
from tf1compat.codegen.invocations import Invocation
from tf1compat.graph import ops, steps
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Producer

_USES = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "validation"),
    **dict.fromkeys(["eval", "evaluate", "evaluation"], "eval"),
    **dict.fromkeys(["test", "testing"], "test"),
}
#: Words that any pipeline might have.
_COMMON = {
    "batch", "batches", "data", "dataset", "input", "inputs", "image", "images", "label", "labels", "queue", "tensor",
    "read", "get", "load", "build", "make", "main", "module", "the", "op", "file", "files", "list", "value", "values",
}  # fmt: skip


def released_name(number: int) -> str:
    """The name that every module has for its pipeline `number`, counted from 1, if only as an alias."""
    return "make_dataset" if number == 1 else f"make_dataset_{number}"


def uses(pipelines: Sequence[Description]) -> list[str]:
    """For each pipeline a word of its own, such as "validation", or "" where the script gives no clue."""
    words = [list(dict.fromkeys(_words(description))) for description in pipelines]
    if len(pipelines) == 1:
        return ["train" if _trains(pipelines[0]) else next((_USES[word] for word in words[0] if word in _USES), "")]
    found = []
    for description, own in zip(pipelines, words, strict=True):
        telling = [word for word in own if not any(word in other for other in words if other is not own)]
        candidates = [_USES[word] for word in telling if word in _USES]
        if _trains(description) and sum(map(_trains, pipelines)) == 1:
            candidates.insert(0, "train")
        candidates += [word for word in telling if word not in _COMMON and word not in _USES and len(word) > 2]
        found.append(next((word for word in candidates if word not in found), ""))
    return found


def _trains(description: Description) -> bool:
    """Whether a gradient is computed from the pipeline's values."""
    return any(map(steps.is_gradient, ops.reachable(description.last_dequeues, ops.consumers)))


def _words(description: Description) -> Iterator[str]:
    """The words around a pipeline, the most telling first."""
    recording = recorder.recording_for(list(description.last_dequeues))
    last_dequeue = recording.graph.get_operation_by_name(description.last_dequeues[0].name)
    stack = [place.invocation for place in recording.stack(last_dequeue)]
    tensors = [tensor.name for tensor in ops.tensors_of(description.outputs)]
    # Where the pipeline is built in a script's main body, its variables say what it yields and not what it is for.
    texts = [invocation.variables.get(name, "") for invocation in stack[:0:-1] for name in tensors]
    texts += [text for invocation in stack for text in _arguments(invocation)]
    texts += [invocation.name for invocation in stack]
    texts += last_dequeue.name.split("/")[:-1][:-1]
    for producer in description.stages(Producer):
        first = producer.columns[0].flat[0] if producer.columns[0].size else None
        if isinstance(first, bytes) and os.path.exists(first):
            texts += os.path.relpath(os.path.splitext(os.fsdecode(first))[0]).split(os.sep)[:-3:-1]
    texts += [invocation.variables.get(name, "") for invocation in stack[:1] for name in tensors]
    for text in texts:
        yield from (word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))


def _arguments(invocation: Invocation) -> Iterator[str]:
    """Words such as those of `inputs("test")` and `inputs(is_training=False)`."""
    for name in invocation.parameters:
        value = invocation.values.get(name)
        if isinstance(value, str) and value.isalpha():
            yield value
        elif value is True and re.search("train|eval|test|valid", name):
            yield name
        elif value is False and "train" in name:
            yield "eval"
