"""Old `_pb2.py` files build descriptors by hand, which protobuf 4 refuses. Each also holds its own serialised form."""

from __future__ import annotations

import ast

_BUILD = """
from google.protobuf import descriptor_pool as _pool
from google.protobuf.internal import builder as _builder
DESCRIPTOR = _pool.Default().AddSerializedFile({serialized!r})
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def modernise(tree: ast.Module) -> ast.Module:
    """Keep the file's imports, and build the rest as today's protoc would. Any other file is returned as it is."""
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb":
            literal = node.value.args[0] if isinstance(node.value, ast.Call) else node.value
            if isinstance(literal, ast.Constant) and isinstance(literal.value, str | bytes):
                serialized = literal.value.encode("latin-1") if isinstance(literal.value, str) else literal.value
                imports = [
                    statement
                    for statement in tree.body
                    if isinstance(statement, ast.Import | ast.ImportFrom) and "_pb2" in ast.unparse(statement)
                ]
                return ast.Module([*imports, *ast.parse(_BUILD.format(serialized=serialized)).body], [])
    return tree
