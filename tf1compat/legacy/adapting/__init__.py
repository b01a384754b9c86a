"""Adapts old source in memory, keeping its line numbers."""

from __future__ import annotations

import ast
import contextlib
import functools
import io
import sys
import tokenize
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from tf1compat._locations import is_user_file
from tf1compat.legacy.adapting import dialects, generated_protos, program, rewrite
from tf1compat.legacy.adapting.dialects import Dialect, Reading
from tf1compat.legacy.settings import Program, settings


class Parsed(NamedTuple):
    tree: ast.Module
    reading: Reading
    original: str = ""
    converted: str | None = None
    """The `original` in Python 3's syntax, if it had to be converted."""


def compile_old(data: bytes, filename: str, *, is_main: bool = False) -> CodeType:
    """Compile a file of old code. A main script is first judged together with the modules that it imports."""
    with compiling():
        tree, reading, *_ = judge_program(data, filename) if is_main else parse(data, filename)
        dialects.remember(filename, reading)
        if filename.endswith("_pb2.py"):
            tree = generated_protos.modernise(tree)
        return compile(rewrite.adapt(tree, reading), filename, "exec", dont_inherit=True)


def judge_program(data: bytes, main: str) -> Parsed:
    """Parse a main script, and settle which Python and TensorFlow every file parsed afterwards is read for."""
    settings.program = Program()
    alone = parse(data, main)
    if alone.reading.dialect is Dialect.PYTHON2 and not alone.reading.guessed_from:
        settings.program_is_python2 = True
    settings.program = program.judge(main, alone.tree, alone.reading, lambda *file: parse(*file)[:2])
    return parse(data, main) if alone.reading.dialect is Dialect.EITHER else alone


def parse(source: bytes | str, filename: str, *, infer: bool = True) -> Parsed:
    """Parse Python 2 or 3, and say which it is. With `infer`, old names count as evidence, as well as syntax."""
    with compiling():
        try:
            tree = _tree(source, filename)
        except SyntaxError as error:
            return _parse_old_syntax(source, filename, error)
        reading = dialects.read(tree, source, infer=infer, is_users=is_user_file(filename))
        if reading.dialect is Dialect.PYTHON2:
            # Even here the syntax differs: `print(a, b)` prints a tuple.
            with contextlib.suppress(SyntaxError):
                return _parse_old_syntax(source, filename, SyntaxError())._replace(reading=reading)
        return Parsed(tree, reading)


def decode(data: bytes) -> str:
    # The compiler allows any bytes on the lines that declare the encoding; `tokenize` wants UTF-8.
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data.decode(errors="replace").encode()).readline)
    return io.TextIOWrapper(io.BytesIO(data), encoding).read()


def _tree(source: bytes | str, filename: str) -> ast.Module:
    # Not `ast.parse`, whose frame would show in the traceback of a syntax error.
    return compile(source, filename, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)  # type: ignore[return-value]


def _parse_old_syntax(source: bytes | str, filename: str, refusal: SyntaxError) -> Parsed:
    try:
        text = source if isinstance(source, str) else decode(source)
    except (SyntaxError, UnicodeError):
        raise refusal from None
    try:
        converted, needs_python2 = _converted(text)
        tree = _tree(converted, filename)
    except SyntaxError as error:
        # Whichever grammar got further is the one that the author meant.
        if (error.lineno or 0) > (refusal.lineno or 0) > 0:
            error.filename = filename
            raise error from None
        raise refusal from None
    reading = dialects.read(tree, source, old_syntax=needs_python2, is_users=is_user_file(filename))
    return Parsed(tree, reading, text, converted)


@functools.lru_cache(maxsize=256)
def _converted(text: str) -> tuple[str, bool]:
    """Remembered, since it is slow, and a module is parsed once to judge the program and again to be imported."""
    from tf1compat.source import old_syntax

    return old_syntax.convert(text)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Allow for long chains of operators, and keep quiet about habits that were fine when the code was written."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 10_000))
    try:
        with warnings.catch_warnings():
            if not settings.verbose:
                warnings.filterwarnings("ignore", category=SyntaxWarning)
                warnings.filterwarnings("ignore", "invalid", DeprecationWarning)
            yield
    finally:
        sys.setrecursionlimit(limit)
