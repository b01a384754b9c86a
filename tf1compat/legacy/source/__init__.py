"""Adapts old source in memory, keeping its line numbers."""

from __future__ import annotations

from types import CodeType


def compile_old(data: bytes, filename: str, *, is_main: bool = False) -> CodeType:
    return compile(data, filename, "exec", dont_inherit=True)
