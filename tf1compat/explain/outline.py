"""What there is to say about each stage, apart from how it is drawn."""

from __future__ import annotations

import dataclasses
import linecache
from dataclasses import dataclass

import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.factory import Flow
from tf1compat.codegen.functions import Function
from tf1compat.codegen.module import Module
from tf1compat.codegen.origins import Origins
from tf1compat.codegen.sources import distinct
from tf1compat.engines import files
from tf1compat.explain.listing import Listing, printable
from tf1compat.explain.traps import traps_of
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description, type_of
from tf1compat.pipeline.stages import Filter, Map, Producer, Queue, Stage, Unbatch

FACTORY = "make_dataset"


@dataclass(frozen=True)
class Box:
    """One stage. Its texts are printable."""

    title: str
    place: str
    source_line: str
    gives: str
    #: Numbered in the order that tf.data runs them, which need not be the queues' order.
    counterpart: tuple[str, ...]
    #: The positions of the boxes that feed it.
    inputs: tuple[int, ...]

    @property
    def facts(self) -> list[str]:
        return [text for text in (self.title, self.place, self.source_line, f"gives {self.gives}") if text]


@dataclass(frozen=True)
class Outline:
    """One pipeline."""

    title: str
    boxes: tuple[Box, ...]
    traps: tuple[str, ...]
    #: What the components of an element are called.
    names: tuple[str, ...]
    #: The module that `migrate` would write, unless it would decline.
    listing: Listing | None


class _Sketch(Assembly):
    """For a pipeline whose decoder has no source form: the stages around it still have counterparts."""

    def function_for(self, stage: Map, branch: int, flow: Flow, batched: bool) -> Function:
        return Function("decode", (), distinct([self.context.name_of(v) or "value" for v in stage.fragment.outputs]))

    def can_vectorise(self, stage: Map) -> bool:
        return False


def outline(description: Description, number: int) -> Outline:
    files.check_all(description.root)
    traps = [*traps_of(description), *description.notes]
    module = Module("inputs_data.npz")
    module.origins = origins = Origins()
    try:
        assembly = Assembly(description, module)
    except Unsupported as error:
        assembly = _Sketch(description, Module(module.data_file))
        traps.append(f"{error.args[0]}. `migrate` will decline it.")
    stages, boxes = list(description.root.walk()), []
    steps = list(enumerate(assembly.factory.steps, 1))
    for stage in stages:
        where = ops.location(assembly.context.twin(stage.op))
        code = [
            f"{order}. {' '.join(step.code.removeprefix('dataset = ').replace('tf.data.', '').split())}"
            for order, step in steps
            if step.stage.op is stage.op and type(step.stage) is type(stage)
        ]
        texts = _title(stage), str(where or ""), linecache.getline(*where).strip() if where else "", _gives(stage)
        counterpart = code or ["nothing: prefetch at the end does the buffering"]
        title, place, line, gives = map(printable, texts)
        boxes.append(
            Box(title, place, line, gives, tuple(map(printable, counterpart)), tuple(map(stages.index, stage.sources)))
        )
    listing = None if isinstance(assembly, _Sketch) else _listing(assembly, origins)
    title = printable(f"pipeline {number}: {description.name}")
    return Outline(title, tuple(boxes), tuple(map(printable, dict.fromkeys(traps))), assembly.flow.names, listing)


def _listing(assembly: Assembly, origins: Origins) -> Listing:
    steps = assembly.factory.steps
    for index, step in enumerate(steps):
        # The call of a decoder stands for no one line; its statements have their own.
        comment = [] if isinstance(step.stage, Map) else origins.comment([assembly.context.twin(step.stage.op)])
        steps[index] = dataclasses.replace(step, code="\n".join([*comment, step.code]))
    assembly.define(FACTORY)
    return Listing("inputs.py", assembly.module.source("The script's input, as tf.data."), origins)


def _title(stage: Stage) -> str:
    settings = stage.settings()
    if isinstance(stage, Producer):
        settings += [f"capacity={stage.op.get_attr('capacity')}", "1 thread"]
    return f"{stage.title}: {', '.join(settings)}".removesuffix(": ")


def _gives(stage: Stage) -> str:
    """The types of one element."""
    if isinstance(stage, Producer):
        specs = [
            tf.TensorSpec(c.shape[1:], t.dtype.base_dtype) for c, t in zip(stage.columns, stage.tensors, strict=True)
        ]
        return ", ".join(map(type_of, specs))
    if isinstance(stage, Queue):
        known = zip(stage.element, stage.shapes, strict=True)
        return ", ".join(type_of(v if s is None else tf.TensorSpec(s, v.dtype.base_dtype)) for v, s in known)
    if isinstance(stage, Unbatch) or (isinstance(stage, Filter) and isinstance(stage.source, Unbatch)):
        return ", ".join(type_of(tf.TensorSpec(value.shape[1:], value.dtype.base_dtype)) for value in stage.element)
    return ", ".join(map(type_of, stage.element)) or "a count"
