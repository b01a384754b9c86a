"""Any op at all, by its public name where it has one, and otherwise through `tf.raw_ops`."""

from __future__ import annotations

import inspect
import itertools
import operator
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.site import Site
from tf1compat.graph import ops

_NAMESPACES = ["math", "image", "io", "strings", "nn", "linalg", "bitwise", "signal"]
_REMARKS = {
    "Resize": "tf.image.resize samples at other positions than TensorFlow 1 did, and gives other pixels. "
    "The raw op keeps the old ones.",
    "StringSplit": "tf.strings.split takes the whole delimiter as one, and keeps empty pieces. The raw op splits at "
    "each of its characters.",
    "Select": "tf.where would match the conditions with the last axis. The raw op matches them with the first.",
}


def write(site: Site) -> tuple[str, str]:
    """The source of a call that makes this op, and a comment on it if it needs one."""
    op = site.op
    raw = getattr(tf.raw_ops, op.type, None)
    definition = op.op_def
    if raw is None or any(attribute.type.endswith(("func", "func)")) for attribute in definition.attr):
        raise ops.declined(
            op,
            f"the decoder uses {op.type}, which cannot be written as source",
            "If it comes from tf.function, Defun or TensorFlow 2 control flow, call the plain Python function instead.",
        )
    function = inspect.unwrap(raw)
    parameters = list(inspect.signature(function).parameters.values())
    arguments, position = {}, 0
    for argument, parameter in zip(definition.input_arg, parameters, strict=False):
        count = _count(op, argument)
        texts = [site[index] for index in range(position, position + (1 if count is None else count))]
        arguments[parameter.name] = texts[0] if count is None else f"[{', '.join(texts)}]"
        position += len(texts)
    for parameter in parameters[len(definition.input_arg) :]:
        name = parameter.name.removesuffix("_")
        if name in op.node_def.attr and not _is_default(op.get_attr(name), parameter.default):
            arguments[parameter.name] = _attribute(op.get_attr(name))
    public = _public_name(function)
    if public and not ops.is_random(op):
        inputs = [arguments.pop(parameter.name) for parameter in parameters[: len(definition.input_arg)]]
        return literals.call(public, *inputs, **arguments), ""
    remark = next((text for prefix, text in _REMARKS.items() if op.type.startswith(prefix)), None)
    return literals.call(f"tf.raw_ops.{op.type}", **arguments), remark or ""


def output_paths(op: tf.Operation) -> list[str]:
    """For each output, the subscripts that pick it from the function's result."""
    groups = [_count(op, argument) for argument in op.op_def.output_arg]
    paths = (
        [f"{outer}[{index}]" for index in range(count)] if count is not None else [outer]
        for number, count in enumerate(groups)
        for outer in [f"[{number}]" if len(groups) > 1 else ""]
    )
    return list(itertools.chain.from_iterable(paths))


def _count(op: tf.Operation, argument: Any) -> int | None:
    """How many tensors a list argument has; None for a single one."""
    if argument.number_attr:
        return int(op.get_attr(argument.number_attr))
    return len(op.get_attr(argument.type_list_attr)) if argument.type_list_attr else None


def _is_default(value: object, default: object) -> bool:
    if default is inspect.Parameter.empty:
        return False
    return bool((value.decode(errors="replace") if isinstance(value, bytes) else value) == default)


def _attribute(value: object) -> str:
    """The source of an op's attribute."""
    if isinstance(value, list):
        return f"[{', '.join(map(_attribute, value))}]"
    if isinstance(value, tf.DType):
        return literals.dtype(value)
    if type(value).__name__ == "TensorShapeProto":
        return literals.shape(value)
    return literals.array(tf.float32.as_numpy_dtype(value) if isinstance(value, float) else value)


def _public_name(function: Callable[..., object]) -> str | None:
    """The name under which TensorFlow 2 exports a raw op's very function, such as `tf.math.erf`."""
    for dotted in (function.__name__, *(f"{space}.{function.__name__}" for space in _NAMESPACES)):
        try:
            found = inspect.unwrap(operator.attrgetter(dotted)(tf))
        except AttributeError:
            continue
        if getattr(found, "__code__", None) is function.__code__:
            return f"tf.{dotted}"
    return None
