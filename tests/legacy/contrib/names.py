"""Count contrib's public names: those that resolve, and those that a recorded case uses.

    python -m tf1compat run tests/legacy/contrib/names.py     prints the counts, and writes report.json if asked
    TF115_PYTHON tests/legacy/contrib/names.py                records names.json again

names.json has each public name of 1.15's contrib, with the first name of the same object and its parameters.
"""

import ast
import functools
import inspect
import json
import sys
import types
from pathlib import Path

import tensorflow as tf

HERE = Path(__file__).resolve().parent
# The first two hold hundreds of other modules' names, through `import *`.
SKIPPED = {"quantization", "specs", "absolute_import", "division", "print_function", "make_all", "xrange", "zip"}


def value_of(name):
    return functools.reduce(getattr, name.split("."), tf.contrib)


def public_names(module, prefix=""):
    for name in sorted(getattr(module, "__all__", None) or dir(module)):
        value = getattr(module, name, SKIPPED)
        if name.startswith("_") or name in SKIPPED or value is SKIPPED:
            continue
        if not isinstance(value, types.ModuleType):
            yield prefix + name
            continue
        is_own = not prefix or (value.__name__.endswith(f".contrib.{prefix}{name}") and "_pb2" not in name)
        if is_own and value.__name__.startswith("tensorflow") and prefix.count(".") < 3:
            yield from public_names(value, f"{prefix}{name}.")


def parameters(value):
    """The names that may be given by position, with a last '*' if there may be more; None if that is not known."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.VAR_POSITIONAL
    return ["*" if each.kind is kinds[1] else each.name for each in found if each.kind in kinds]


def record():
    first, rows = {}, []
    for name in sorted(public_names(tf.contrib), key=lambda name: (name.startswith("slim."), name.count("."), name)):
        value = value_of(name)
        original = first.setdefault(id(value) if callable(value) or isinstance(value, (dict, list)) else name, name)
        rows.append(f'"{name}": {json.dumps([original, parameters(value) if original == name else None])}')
    (HERE / "names.json").write_text("{\n" + ",\n".join(sorted(rows)) + "\n}\n")


def used_in(source):
    """The names that a case spells out, or gives to `each`."""
    nodes, known = list(ast.walk(ast.parse(source))), {"tf": "tensorflow"}

    def dotted(node):
        if isinstance(node, ast.Attribute):
            return f"{dotted(node.value)}.{node.attr}"
        return known.get(getattr(node, "id", None), "?")

    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            known.update({alias.asname or alias.name: home + alias.name for alias in node.names})
    for node in nodes:
        if isinstance(node, ast.Attribute):
            yield dotted(node)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "each":
            yield from (f"{dotted(node.args[0])}.{name}" for name in node.args[1].value.split())


def report():
    recorded, values, advice = json.loads((HERE / "names.json").read_text()), {}, {}
    for name in recorded:
        try:
            values[name] = value_of(name)
        except AttributeError as error:
            advice[name] = str(error).partition(" is not restored. ")[2]
    sources = (path.read_text() for path in (HERE / "cases").glob("*.py.txt"))
    used = {name.removeprefix("tensorflow.contrib.") for source in sources for name in used_in(source)}
    # A name is also tested by another, if the two were one object in 1.15 and are one now.
    tested = {(recorded[name][0], id(values[name])) for name in used & values.keys()}
    reordered = {}
    for name, value in values.items():
        old, new = recorded[name][1], parameters(value)
        if old and new and any(a != b for a, b in zip(old, new, strict=False) if "*" not in (a, b)):
            reordered[name] = [old, new]
    return {
        "public": len(recorded),
        "resolve": len(values),
        "objects": len({recorded[name][0] for name in values}),
        "untested": [name for name in values if (recorded[name][0], id(values[name])) not in tested],
        "reordered": reordered,
        "advice": advice,
    }


if __name__ == "__main__":
    if sys.version_info < (3, 8):  # noqa: UP036 (1.15 runs on Python 3.7)
        record()
    else:
        found = report()
        print({key: value if isinstance(value, int) else len(value) for key, value in found.items()})
        for path in sys.argv[1:]:
            Path(path).write_text(json.dumps(found))
