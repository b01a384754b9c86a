"""Follows a file's imports and aliases to the dotted names of other libraries that it uses."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from tf1compat.check.files import SourceFile
from tf1compat.legacy.adapting import dialects
from tf1compat.source import scopes

_PROBE = re.compile(r"hasattr|version|VERSION|\bdir\(|\bPY[23]\b|platform|os\.name")


class Use(NamedTuple):
    """One mention of a library's name, in full: `tensorflow.contrib.slim.conv2d` for `slim.conv2d`."""

    file: str
    line: int
    dotted: str
    #: In a `try` or behind a version test, and so ready for the name to be missing.
    is_guarded: bool
    call: ast.Call | None
    is_import: bool = False


class Uses(ast.NodeVisitor):
    """The uses in one file. A notebook's cells share their aliases."""

    def __init__(self, source: SourceFile, own_modules: set[str], exists: Callable[[str], bool]) -> None:
        """`exists` says whether a dotted name can be imported, which decides between the two imports of a `try`."""
        self.found: list[Use] = []
        #: The libraries' names to which the file itself gives a value.
        self.assigned: set[str] = set()
        self._own_modules = own_modules - {"tensorflow", "numpy", "scipy", "PIL"}
        self._exists = exists
        self._aliases: dict[str, str] = {}
        self._is_guarded = False
        statements = [(part, node) for part, parsed in source.parts.items() for node in parsed.tree.body]
        # Functions run later, and see whatever the file has imported by its end.
        statements.sort(key=lambda pair: isinstance(pair[1], ast.FunctionDef | ast.ClassDef))
        for part, statement in statements:
            self._part = part
            self.visit(statement)

    @property
    def edits_path(self) -> bool:
        """Whether the file changes where Python looks for modules."""
        return any(use.dotted.startswith("sys.path") for use in self.found)

    def _dotted(self, node: ast.AST) -> str | None:
        """The full name that an expression such as `slim.conv2d` stands for; None if it is no library's."""
        if isinstance(node, ast.Attribute):
            owner = self._dotted(node.value)
            return owner and f"{owner}.{node.attr}"
        return self._aliases.get(node.id) if isinstance(node, ast.Name) else None

    def _import(self, node: ast.alias, dotted: str, alias: str, meaning: str) -> None:
        """Note an import of `dotted`, after which `alias` stands for `meaning`."""
        is_own = dotted.partition(".")[0] in self._own_modules
        if not is_own:
            self.found.append(Use(self._part, node.lineno, dotted, self._is_guarded, None, is_import=True))
        if is_own or (self._is_guarded and not self._exists(dotted)):
            self._aliases.pop(alias, None)
        else:
            self._aliases[alias] = meaning

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            root = alias.name.partition(".")[0]
            self._import(alias, alias.name, alias.asname or root, alias.name if alias.asname else root)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        if node.module and not node.level and node.module != "__future__":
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

    def visit_Attribute(self, node: ast.Attribute) -> None:
        dotted = self._dotted(node)
        if dotted is None:
            self.generic_visit(node)
        elif isinstance(node.ctx, ast.Store):
            self.assigned.add(dotted)
        else:
            self.found.append(Use(self._part, node.lineno, dotted, self._is_guarded, None))

    def visit_Call(self, node: ast.Call) -> None:
        if dotted := self._dotted(node.func):
            is_alias = isinstance(node.func, ast.Name)
            self.found.append(Use(self._part, node.func.lineno, dotted, self._is_guarded, node, is_import=is_alias))
        else:
            self.visit(node.func)
        for argument in (*node.args, *node.keywords):
            self.visit(argument)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        outer = self._aliases
        local = scopes.local_names(node)
        self._aliases = {name: meaning for name, meaning in outer.items() if name not in local}
        self.generic_visit(node)
        self._aliases = outer
        # The file's own function of that name hides the one that it imported.
        self._aliases.pop(getattr(node, "name", ""), None)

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
