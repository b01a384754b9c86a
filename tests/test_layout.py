"""The direction of imports, as docs/design.md draws it. Imports inside functions and for type checking count too."""

import ast
import graphlib
from pathlib import Path

import tf1compat

ROOT = Path(tf1compat.__file__).parent
#: Each package imports only from the rows below its own.
ROWS = [
    "cli __main__",
    "demo",
    "_compare _install _pipeline _schema_decoder _checkpoint",
    "migrate explain diagnose check",
    "crosscheck codegen fast",
    "engines program",
    "training",
    "pipeline",
    "legacy",
    "hooks",
    "graph source",
    "records",
    "_atomic _environment _locations _messages _progress _tensorflow _build",
]
ROW_OF = {package: number for number, row in enumerate(ROWS) for package in row.split()}
MODULES = {
    ".".join(("tf1compat", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in ROOT.rglob("*.py")
}


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module


IMPORTS = {name: set(imported_by(tree)) & MODULES.keys() - {name, "tf1compat"} for name, tree in MODULES.items()}


def test_imports_point_down():
    upward = []
    for module in IMPORTS.keys() - {"tf1compat"}:
        for imported in IMPORTS[module]:
            mine, theirs = module.split(".")[1], imported.split(".")[1]
            among_helpers = mine.startswith("_") and ROW_OF[mine] == ROW_OF[theirs]
            if mine != theirs and ROW_OF[theirs] <= ROW_OF[mine] and not among_helpers:
                upward.append(f"{module} imports {imported}")
    assert sorted(upward) == []


def test_there_is_no_import_cycle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_only_hooks_patch_sessions_and_runners():
    patched = ("BaseSession", "Session", "QueueRunner")
    patching = set()
    for name, tree in MODULES.items():
        for node in ast.walk(tree):
            is_wrap = isinstance(node, ast.Call) and ast.unparse(node.func) in ("wrap", "setattr")
            is_store = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if (is_wrap or is_store) and ast.unparse(node.args[0] if is_wrap else node.value).endswith(patched):
                patching.add(name.split(".")[1])
    assert patching == {"hooks"}
