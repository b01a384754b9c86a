"""Finds the flags that can't be parameters, because the module would follow only a part of what they decide."""

from __future__ import annotations

from collections.abc import Iterator

from tf1compat._locations import Location
from tf1compat.codegen.flag_marks import flags_behind
from tf1compat.graph import ops
from tf1compat.migrate.flags.decisions import Decision
from tf1compat.migrate.flags.statements import Part
from tf1compat.migrate.migration import Translation
from tf1compat.migrate.training.flags import Flags
from tf1compat.pipeline.stages import Map, Producer

Found = Iterator[tuple[str, Location | None]]


def find(
    translation: Translation, flags: Flags, parts: list[Part], decided: list[Decision]
) -> dict[str, Location | None]:
    """Each such flag, with the line that fixes it."""
    known = flags.all()
    in_python = [(each.flag, each.place) for each in decided if not isinstance(known[each.flag].value, str)]
    return dict([*_lost(translation, flags, parts), *_in_constants(translation), *in_py_funcs(translation), *in_python])


def in_py_funcs(translation: Translation) -> Found:
    """A copied function has a copy of each value that it read. Those whose names are not flags' do no harm here."""
    for copied in translation.module.copied_values:
        code = copied.reader.__code__
        yield copied.name.rpartition(".")[2], Location(code.co_filename, code.co_firstlineno)


def _lost(translation: Translation, flags: Flags, parts: list[Part]) -> Found:
    """Numbers that went where they can't be followed, as into `int()`, and may have reached a pipeline from there."""
    relevant = {line for part in parts for line in part.lines(part.statements)}
    places = {place for each in translation.assemblies.values() for place in each.context.recording.places.values()}
    codes = {each.invocation.code for place in places for each in place.stack()}
    # In a function that made ops, only the pipeline's own statements matter.
    building = {Location(code.co_filename, line) for code in codes for _, _, line in code.co_lines() if line}
    for read in flags.reads.values():
        if read.lost_at and (read.lost_at in relevant or read.lost_at not in building):
            yield read.flag, read.lost_at


def _in_constants(translation: Translation) -> Found:
    """Numbers that reached a pipeline's ops, and yet were written as mere numbers."""
    marks = translation.module.flags
    for assembly in translation.assemblies.values():
        columns = [tensor.op for stage in assembly.description.stages(Producer) for tensor in stage.tensors]
        # Of a join's alike branches, only the first is written.
        maps = assembly.description.stages(Map)
        decoders = [
            op for stage in maps for branch in stage.branches[: 1 if stage.uniform else None] for op in branch.ops
        ]
        for op in ops.in_order({*ops.ancestors(columns), *decoders}.intersection(marks.constants) - marks.written):
            yield from ((flag, ops.location(op)) for flag in flags_behind([marks.constants[op]]))
