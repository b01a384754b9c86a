"""Merges several bodies of one function into one, with a parameter for each way in which they differ.

Statements that differ only in their literals become one statement. One that only some bodies have goes under an `if`.
Each body is a straight line of statements, so the merged one does exactly what each did, whatever the alignment.
"""

from __future__ import annotations

import ast
import copy
import difflib
import itertools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from tf1compat.codegen.training.bodies import MODES

Key = TypeVar("Key", bound=Hashable)
#: Is given a hint at a name and each body's source for a value. Returns the source to use in the merged body.
Resolver = Callable[[str, Mapping[Key, str]], str]
#: Bodies less alike than this are clearer as separate functions.
_LEAST_SIMILARITY = 0.6


@dataclass
class Statement:
    tree: ast.stmt
    comments: list[str]
    #: Equal for statements that differ only in `literals`.
    skeleton: str
    literals: list[str]


@dataclass
class Row(Generic[Key]):
    """One statement of the merged body, and the literals of each body that has it."""

    statement: Statement
    literals: dict[Key, list[str]]


def is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return isinstance(node.operand, ast.Constant)
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name) and node.value.id == "flags"
    if isinstance(node, ast.BinOp):
        return "flags." in ast.unparse(node) and is_literal(node.left) and is_literal(node.right)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).startswith(("initializers.", "regularizers.")) and "flags." not in ast.unparse(
            node
        )
    if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Load):
        return all(isinstance(item, ast.Constant) and type(item.value) is int for item in node.elts)
    return (isinstance(node, ast.Constant) and node.value is not ...) or (
        isinstance(node, ast.Name) and node.id in MODES.values()
    )


def _first_parameters(function: str) -> tuple[str, ...]:
    """The names of the arguments that a layer is given by position."""
    if function.startswith(("layers.Conv", "layers.SeparableConv")):
        return "filters", "kernel_size"
    return ("units",) if function == "layers.Dense" or function.endswith("Cell") else ()


def replace_literals(tree: ast.stmt, replacement: Callable[[str, str], str]) -> ast.stmt:
    """A copy in which each literal is `replacement(source, keyword)`, where `keyword` is that of its argument."""

    class Replacer(ast.NodeTransformer):
        keyword = ""

        def visit(self, node: ast.AST) -> ast.AST:
            if is_literal(node):
                return ast.parse(replacement(ast.unparse(node), self.keyword), mode="eval").body
            before = self.keyword
            if isinstance(node, ast.keyword | ast.Call):
                self.keyword = getattr(node, "arg", "") or ""
            if isinstance(node, ast.Call) and (words := _first_parameters(ast.unparse(node.func))):
                given = zip(node.args, [*words, *[""] * len(node.args)], strict=False)
                node.args = [self.visit(ast.keyword(word, each)).value for each, word in given]  # type: ignore[attr-defined]
                node.keywords = [self.visit(each) for each in node.keywords]  # type: ignore[misc]
            else:
                self.generic_visit(node)
            self.keyword = before
            return node

    result: ast.stmt = Replacer().visit(copy.deepcopy(tree))  # type: ignore[assignment]
    return result


def statement(tree: ast.stmt, comments: list[str]) -> Statement:
    literals: list[str] = []
    skeleton = replace_literals(tree, lambda source, _: literals.append(source) or "0")  # type: ignore[func-returns-value]
    return Statement(tree, comments, ast.unparse(skeleton), literals)


def parse(lines: list[str]) -> list[Statement]:
    """The statements of a body, each with the comments above it."""
    text = "\n".join(f" {line}" for line in lines)
    trees = ast.parse(f"def body():\n{text}\n pass").body[0].body[:-1]  # type: ignore[attr-defined]
    ends = [1, *(tree.end_lineno for tree in trees)]
    return [statement(tree, lines[end - 1 : tree.lineno - 2]) for tree, end in zip(trees, ends, strict=False)]


def are_alike(first: list[Statement], second: list[Statement]) -> bool:
    one, other = ([each.skeleton for each in body] for body in (first, second))
    return difflib.SequenceMatcher(None, one, other, autojunk=False).ratio() >= _LEAST_SIMILARITY


def align(bodies: Mapping[Key, list[Statement]]) -> list[Row[Key]]:
    rows: list[Row[Key]] = []
    for key, body in bodies.items():
        known, fresh = [row.statement.skeleton for row in rows], [each.skeleton for each in body]
        merged = []
        for change, start, end, first, last in difflib.SequenceMatcher(
            None, known, fresh, autojunk=False
        ).get_opcodes():
            merged += rows[start:end]
            if change == "equal":
                for row, each in zip(rows[start:end], body[first:last], strict=True):
                    row.literals[key] = each.literals
                    row.statement.comments += [line for line in each.comments if line not in row.statement.comments]
            else:
                merged += [Row(each, {key: each.literals}) for each in body[first:last]]
        rows = merged
    return rows


def write(rows: list[Row[Key]], keys: list[Key], resolve: Resolver[Key], condition: Resolver[Key]) -> list[str]:
    """The merged body. `condition` gives the test for some statements, from "True" or "False" for each body."""
    lines: list[str] = []
    previous: set[Key] = set(keys)
    for having, group in itertools.groupby(rows, lambda row: set(row.literals)):
        same = list(group)
        body = [line for row in same for line in _write_row(row, resolve)]
        if len(having) == len(keys):
            lines += body
        elif previous == set(keys) - having:
            lines += ["else:", *(f"    {line}" for line in body)]
            having = set(keys)
        else:
            test = condition(_subject(same[0].statement.tree), {key: repr(key in having) for key in keys})
            lines += [f"if {test}:", *(f"    {line}" for line in body)]
        previous = having
    return lines


def _write_row(row: Row[Key], resolve: Resolver[Key]) -> list[str]:
    columns = iter(zip(*row.literals.values(), strict=True))

    def resolved(_: str, keyword: str) -> str:
        return resolve(keyword, dict(zip(row.literals, next(columns), strict=True)))

    return [*row.statement.comments, *ast.unparse(replace_literals(row.statement.tree, resolved)).split("\n")]


def _subject(tree: ast.stmt) -> str:
    """A word for what a statement does: the layer or the function that it uses."""
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = [node.attr for node in attributes if isinstance(node.value, ast.Name) and node.value.id == "self"]
    names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return next(iter([*own, *(node.attr for node in attributes), *names]), "more")
