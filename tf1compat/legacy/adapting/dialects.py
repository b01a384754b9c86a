"""Whether a file is Python 2, Python 3, or could be either."""

from __future__ import annotations

import ast
import dataclasses
import enum
import re

from tf1compat.legacy.adapting import quotients
from tf1compat.legacy.settings import Program, settings
from tf1compat.legacy.tables.rows import words
from tf1compat.source.scopes import bound_names

_SHEBANG = re.compile(r"#!.*python([23])")
_PYTHON3_NODES = (
    *(ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.NamedExpr, ast.YieldFrom, ast.MatMult, ast.Match),
    *(ast.AsyncFunctionDef, ast.Await),
)
_PYTHON3_MODULES = words("pathlib queue configparser urllib.request urllib.parse _pickle dataclasses asyncio")
_BRIDGES = words("six past builtins future version_info")
_TELLING_NAMES = words("xrange unicode basestring raw_input unichr")
_TELLING_METHODS = words("has_key iterkeys itervalues")
_PROBED_ERRORS = words("NameError ImportError ModuleNotFoundError AttributeError")


class Dialect(enum.Enum):
    PYTHON2 = "Python 2"
    PYTHON3 = "Python 3"
    EITHER = "Python 2 or 3"
    """Keeps Python 3's meaning, and is given the names that only Python 2 had."""


@dataclasses.dataclass(frozen=True)
class Reading:
    dialect: Dialect
    futures: frozenset[str] = frozenset()
    probing_lines: frozenset[int] = frozenset()
    """Lines in a `try` that is ready for a name to be missing."""
    guessed_from: str | None = None
    """The old name that is the only evidence for Python 2, if it comes to that."""
    doubted_for: str | None = None
    """For a file that keeps Python 3's meaning, what the program uses that only Python 2 had."""
    is_undecided: bool = False
    """Nothing in the whole program says which Python it was for."""

    @property
    def absolute_import(self) -> bool:
        return "absolute_import" in self.futures

    def may_use_python2_at(self, line: int) -> bool:
        return self.dialect is Dialect.PYTHON2 or (self.dialect is Dialect.EITHER and line not in self.probing_lines)


UNREAD = Reading(Dialect.EITHER)
_readings: dict[str, Reading] = {}


def remember(filename: str, reading: Reading) -> None:
    _readings[filename] = reading


def reading_of(filename: str) -> Reading:
    return _readings.get(filename, UNREAD)


def read(
    tree: ast.Module, source: bytes | str, *, old_syntax: bool = False, infer: bool = True, is_users: bool = True
) -> Reading:
    """Weigh the evidence, strongest first: syntax, the user's choice, the main script, the `#!` line, names.

    What the rest of the program shows counts only for the user's own files, and not for an installed library's.
    """
    nodes = list(ast.walk(tree))
    futures = frozenset(
        alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.module == "__future__"
        for alias in node.names
    )
    probing = frozenset(line for node in nodes if isinstance(node, ast.Try) and is_probe(node) for line in _lines(node))
    first_line = source[:200] if isinstance(source, str) else source[:200].decode("latin-1")
    shebang = _SHEBANG.match(first_line)
    stated = settings.python or (2 if settings.program_is_python2 and is_users else shebang and int(shebang[1]))
    prints_are_calls = "print_function" in futures
    if old_syntax or (not prints_are_calls and any(map(_is_print_statement, nodes))):
        dialect = Dialect.PYTHON2
    elif any(_is_python3_only(node, prints_are_calls) for node in nodes):
        dialect = Dialect.PYTHON3
    elif stated:
        dialect = Dialect.PYTHON2 if stated == 2 else Dialect.EITHER
    else:
        reading = Reading(Dialect.EITHER, futures, probing)
        return (
            _guess(tree, nodes, reading, settings.program if is_users else Program(is_python3=True))
            if infer
            else reading
        )
    return Reading(dialect, futures, probing)


def _guess(tree: ast.Module, nodes: list[ast.AST], reading: Reading, program: Program) -> Reading:
    """Decide a file that parses as both by what it uses, or else by what the rest of the program does."""
    sign = None if "division" in reading.futures else _sign_in_division(tree, nodes, reading, program)
    if not sign and not shows_python3(tree, reading) and not any(map(_shows_porting, nodes)):
        sign = _telling_name(tree, nodes, reading.probing_lines) or (
            None if program.is_python3 else program.python2_sign
        )
    if sign:
        return dataclasses.replace(reading, dialect=Dialect.PYTHON2, guessed_from=sign)
    # Most of TensorFlow 0.x's users had Python 2. That is too little to act on, and enough to mention.
    is_of_its_time = program.tensorflow.is_0 and not program.is_python3
    doubt = program.python2_sign or ("TensorFlow 0.x" if is_of_its_time else None)
    return dataclasses.replace(reading, doubted_for=doubt, is_undecided=not program.is_python3)


