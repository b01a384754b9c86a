"""Gives each statement of a written program a comment that names the script's lines behind it, for `explain`.

Such comments would change how the model is written: repeated lines with different origins don't become a loop. So it
is written a second time with them, and they are moved over to the real text.
"""

from __future__ import annotations

import ast
import difflib
import linecache
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tf1compat._locations import Location
from tf1compat.codegen.origins import Origins
from tf1compat.codegen.training import assembly
from tf1compat.migrate.training.program import Program
from tf1compat.training.description import Optimizer, Training


@dataclass
class _Statement:
    tree: ast.stmt
    places: set[Location]

    @property
    def core(self) -> ast.AST:
        """What it computes, whether that is assigned or returned. For a block, what its header does."""
        parts = (getattr(self.tree, part, None) for part in ("value", "iter", "test"))
        return next(filter(None, parts), None) or ast.Constant(type(self.tree).__name__)

    @property
    def text(self) -> str:
        return ast.unparse(self.core)

    @property
    def calls(self) -> set[str]:
        """What it calls, such that `self.conv2` is the same as a loop's `conv`."""
        called = (ast.unparse(node.func) for node in ast.walk(self.core) if isinstance(node, ast.Call))
        return {re.sub(r"^self\.|[\d_]+$", "", name) for name in called}


#: The statements of each function and method, by its dotted name.
_Functions = dict[str, list[_Statement]]


def marked(program: Program, training: Training) -> tuple[dict[str, str], Origins]:
    """The source of the model, the trainer and the loop, by file name, and what reads their comments."""
    origins = Origins()
    drafts = assembly.write(program.methods, program.variables, training.start, origins).modules
    known = {name: _read(module.definitions(), origins) for name, module in drafts.items()}
    sources = {}
    for name, draft in (known | {"train.py": _carried(program)}).items():
        if name in program.files:
            source = program.files[name].decode()
            functions = _read(source, origins)
            for function in functions.keys() & draft.keys():
                _move_places(draft[function], functions[function])
            _place_constructors(functions, training.optimizers)
            _place_training_calls(functions.get("train", []), program, training)
            sources[name] = _with_comments(source, functions, origins)
    return sources, origins


def _statements(block: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """In the order of their lines. The carrier holds its comments as statements, which are left out."""
    for node in block:
        if isinstance(node, ast.stmt) and not (isinstance(node, ast.Expr) and ast.unparse(node).startswith("#")):
            yield node
        if not isinstance(node, ast.expr):
            yield from _statements(ast.iter_child_nodes(node))


def _definitions(block: Iterable[ast.stmt], prefix: str = "") -> Iterator[tuple[str, list[ast.stmt]]]:
    for node in block:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node.body
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{node.name}.")


def _read(source: str, origins: Origins) -> _Functions:
    lines = source.split("\n")

    def named_above(line: int) -> Iterator[Location]:
        while lines[(line := line - 1) - 1].lstrip().startswith("#"):
            yield from origins.named_by(lines[line - 1]) or ()

    return {
        name: [_Statement(each, set(named_above(each.lineno))) for each in _statements(body)]
        for name, body in _definitions(ast.parse(source).body)
    }


def _carried(program: Program) -> _Functions:
    carried = program.loop.carried
    functions: _Functions = {}
    for name, body in [*_definitions(carried.outside), ("train", [*carried.before, *program.loop.body])]:
        functions[name] = [_Statement(each, set()) for each in _statements(body)]
        for each in functions[name]:
            if place := carried.origins.get(each.tree) or carried.origins.get(each.core):
                each.places.add(place)
    return functions


def _move_places(draft: list[_Statement], real: list[_Statement]) -> None:
    before, after = ([each.text for each in side] for side in (draft, real))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for change, start, end, first, last in matcher.get_opcodes():
        for offset, statement in enumerate(real[first:last]):
            if change == "equal":
                statement.places |= draft[start + offset].places
                continue
            for other in draft[start:end]:
                if statement.calls and other.calls and statement.calls.issuperset(other.calls):
                    statement.places |= other.places


def _place_constructors(functions: _Functions, optimizers: Iterable[Optimizer]) -> None:
    """An optimizer, a schedule or an average made no op until it was used, so it takes the lines of its uses."""
    uses = [each for name, statements in functions.items() if name != "Trainer.__init__" for each in statements]
    for statement in functions.get("Trainer.__init__", []):
        if isinstance(statement.tree, ast.Assign) and statement.calls and not statement.places:
            attribute = ast.unparse(statement.tree.targets[0])
            for use in uses:
                if use.text.startswith(f"{attribute}.apply("):
                    made = {_where_made(each) for each in optimizers if each.location in use.places}
                    statement.places |= set(filter(None, made)) or use.places
                elif re.search(rf"{re.escape(attribute)}(\.update)?\(", use.text):
                    statement.places |= use.places


def _where_made(optimizer: Optimizer) -> Location | None:
    """The last line that names its class, up to where it was applied."""
    if not optimizer.location:
        return None
    file, line = optimizer.location
    lines = range(line, 0, -1)
    call = f"{type(optimizer.source).__name__}("
    return next((Location(file, number) for number in lines if call in linecache.getline(file, number)), None)


def _place_training_calls(loop: list[_Statement], program: Program, training: Training) -> None:
    """Where a library ran the loop, the step stands for the line that started it."""
    names = {f"{run.method.name}(" for run in program.runs if run.trains}
    for statement in loop:
        if not statement.places and training.location and any(name in statement.text for name in names):
            statement.places.add(training.location)


def _with_comments(source: str, functions: _Functions, origins: Origins) -> str:
    lines = source.split("\n")
    trees = {each.tree.lineno: each for statements in functions.values() for each in statements}
    for number in sorted(trees, reverse=True):
        indent = " " * trees[number].tree.col_offset
        lines[number - 1 : number - 1] = [indent + comment for comment in origins.naming(trees[number].places)]
    return "\n".join(lines)
