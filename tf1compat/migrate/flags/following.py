"""Gives a written module a parameter for each flag that it can follow, and says what it has built in of the others."""

from __future__ import annotations

import ast
import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from tf1compat._locations import Location
from tf1compat.codegen.flag_marks import FlagMarks, flags_behind
from tf1compat.codegen.module import identifier, printable
from tf1compat.codegen.training.settings import plain
from tf1compat.migrate import draft
from tf1compat.migrate.draft import Draft
from tf1compat.migrate.flags import fixed, parameters, paths, settings, statements
from tf1compat.migrate.flags.decisions import Decision, decisions
from tf1compat.migrate.migration import Translation
from tf1compat.migrate.training.flags import Flags
from tf1compat.source import scopes

_LONGEST_TEST = 60


def versions(translation: Translation, flags: Flags) -> tuple[Translation, Translation]:
    """The module with its flags as parameters, and the module with this run's values written in."""
    values = {name: flag.value for name, flag in flags.all().items()}
    parts = [part for each in translation.assemblies.values() for part in statements.behind(each.context)]
    decided = decisions(parts, values)
    snapshot = Draft(translation.source)
    _resolve_marks(snapshot, translation.module.flags, ())
    notes = [*translation.notes, *_branch_notes(decided, values)]
    translation = dataclasses.replace(translation, has_other_branches=any(each.test for each in decided))
    frozen = dataclasses.replace(translation, source=snapshot.source(), snapshot=snapshot.source(), notes=notes)
    source, more = _with_parameters(translation, flags, parts, decided)
    return dataclasses.replace(frozen, source=source, notes=[*notes, *more]), frozen


def _with_parameters(
    translation: Translation, flags: Flags, parts: list[statements.Part], decided: list[Decision]
) -> tuple[str, list[str]]:
    """The module's source, and notes on it."""
    module, marks = Draft(translation.source), translation.module.flags
    values = {name: flag.value for name, flag in flags.all().items()}
    lines = {line for part in parts for line in part.lines(part.input_statements)}
    on_the_way = {read.flag: read.place for read in reversed(flags.reads.values()) if read.place in lines}
    own = {name: settings.of(assembly, values, on_the_way) for name, assembly in translation.assemblies.items()}
    built_in = fixed.find(translation, flags, parts, decided)
    usable = [
        flag
        for flag in dict.fromkeys(read.flag for read in flags.reads.values())
        if flag in values and _is_usable(flag, flag in built_in, module, own)
    ]
    _resolve_marks(module, marks, usable)
    arrays = translation.module.arrays.values()
    places = [flag for flag in usable if paths.is_path(values[flag]) and not paths.is_stored(values[flag], arrays)]
    # Of two flags that name one folder, the one that was read on the way to a pipeline comes first.
    for flag in sorted(places, key=lambda flag: (-len(values[flag].rstrip("/")), flag not in on_the_way)):
        paths.follow(module, flag, values[flag])
    followed = {flag for names in parameters.add(module, values, own).values() for flag in names}

    notes = []
    if followed - {"batch_size"}:
        notes.append(f"These flags are parameters: {', '.join(sorted(followed))}. Only this run's values were tried.")
    if listed := paths.in_lists(module, followed.intersection(places)):
        notes.append(f"{' and '.join(listed)} can move the files, but their names and any labels stay this run's.")
    branched = {each.flag for each in decided if each.test}
    reached = _reached(translation, on_the_way, decided).intersection(values) - followed - branched
    if reached:
        where = {**on_the_way, **built_in}
        named = [f"--{flag} ({where[flag]})" if where.get(flag) else f"--{flag}" for flag in sorted(reached)]
        notes.append(f"What these flags decided is written in, so migrate again to change one: {', '.join(named)}.")
    return module.source(), notes


def _is_usable(flag: str, is_fixed: bool, module: Draft, own: Mapping[str, Mapping[str, str]]) -> bool:
    """Whether every dataset function has a parameter for the flag already, or could be given one of its name."""
    others = [module.definitions[name] for name in own if flag not in own[name]]
    taken = {*module.definitions, *(name for function in others for name in scopes.bound_names(function))}
    return not others or not (is_fixed or flag in taken or identifier(flag) != flag)


def _resolve_marks(module: Draft, marks: FlagMarks, usable: Collection[str]) -> None:
    """Turn each mark into an expression of flags if all of those are usable, and else into its number."""

    def resolved(node: ast.expr) -> ast.expr | None:
        if not (isinstance(node, ast.Name) and node.id in marks.marks):
            return None
        number, as_float = marks.marks[node.id]
        if not flags_behind([number]).issubset(usable):
            return draft.expression(repr(float(plain(number)) if as_float else plain(number)))
        source = re.sub(r"\bflags\.", f"{parameters.HOLDER}.", number.source)
        return draft.expression(f"float({source})" if as_float else source)

    module.replace(resolved)


def _reached(translation: Translation, on_the_way: Mapping[str, Location], decided: list[Decision]) -> set[str]:
    """The flags that bear on the data. Those that set only threads, capacities or the model do not."""
    marks = translation.module.flags
    made = {op for assembly in translation.assemblies.values() for op in statements.ops_of(assembly.context)}
    in_ops = flags_behind([*(marks.constants.get(op) for op in made), *(number for number, _ in marks.marks.values())])
    elsewhere = flags_behind([*marks.constants.values(), *(list(each.values()) for each in marks.arguments.values())])
    in_python = {*(each.flag for each in decided), *dict(fixed.in_py_funcs(translation))}
    return in_ops | in_python | (on_the_way.keys() - elsewhere)


def _branch_notes(decided: list[Decision], values: dict[str, object]) -> list[str]:
    branches = defaultdict(list)
    for each in decided:
        if each.test:
            branches[each.place, each.test].append(f"--{each.flag}={values[each.flag]}")
    return [
        f"{place}: only the way that `{printable(test)[:_LONGEST_TEST]}` went with {' '.join(given)} is in the module, "
        "and the other is left out. For that one, migrate again with another value."
        for (place, test), given in sorted(branches.items())
    ]