def _sign_in_division(tree: ast.Module, nodes: list[ast.AST], reading: Reading, program: Program) -> str | None:
    """A quotient that must be an integer shows that any porting was never finished, here or in another file."""
    sign = next(filter(None, map(quotients.as_a_bound, nodes)), None)
    if sign or program.is_python3 or shows_python3(tree, reading):
        return sign
    is_proved = (program.python2_sign or "").endswith(quotients.AS_AN_INTEGER)
    return quotients.as_a_size(tree) or (program.python2_sign if is_proved else None)


def shows_python3(tree: ast.Module, reading: Reading) -> bool:
    """Whether a file is Python 3, or would have printed tuples or failed to import on Python 2."""
    if reading.dialect is not Dialect.EITHER:
        return reading.dialect is Dialect.PYTHON3
    prints = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _is_print(node.func))
    if "print_function" not in reading.futures and any(len(call.args) != 1 for call in prints):
        return True
    return any(_PYTHON3_MODULES.intersection(imported_modules(statement)) for statement in tree.body)


def imported_modules(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module and not node.level else []


def is_probe(attempt: ast.Try) -> bool:
    """Whether a `try` is ready for a name to be missing. A catch-all around a whole training loop is not."""
    for handler in attempt.handlers:
        caught = {node.id for node in ast.walk(handler.type or ast.Pass()) if isinstance(node, ast.Name)}
        if caught & _PROBED_ERRORS or (caught <= {"Exception"} and len(_lines(attempt)) <= 4):
            return True
    return False


def _lines(attempt: ast.Try) -> range:
    return range(attempt.lineno, (attempt.body[-1].end_lineno or 0) + 1)


def _is_print(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "print"


def _is_print_statement(node: ast.AST) -> bool:
    """`print >>f, x` and `print("%d") % n` parse as Python 3, but can only fail there."""
    if not isinstance(node, ast.Expr):
        return False
    first = node.value.elts[0] if isinstance(node.value, ast.Tuple) and node.value.elts else node.value
    if isinstance(first, ast.Call) and isinstance(first.func, ast.Attribute):
        first = first.func
    if isinstance(first, ast.BinOp):
        operand = first.left
    elif isinstance(first, ast.Attribute | ast.Subscript):
        operand = first.value
    else:
        return False
    return _is_print(operand.func) if isinstance(operand, ast.Call) else _is_print(operand)


def _is_python3_only(node: ast.AST, prints_are_calls: bool) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="print")) if not prints_are_calls:
            return bool(node.keywords) or any(isinstance(argument, ast.Starred) for argument in node.args)
        case ast.Call(func=ast.Name(id="super"), args=[]):
            return True
        case ast.Call(func=ast.Name(id="open")):
            return any(keyword.arg == "newline" for keyword in node.keywords)
        case ast.arguments():
            return bool(node.kwonlyargs or node.posonlyargs)
        case ast.arg(annotation=part) | ast.FunctionDef(returns=part) | ast.Raise(cause=part):
            return part is not None
        case ast.ClassDef():
            return bool(node.keywords)
        case ast.List() | ast.Tuple() | ast.Set():
            return any(isinstance(element, ast.Starred) for element in node.elts)
        case ast.Dict():
            return None in node.keys
    return isinstance(node, _PYTHON3_NODES)


def _shows_porting(node: ast.AST) -> bool:
    spelled = {getattr(node, "id", None), getattr(node, "attr", None)}
    spelled.update(module.partition(".")[0] for module in imported_modules(node))
    return bool(spelled & _BRIDGES or _PYTHON3_MODULES.intersection(imported_modules(node)))


def _telling_name(tree: ast.Module, nodes: list[ast.AST], probing: frozenset[int]) -> str | None:
    """A name that Python 3 would fail on."""
    bound = bound_names(tree)
    for statement in tree.body:
        for module in imported_modules(statement):
            if module in ("cPickle", "cStringIO", "StringIO", "urllib2", "Queue", "ConfigParser"):
                return module
    for node in nodes:
        if getattr(node, "lineno", None) in probing:
            continue
        if isinstance(node, ast.Name) and node.id in _TELLING_NAMES - bound and "*" not in bound:
            return node.id
        if isinstance(node, ast.Attribute) and node.attr in _TELLING_METHODS - bound:
            return node.attr
    return None
