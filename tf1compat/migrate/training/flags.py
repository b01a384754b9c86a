"""The script's flags: what they are, where each was read, and which the new program can still be given."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from absl import flags as absl_flags

from tf1compat._locations import Location, is_user_file
from tf1compat.codegen import recorder
from tf1compat.codegen.literals import call
from tf1compat.codegen.training import settings
from tf1compat.codegen.training.settings import Read
from tf1compat.migrate.training.parsers import parsed

#: The new program's own flags. A flag of the script's with one of these names gets `old_` in front.
OWN = ("restore", "steps", "save_v1", "export", "jit")


@dataclass(frozen=True)
class Flag:
    #: Its attribute in the new program.
    name: str
    #: As typed on the command line. A positional argument has its bare name.
    spellings: tuple[str, ...]
    #: What it was when the script was migrated, which is the new default.
    value: Any
    type: type | None
    help: str
    #: Whether `--noname` turns it off, as with absl.
    has_negation: bool = False

    @property
    def is_positional(self) -> bool:
        return not self.spellings[0].startswith("-")

    @property
    def is_place(self) -> bool:
        """Whether it names a file or a folder."""
        return isinstance(self.value, str) and bool(re.search(r"(?i)(dir|directory|folder|path)$", self.name))

    def declaration(self, is_fixed: bool) -> str:
        is_positional, is_list = self.is_positional, isinstance(self.value, list | tuple)
        kind = self.type or type(next(iter(self.value), "") if is_list else self.value)
        options: dict[str, object] = {"type": {int: "int", float: "float", bool: "boolean"}.get(kind)}
        if is_fixed and not is_list:
            options["type"] = f"only({self.value!r})"
        options["nargs"] = "'*'" if is_list else "'?'" if is_positional or kind is bool else None
        options["const"] = True if kind is bool else None
        if not is_positional and self.spellings[0].lstrip("-").replace("-", "_") != self.name:
            options["dest"] = repr(self.name)
        return call(
            "add",
            *map(repr, self.spellings),
            **options,
            default=repr(self.value),
            help=repr(self.help) if self.help else None,
        )


def new_name(name: str) -> str:
    name = re.sub(r"\W", "_", name)
    return f"old_{name}" if name in OWN else name


def is_literal(value: object) -> bool:
    """Whether `repr` gives source for a value."""
    if type(value) in (list, tuple, set):
        return all(map(is_literal, value))  # type: ignore[call-overload]
    if type(value) is dict:
        return all(map(is_literal, [*value, *value.values()]))
    return type(settings.plain(value)) in (bool, int, float, str, bytes, type(None)) and repr(value) not in (
        "nan",
        "inf",
        "-inf",
    )


class Flags:
    """Watches absl and argparse. Each number that the script reads from them is one that remembers its flag."""

    def __init__(self) -> None:
        self.reads: dict[tuple[str, Location], Read] = {}
        #: Whether the script has begun its first step.
        self.is_training = False
        self._watch_absl()
        self._watch_argparse()

    def _read(self, name: str, value: Any) -> Any:
        frame = sys._getframe(2)
        while frame.f_back and frame.f_code.co_name == "__getattr__":
            frame = frame.f_back
        if not is_user_file(frame.f_code.co_filename):
            return value
        place = Location(frame.f_code.co_filename, frame.f_lineno)
        read = self.reads.setdefault((name, place), Read(new_name(name), place, is_late=self.is_training))
        return settings.traced(value, f"flags.{read.flag}", frozenset([read]))

    def _watch_absl(self) -> None:
        original = absl_flags.FlagValues.__getattr__

        def get(values: absl_flags.FlagValues, name: str) -> Any:
            return self._read(name, original(values, name))

        recorder.replace(absl_flags.FlagValues, "__getattr__", get)

    def _watch_argparse(self) -> None:
        def get(namespace: argparse.Namespace, name: str) -> Any:
            value = object.__getattribute__(namespace, name)
            is_flag = not name.startswith("_") and any(namespace is each for _, each in parsed)
            return self._read(name, value) if is_flag else value

        recorder.replace(argparse.Namespace, "__getattribute__", get)

    @staticmethod
    def holds_flags(value: object) -> bool:
        """Whether `value` is the script's FLAGS, or what its parser returned."""
        return (
            isinstance(value, absl_flags.FlagValues)
            or type(value).__name__ == "_Flags"
            or any(value is n for _, n in parsed)
        )

    def all(self) -> dict[str, Flag]:
        """Every flag whose value can be written down, by its new name."""
        found = [*_of_absl(), *(flag for parser, namespace in parsed for flag in _of_argparse(parser, namespace))]
        return {flag.name: flag for flag in found if is_literal(flag.value)}

    def fixed(
        self, is_accounted: Callable[[Location], bool], written: Collection[str], built_in: Collection[str]
    ) -> set[str]:
        """The flags that the new program can't follow, because something that they decided is written into it.

        `is_accounted` tells the lines that were carried over or don't matter. `written` has the flags that the new
        program reads, and `built_in` those whose value is known to be spelled out in it too.
        """
        found = set(built_in) | (self.all().keys() - set(written))
        for read in (each for each in self.reads.values() if not each.is_late):
            is_lost = read.lost_at is not None and not is_accounted(read.lost_at)
            if is_lost or not (read.has_arrived or is_accounted(read.place)):
                found.add(read.flag)
        return found & self.all().keys()


def _of_absl() -> list[Flag]:
    kinds = {"int": int, "float": float, "bool": bool}
    found = []
    for module, defined in absl_flags.FLAGS.flags_by_module_dict().items():
        file = getattr(sys.modules.get(module), "__file__", module) or "<frozen>"
        for flag in defined if is_user_file(file) else ():
            value = settings.plain(flag.value)
            kind = kinds.get(flag.flag_type()) if value is None or type(value) is int else None
            is_helpful = flag.help != "(no help available)"
            found.append(
                Flag(
                    new_name(flag.name),
                    (f"--{new_name(flag.name)}",),
                    value,
                    kind,
                    _help(flag.help if is_helpful else ""),
                    has_negation=type(value) is bool,
                )
            )
    return found


def _of_argparse(parser: argparse.ArgumentParser, namespace: argparse.Namespace) -> list[Flag]:
    found = []
    for action in parser._actions:
        if action.dest in vars(namespace) and not isinstance(action, argparse._SubParsersAction):
            name, value = new_name(action.dest), settings.plain(vars(namespace)[action.dest])
            is_kept = name == action.dest and not isinstance(action, argparse._StoreFalseAction)
            spellings = tuple(action.option_strings or [name]) if is_kept else (f"--{name}",)
            found.append(
                Flag(name, spellings, value, action.type if action.type in (int, float) else None, _help(action.help))
            )
    return found


def _help(text: str | None) -> str:
    """The first sentence, safe for argparse."""
    sentence = " ".join((text or "").split()).partition(". ")[0]
    return sentence.replace("%", "%%") if len(sentence) <= 70 and "%(" not in sentence else ""
