"""How many elements a finite pipeline delivers, worked out from its description and its files."""

from __future__ import annotations

from tf1compat._messages import Unsupported, counted
from tf1compat.diagnose.scene import Scene
from tf1compat.pipeline import stages, tails
from tf1compat.pipeline.ops import Op
from tf1compat.pipeline.survey import describe


def stage_of(scene: Scene, take: Op) -> stages.Stage:
    """The lifted stage that a dequeue or read stands for. Raises if the lifter declines it."""
    return describe(tails.pulled_values(take), None, scene.wiring).root


def elements(scene: Scene, stage: stages.Stage) -> int:
    """Raises Unsupported where the stream is endless, or its length depends on the values in it."""
    if isinstance(stage, stages.Producer) and stage.epochs:
        return stage.rows * stage.epochs
    if isinstance(stage, stages.Steps) and stage.count:
        return stage.count
    if isinstance(stage, stages.Read) and not stage.up_to:
        return _records(scene, stage)
    if isinstance(stage, stages.Map):
        return elements(scene, stage.source)
    if isinstance(stage, stages.Zip):
        return min(elements(scene, source) for source in stage.sources if not source.endless or stage.endless)
    if isinstance(stage, stages.Queue):
        return sum(elements(scene, source) for source in stage.sources)
    if isinstance(stage, stages.Batch):
        whole, rest = divmod(elements(scene, stage.source), stage.size)
        return whole + bool(rest and stage.keep_remainder)
    if isinstance(stage, stages.Unbatch):
        inner = stage.source.source if isinstance(stage.source, stages.Map) else stage.source
        if rows := stage.element[0].shape.rank and stage.element[0].shape.as_list()[0]:
            return int(rows) * elements(scene, stage.source)
        if isinstance(inner, stages.Read) and inner.up_to:
            return _records(scene, inner)
    raise Unsupported("the number of elements is not known")


def _records(scene: Scene, read: stages.Read) -> int:
    source = scene.input(read.op)
    if not source or not isinstance(read.source, stages.Producer) or not read.source.epochs:
        raise Unsupported("the number of records is not known")
    return sum(scene.records_in(source)) * read.source.epochs


def account(scene: Scene, stage: stages.Stage) -> str:
    """Such as '8 examples, which make 2 batches of 4'."""
    if not isinstance(stage, stages.Batch):
        return counted(elements(scene, stage), "element")
    total = elements(scene, stage.source)
    return f"{counted(total, 'example')}, which make {counted(elements(scene, stage), 'batch')} of {stage.size}"
