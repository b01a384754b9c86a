"""AutoGraph reads a function's source again from its file, so it has to be handed the adapted form."""

from __future__ import annotations

import ast
import functools
from typing import Any

import gast
from tensorflow.python.autograph.core import config
from tensorflow.python.autograph.pyct import parser

from tf1compat.legacy.adapting import dialects, rewrite
from tf1compat.legacy.adapting.nodes import RUNTIME


def hook_parsing() -> None:
    parse_entity = parser.parse_entity

    @functools.wraps(parse_entity)
    def parse_adapted(entity: Any, future_features: Any) -> tuple[Any, str]:
        node, source = parse_entity(entity, future_features)
        if RUNTIME not in getattr(entity, "__globals__", ()):
            return node, source
        plain = gast.gast_to_ast(node)
        tree = ast.Module([ast.Expr(plain) if isinstance(plain, ast.Lambda) else plain], [])
        reading = dialects.reading_of(entity.__code__.co_filename)
        rewrite.adapt(tree, reading, bound_elsewhere=entity.__globals__, arithmetic=True)
        return gast.ast_to_gast(plain), source

    parser.parse_entity = parse_adapted
    config.CONVERSION_RULES = (config.DoNotConvert("tf1compat.legacy"), *config.CONVERSION_RULES)
