"""A written module as a syntax tree that can be edited and written again, with its comments."""

from __future__ import annotations

import ast
import copy
import io
import tokenize
from collections.abc import Callable, Iterator

from tf1compat.codegen.formatting import formatted, import_block
from tf1compat.source import scopes


class Draft:
    """A module that is being edited.

    `body` holds its constants and functions. One that is left unchanged keeps its very text.
    """

    def __init__(self, source: str) -> None:
        lines, (docstring, *rest) = source.split("\n"), ast.parse(source).body
        self._head = "\n".join(lines[: docstring.end_lineno])
        self.imports = {ast.unparse(node) for node in rest if isinstance(node, ast.Import | ast.ImportFrom)}
        self.body = [node for node in rest if not isinstance(node, ast.Import | ast.ImportFrom)]
        self._texts = {ast.dump(node): "\n".join(lines[node.lineno - 1 : node.end_lineno]) for node in self.body}
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        comments = (token for token in tokens if token.type == tokenize.COMMENT)
        alone = {token.start[0]: token.string for token in comments if token.line.lstrip().startswith("#")}
        for node in self.walk():
            if isinstance(node, ast.stmt):
                above = node.lineno - 1
                while above in alone:
                    set_comments(node, [alone.pop(above), *comments_of(node)])
                    above -= 1

    def walk(self) -> Iterator[ast.AST]:
        return (node for statement in self.body for node in ast.walk(statement))

    @property
    def definitions(self) -> dict[str, ast.stmt]:
        """The constants and functions, by name."""
        return {name_of(statement): statement for statement in self.body}

    @property
    def names(self) -> set[str]:
        """Every name that is in use, in any scope."""
        return scopes.bound_names(ast.Module([*self.body, *ast.parse("\n".join(self.imports)).body], []))

    def replace(self, replacement: Callable[[ast.expr], ast.expr | None]) -> None:
        """Put what `replacement` gives in the place of each expression, outermost first. None leaves one as it is."""
        for statement in self.body:
            replace_in(statement, replacement)

    def source(self) -> str:
        """The module's text as it stands now, formatted."""
        parts = [self._head, "\n" + import_block(self.imports) + "\n"]
        for statement in self.body:
            text = self._texts.get(ast.dump(statement)) or _unparse(statement)
            parts.append("\n".join([*comments_of(statement), text]))
        return formatted("\n".join(parts) + "\n")


def name_of(statement: ast.stmt) -> str:
    """The name that a statement at the top of a module defines."""
    return ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else getattr(statement, "name", "")


def expression(text: str) -> ast.expr:
    """Parse one expression."""
    return ast.parse(text, mode="eval").body


def statement(text: str) -> ast.stmt:
    """Parse one statement."""
    return ast.parse(text).body[0]


def comments_of(node: ast.AST) -> list[str]:
    """The lines of comment above a statement."""
    return getattr(node, "comments", [])


def set_comments(node: ast.AST, lines: list[str]) -> None:
    node.comments = lines  # type: ignore[attr-defined]


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def replace_in(tree: ast.AST, replacement: Callable[[ast.expr], ast.expr | None]) -> None:
    """As `Draft.replace`, within one node. Docstrings are left alone."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if is_docstring(node):
                return node
            return (replacement(node) if isinstance(node, ast.expr) else None) or self.generic_visit(node)

    Replacer().generic_visit(tree)


def _unparse(definition: ast.stmt) -> str:
    """A definition's source, with the comments inside it."""
    definition = copy.deepcopy(definition)
    for node in list(ast.walk(definition)):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(statements := getattr(node, field, None), list):
                setattr(node, field, [part for each in statements for part in (*_comment_statements(each), each)])
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
            # `unparse` would put these in parentheses.
            node.value = ast.Name(ast.unparse(node.value)[1:-1], ast.Load())
    return ast.unparse(ast.fix_missing_locations(definition))


def _comment_statements(node: ast.stmt) -> list[ast.stmt]:
    """Stand-ins that `unparse` writes as comments, since it writes a name without looking at it."""
    return [ast.Expr(ast.Name(line, ast.Load())) for line in comments_of(node)]
