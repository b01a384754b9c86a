"""How many elements a finite pipeline delivers, worked out from its description and its files."""

from __future__ import annotations

from tf1compat._messages import Unsupported, counted
from tf1compat.diagnose.input_graph import InputGraph
from tf1compat.graph.ops import Op
from tf1compat.pipeline import boundary, stages
from tf1compat.pipeline.survey import describe


def stage_of(input_graph: InputGraph, dequeue: Op) -> stages.Stage:
    """The lifted stage that a dequeue or read stands for. Raises if the lifter declines it."""
    return describe(boundary.dequeued_values(dequeue), None, input_graph.wiring).root


def elements(input_graph: InputGraph, stage: stages.Stage) -> int:
    """How many elements `stage` delivers before it ends.

    Raises Unsupported where the stream is endless, or its length depends on the values in it.
    """
    if isinstance(stage, stages.Producer) and stage.epochs:
        return stage.rows * stage.epochs
    if isinstance(stage, stages.Steps) and stage.count:
        return stage.count
    if isinstance(stage, stages.Read) and not stage.up_to:
        return _records(input_graph, stage)
    if isinstance(stage, stages.Map):
        return elements(input_graph, stage.source)
    if isinstance(stage, stages.Zip):
        return min(elements(input_graph, source) for source in stage.sources if not source.endless or stage.endless)
    if isinstance(stage, stages.Queue):
        return sum(elements(input_graph, source) for source in stage.sources)
    if isinstance(stage, stages.Batch):
        whole, rest = divmod(elements(input_graph, stage.source), stage.size)
        return whole + 1 if rest and stage.keep_remainder else whole
    if isinstance(stage, stages.Unbatch):
        inner = stage.source.source if isinstance(stage.source, stages.Map) else stage.source
        if rows := stage.element[0].shape.rank and stage.element[0].shape.as_list()[0]:
            return int(rows) * elements(input_graph, stage.source)
        if isinstance(inner, stages.Read) and inner.up_to:
            return _records(input_graph, inner)
    raise Unsupported("the number of elements is not known")


def _records(input_graph: InputGraph, read: stages.Read) -> int:
    """How many records a reader gives over all epochs."""
    source = input_graph.input(read.op)
    if not source or not isinstance(read.source, stages.Producer) or not read.source.epochs:
        raise Unsupported("the number of records is not known")
    return sum(input_graph.records_in(source)) * read.source.epochs


def count_in_words(input_graph: InputGraph, stage: stages.Stage) -> str:
    """The size of a stage's output in words, such as '8 examples, which make 2 batches of 4'."""
    if not isinstance(stage, stages.Batch):
        return counted(elements(input_graph, stage), "element")
    total = elements(input_graph, stage.source)
    return f"{counted(total, 'example')}, which make {counted(elements(input_graph, stage), 'batch')} of {stage.size}"
