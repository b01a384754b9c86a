"""Reading TensorFlow's runtime errors."""

from __future__ import annotations

import re

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.state import plain_message

#: Where a message quotes data that is not UTF-8, TensorFlow raises the second in place of the first.
RUNTIME_ERRORS = (tf.errors.OpError, UnicodeDecodeError)
_NODE = re.compile(r"\{\{node ([^}\s]+)\}\}|Node: '([^']+)'")


def _text(error: BaseException) -> str:
    if isinstance(error, UnicodeDecodeError):
        return error.object.decode(errors="backslashreplace")
    return str(getattr(error, "message", error))


def failing_op(error: BaseException, graph: tf.Graph) -> Op | None:
    """The op that raised an error.

    None where the message names no op, as when it is cut at a zero byte in the data that it quotes.
    """
    for match in _NODE.finditer(_text(error)):
        try:
            return graph.get_operation_by_name(match[1] or match[2])
        except (KeyError, ValueError):
            continue
    op = getattr(error, "op", None)
    return op if isinstance(op, tf.Operation) and op.graph is graph else None


def message_of(error: BaseException, op: Op) -> str:
    """The one line of an error that says what happened."""
    text = _text(error)
    if ops.kind(op) in ops.PYTHON:
        # The Python exception comes first, and its traceback follows.
        after_stack = re.split(r"Node: '[^']*'\n|\n\n(?=\w+(?:Error|Exception)\b)", text, maxsplit=1)[-1]
        return after_stack.strip().partition("\n")[0]
    return plain_message(tf.errors.UnknownError(None, None, text))[:500]
