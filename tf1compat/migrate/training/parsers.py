"""Notes the script's argparse parsers. It starts before the script does, so it must not import TensorFlow."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from tf1compat._locations import is_user_file
from tf1compat.hooks import wrap

#: Each of the script's parsers, with what it returned.
parsed: list[tuple[argparse.ArgumentParser, argparse.Namespace]] = []


def watch() -> None:
    for name in ("parse_args", "parse_known_args"):
        wrap(argparse.ArgumentParser, name)(_note)


def _note(original: Any, parser: argparse.ArgumentParser, *args: Any, **kwargs: Any) -> Any:
    result = original(parser, *args, **kwargs)
    if is_user_file(sys._getframe(2).f_code.co_filename):
        parsed.append((parser, result[0] if isinstance(result, tuple) else result))
    return result
