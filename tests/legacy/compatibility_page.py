"""Writes docs/compatibility.md from the tables: python tests/legacy/compatibility_page.py"""

import collections
from pathlib import Path

from tf1compat.legacy import tables
from tf1compat.legacy.libraries.methods import METHODS
from tf1compat.legacy.tables import advice, contrib, python2, tensorflow_0
from tf1compat.legacy.tables.rows import OURS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "compatibility.md"
INTRODUCTION = """\
# Compatibility

Every name that `run` and `install()` restore, beyond what `tf.compat.v1` still has. [Running](running.md) describes
the changes in behaviour, and [tf.contrib](contrib.md) that package. `tf1compat check` lists the names that one project
uses.

This page is generated from `tf1compat/legacy/tables/` by `python tests/legacy/compatibility_page.py`.
In the tables, `a → b` means that `a` is now called `b`.
"""


def code(name):
    return "`" + name.replace(":", ".").strip(".").replace("tensorflow.", "tf.", 1) + "`"


def place(target):
    return "tf1compat" if target.startswith(OURS) else code(target)


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines) if rows else ""


def name_rows(names):
    groups = collections.defaultdict(list)
    for dotted, target in sorted(names.items()):
        module, _, old = dotted.rpartition(".")
        home, _, new = target.replace(":", ".").rpartition(".")
        renamed = new and new != old and not target.startswith(OURS)
        groups[code(module), place(home or new)].append(f"`{old}` → `{new}`" if renamed else f"`{old}`")
    return [(module, ", ".join(entries), home) for (module, home), entries in groups.items()]


def module_rows(modules):
    groups = collections.defaultdict(list)
    for module, places in modules.items():
        otherwise = "nothing: their names are not restored" if module in contrib.EMPTY else "the names below"
        groups[", then ".join(map(place, places)) or otherwise].append(code(module))
    return [(", ".join(names), places) for places, names in groups.items()]


def advice_rows(advised):
    """Names of one module whose advice differs only in the name itself share a row."""
    groups = collections.defaultdict(list)
    for dotted, text in advised.items():
        module, _, name = dotted.rpartition(".")
        groups[module, text.replace(f".{name} ", ".NAME ").replace(f".{name}.", ".NAME.")].append(name)
    rows = []
    for (module, text), (first, *others) in groups.items():
        names = ", ".join([code(f"{module}.{first}"), *map(code, others)])
        rows.append((names, text if others else advised[f"{module}.{first}".strip(".")]))
    return rows


def render():
    parts = [INTRODUCTION]
    for title, names, modules, applies_to_eager in tables.TABLES:
        parts += [f"## {title}\n", "Also restored under `--eager`.\n" * applies_to_eager]
        parts += [table(("Module", "Found in"), module_rows(modules))]
        parts += [table(("Module", "Names", "Supplied by"), name_rows(names))]
    parts += ["## Programs written for TensorFlow 0.x\n", "These rows take the place of the ones above.\n"]
    parts += [table(("Module", "Names", "Supplied by"), name_rows(tensorflow_0.OWN_PROGRAMS))]
    builtins = [
        ("Unless the file is plainly Python 3", python2.REMOVED_BUILTINS, python2.REMOVED_METHODS),
        ("Only in Python 2 files", python2.CHANGED_BUILTINS, python2.CHANGED_METHODS),
    ]
    rows = [(where, *(", ".join(map(code, sorted(group))) for group in groups)) for where, *groups in builtins]
    parts += ["## Python 2's builtins and methods\n", table(("Where", "Builtins", "Methods"), rows)]
    parts += ["Python 2 files also get these as they were there.\n"]
    parts += [table(("Module", "Names", "Supplied by"), name_rows(python2.CHANGED_NAMES))]
    parts += ["## Removed methods\n", ", ".join(code(".".join(method)) for method in METHODS) + "\n"]
    differences = [(code(name), text) for name, text in advice.DIFFERENCES.items()]
    parts += ["## Results that differ\n", table(("Name", "Difference"), differences)]
    missing = advice_rows(advice.NOT_RESTORED)
    parts += ["## Not restored\n", "Any name under these that is not listed above raises an error with this advice.\n"]
    return "\n".join(filter(None, [*parts, table(("Name", "Advice"), missing)]))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
