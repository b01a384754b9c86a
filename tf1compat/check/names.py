"""Follows a file's imports and aliases to the dotted names it uses, and looks each up as `run` would."""

from __future__ import annotations

import ast
import functools
import importlib.util
import re
import sys
from collections.abc import Iterator

from tf1compat.check import verdicts
from tf1compat.check.findings import Finding, Kind
from tf1compat.legacy import tables
from tf1compat.legacy.adapting import dialects
from tf1compat.legacy.adapting.dialects import Reading
from tf1compat.legacy.tables import python2
from tf1compat.source import scopes

_PROBE = re.compile(r"hasattr|version|VERSION|\bdir\(|\bPY[23]\b|platform")


def find(file: str, tree: ast.Module, reading: Reading, own_modules: set[str]) -> Iterator[Finding]:
    uses = _Uses(own_modules)
    uses.visit(tree)
    for line, dotted, is_guarded, call in uses.found:
        root = dotted.partition(".")[0]
        if any(f"{dotted}.".startswith(f"{assigned}.") for assigned in uses.assigned):
            continue
        if root == "tensorflow" and ".models." in dotted and own_modules.intersection(dotted.split(".")[4:5]):
            verdict = Kind.RESTORED, f"{verdicts.short(dotted)}, by the project's own copy"
        elif root in python2.MODULES and not reading.may_use_python2_at(line) and not _is_installed(root):
            verdict = Kind.BLOCKER, f"{root} is a module of Python 2, and this file is Python 3"
            if is_guarded or dotted != root:
                continue
        elif tables.children(root) or root in tables.modules():
            verdict = verdicts.on_name(dotted) or (call and verdicts.on_call(dotted, call))  # type: ignore[assignment]
        elif not is_guarded and not _is_installed(root):
            # A file that edits sys.path may well find it.
            verdict = Kind.NOTE if uses.edits_path else Kind.BLOCKER, f"no module named {root} is installed"
        else:
            continue
        if verdict:
            kind, text = verdict
            if kind is Kind.BLOCKER and is_guarded:
                kind, text = Kind.NOTE, f"{text} (the code seems ready for that)"
            yield Finding(file, line, kind, text)
        if difference := tables.advice.DIFFERENCES.get(dotted):
            yield Finding(file, line, Kind.NOTE, f"{verdicts.short(dotted)}: {difference}")


@functools.cache
def _is_installed(module: str) -> bool:
    return module in sys.modules or importlib.util.find_spec(module) is not None


class _Uses(ast.NodeVisitor):
    def __init__(self, own_modules: set[str]) -> None:
        self.found: list[tuple[int, str, bool, ast.Call | None]] = []
        self.assigned: set[str] = set()
        self.edits_path = False
        self._own_modules = own_modules - {"tensorflow", "numpy", "scipy", "PIL"}
        self._aliases: dict[str, str] = {}
        self._is_guarded = False

    def _dotted(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            owner = self._dotted(node.value)
            return owner and f"{owner}.{node.attr}"
        return self._aliases.get(node.id) if isinstance(node, ast.Name) else None

    def _import(self, node: ast.AST, dotted: str, alias: str, meaning: str) -> None:
        root = dotted.partition(".")[0]
        self._aliases.pop(alias, None)
        if root not in self._own_modules:
            self.found.append((node.lineno, dotted, self._is_guarded, None))  # type: ignore[attr-defined]
            # The first of two imports under one name is the one that a `try` prefers.
            if tables.children(root) and not (self._is_guarded and not verdicts.exists(dotted)):
                self._aliases[alias] = meaning

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            root = alias.name.partition(".")[0]
            self._import(alias, alias.name, alias.asname or root, alias.name if alias.asname else root)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        if node.module and not node.level:
            for alias in node.names:
                dotted = node.module if alias.name == "*" else f"{node.module}.{alias.name}"
                self._import(alias, dotted, alias.asname or alias.name, dotted)

    def visit_Assign(self, node: ast.Assign) -> None:
        meaning = self._dotted(node.value)
        self.visit(node.value)
        for target in node.targets:
            self.visit(target)
            if meaning and isinstance(target, ast.Name):
                self._aliases[target.id] = meaning

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._aliases.pop(node.id, None)

    def visit_Attribute(self, node: ast.Attribute, call: ast.Call | None = None) -> None:
        dotted = self._dotted(node)
        if dotted is None:
            self.generic_visit(node)
        elif isinstance(node.ctx, ast.Store):
            self.assigned.add(dotted)
        else:
            self.edits_path |= dotted.startswith("sys.path")
            self.found.append((node.lineno, dotted, self._is_guarded, call))

    def visit_Call(self, node: ast.Call) -> None:
        if isinstance(node.func, ast.Attribute):
            self.visit_Attribute(node.func, node)
        else:
            self.visit(node.func)
        for argument in (*node.args, *node.keywords):
            self.visit(argument)

    def visit_Module(self, node: ast.Module) -> None:
        # Functions run later, and see whatever the module has imported by its end.
        definitions = ast.FunctionDef, ast.ClassDef
        for statement in sorted(node.body, key=lambda statement: isinstance(statement, definitions)):
            self.visit(statement)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        outer = self._aliases
        local = scopes.local_names(node)
        self._aliases = {name: meaning for name, meaning in outer.items() if name not in local}
        self.generic_visit(node)
        self._aliases = outer

    visit_Lambda = visit_FunctionDef

    def visit_Try(self, node: ast.Try) -> None:
        self._visit_guarded(node, dialects.is_probe(node))

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        self._visit_guarded(node, bool(_PROBE.search(ast.unparse(node.test))))

    visit_IfExp = visit_If

    def _visit_guarded(self, node: ast.AST, is_guard: bool) -> None:
        outer, self._is_guarded = self._is_guarded, self._is_guarded or is_guard
        self.generic_visit(node)
        self._is_guarded = outer
