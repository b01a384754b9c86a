"""Follows an entry script to the modules that it imports and the functions that it may call.

A function counts as reached once reached code mentions its name, so this errs towards reaching too much.
"""

from __future__ import annotations

import ast
import collections
import os
from pathlib import Path

from tf1compat.check import files
from tf1compat.check.files import SourceFile
from tf1compat.source import imports, scopes

#: A name in one file, or in any file if the first part is None.
Mention = tuple[str | None, str]


class Reach:
    """What one entry script reaches."""

    def __init__(self, entry: str) -> None:
        self._entry = entry
        self._roots = imports.roots_for(Path(entry))
        #: By real path.
        self.sources: dict[str, SourceFile] = {}
        self._mentioned: set[Mention] = set()
        self._waiting: dict[Mention, list[tuple[SourceFile, str, ast.FunctionDef]]] = collections.defaultdict(list)
        #: For each file or cell, the functions and branches that do not run.
        self._unreached: dict[str, set[ast.stmt]] = collections.defaultdict(set)
        #: The files that have `import *`, in which a bare name may be any file's.
        self._importing_all: set[str] = set()
        self._pending: list[tuple[SourceFile, str, scopes.Scope]] = []
        source = self._add(entry)
        self._follow()
        trees = [parsed.tree for parsed in source.parts.values()]
        functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        if all(any(node in self._unreached[part] for part in source.parts) for node in functions):
            # A file that calls none of its own functions is a library, and all of it is meant.
            for function in functions:
                self._mention((entry, function.name))
            self._follow()

    def reaches(self, part: str, line: int) -> bool:
        """Whether a line of one of `sources` may run."""
        # A function's first line runs when it is defined.
        return not any(
            (node.body[0] if isinstance(node, ast.FunctionDef) else node).lineno <= line <= (node.end_lineno or 0)
            for node in self._unreached[part]
        )

    def _add(self, path: str) -> SourceFile:
        """Read a file, and queue its top level to be followed."""
        source = self.sources[os.path.realpath(path)] = files.read(path, is_main=path == self._entry)
        if _imports_everything(source):
            self._importing_all.add(source.path)
        self._pending += [(source, part, parsed.tree) for part, parsed in source.parts.items()]
        return source

    def _follow(self) -> None:
        """Visit the queued scopes, and those that they lead to, until there are no more."""
        while self._pending:
            source, part, scope = self._pending.pop()
            skipped: set[ast.AST] = set()
            for node in scopes.own_nodes(scope):
                if node in skipped:
                    continue
                if isinstance(node, ast.If) and self._never_holds(node.test, source):
                    self._unreached[part].update(node.body)
                    skipped.update(inner for statement in node.body for inner in ast.walk(statement))
                self._visit(source, part, scope, node)

    def _never_holds(self, test: ast.expr, source: SourceFile) -> bool:
        """Whether an `if` is never taken: a constant, or the `__main__` test of an imported module."""
        text = ast.unparse(test)
        return text in ("False", "0") or (source.path != self._entry and text == "__name__ == '__main__'")

    def _visit(self, source: SourceFile, part: str, scope: scopes.Scope, node: ast.AST) -> None:
        match node:
            case ast.FunctionDef():
                self._define(source, part, scope, node)
            case ast.ClassDef() | ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._pending.append((source, part, node))
            case ast.Name(id=name, ctx=ast.Load()):
                self._mention((None if source.path in self._importing_all else source.path, name))
            case ast.Attribute(attr="run") if ast.unparse(node).endswith("app.run"):
                self._mention((source.path, "main"))
            case ast.Attribute(attr=name) | ast.alias(name=name) | ast.Constant(value=str(name)):
                self._mention((None, name))
            case ast.Import() | ast.ImportFrom():
                for path in imports.files_imported(node, Path(source.path), self._roots):
                    if os.path.realpath(path) not in self.sources:
                        self._add(os.path.relpath(path))

    def _define(self, source: SourceFile, part: str, scope: scopes.Scope, function: ast.FunctionDef) -> None:
        """Queue a function that is already mentioned or registered, and leave any other waiting for a mention."""
        name = function.name
        if isinstance(scope, ast.ClassDef):
            # Python calls the special methods, and a library those of a class that extends one of its own.
            extends_library = any(isinstance(base, ast.Attribute) for base in scope.bases)
            if function.name.startswith("__") or extends_library:
                name = scope.name
        mentions = [(None, name), (source.path, name)]
        is_registered = any(isinstance(decorator, ast.Call) for decorator in function.decorator_list)
        if is_registered or self._mentioned.intersection(mentions):
            self._pending.append((source, part, function))
            return
        self._unreached[part].add(function)
        for mention in {*mentions, (source.path, function.name)}:
            self._waiting[mention].append((source, part, function))

    def _mention(self, mention: Mention) -> None:
        """Note that reached code uses a name, and queue the functions that were waiting for it."""
        self._mentioned.add(mention)
        for source, part, function in self._waiting.pop(mention, ()):
            if function in self._unreached[part]:
                self._unreached[part].remove(function)
                self._pending.append((source, part, function))


def _imports_everything(source: SourceFile) -> bool:
    statements = (node for parsed in source.parts.values() for node in parsed.tree.body)
    return any(isinstance(node, ast.ImportFrom) and node.names[0].name == "*" for node in statements)
