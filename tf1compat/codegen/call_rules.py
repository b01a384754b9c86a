"""Writes a recorded call back as source: the same function, under its TensorFlow 2 name and parameters."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.flag_marks import numbers_in
from tf1compat.codegen.recorder import Body, Call
from tf1compat.codegen.site import NotOnBatches, Writer
from tf1compat.graph import ops

_FEATURES = (tf.io.FixedLenFeature, tf.io.VarLenFeature, tf.io.FixedLenSequenceFeature, tf.io.SparseFeature)
_PLAIN = (type(None), bool, int, float, str, bytes, np.generic, np.ndarray, tf.DType, tf.TensorShape, enum.Enum)
_VALUES = (tf.Tensor, tf.SparseTensor, tf.Variable, tf.compat.v1.Dimension)
#: These change no value.
_IGNORED = {"name", "strict", "parallel_iterations", "back_prop", "swap_memory", "infer_shape", "return_same_structure"}
_IGNORED |= {"summarize", "seed2"}
#: Optional, yet conventionally given without their names.
_POSITIONAL = {"true_fn", "false_fn", "context_features", "sequence_features"}
_BRANCH_NAMES = {"true_fn": "if_true", "false_fn": "if_false", "cond": "goes_on", "body": "step", "fn": "each"}


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Everything in a nest, each with the subscripts that reach it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}[{key!r}]")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    else:
        yield path, value


def results(call: Call) -> list[tuple[str, Any]]:
    """A call's results and their subscripts. Those of control flow are flat, as the written branches return them."""
    if not call.bodies:
        return list(leaves(call.result))
    flat = tf.nest.flatten(call.result)
    return [(f"[{index}]" * (len(flat) > 1 or call.composite.name == "while_loop"), v) for index, v in enumerate(flat)]


def arguments_of(call: Call, members: list[tf.Operation], graph_seed: int | None) -> dict[str, Any] | None:
    """The arguments for today's function, or None if it cannot be made to do the same."""
    composite, new = call.composite, call.composite.signature.parameters
    given = {}
    for name, value in call.arguments.items():
        old = composite.old_signature.parameters[name]
        if name in _IGNORED or _is_default(value, old) or (old.kind is old.VAR_KEYWORD and not value):
            continue
        given[composite.parameter(name)] = value
    if "seed" in new and new["seed"].default is not inspect.Parameter.empty:
        seeds = {ops.seeds_of(op) for op in members if ops.is_random(op)}
        given.pop("seed", None)
        if len(seeds) > 1 or any(pair and (pair[0] != graph_seed or pair[1] == new["seed"].default) for pair in seeds):
            return None
        if pair := next(iter(seeds), None):
            given["seed"] = pair[1]
    if call.bodies:
        given = _flat_control_flow(call, given)
        parts = [leaf for body in call.bodies for _, leaf in leaves([body.parameters, body.result])]
        if any(body.runs != 1 for body in call.bodies) or not all(isinstance(p, _PLAIN + _VALUES) for p in parts):
            return None
    writable = all(isinstance(leaf, (*_PLAIN, *_VALUES, Body, type, np.dtype)) for _, leaf in leaves(given))
    return given if writable and set(given) <= set(new) else None


def _is_default(value: Any, parameter: inspect.Parameter) -> bool:
    return type(value) is type(parameter.default) and isinstance(value, _PLAIN) and bool(value == parameter.default)


def _flat_control_flow(call: Call, given: dict[str, Any]) -> dict[str, Any]:
    if isinstance(pairs := given.get("pred_fn_pairs"), dict):
        # TensorFlow 1 tried the tests of a plain dict in the order of their names.
        keys = sorted(pairs, key=lambda test: test.name) if type(pairs) is dict else list(pairs)
        given["pred_fn_pairs"] = [(test, pairs[test]) for test in keys]
    for name in {"loop_vars", "shape_invariants"}.intersection(given):
        given[name] = tuple(tf.nest.flatten(given[name]))
    if call.composite.name == "map_fn":
        given.pop("dtype", None)
        for name, flat in (
            ("elems", tf.nest.flatten(given["elems"])),
            ("fn_output_signature", [value.dtype for value in tf.nest.flatten(call.result)]),
        ):
            given[name] = flat[0] if len(flat) == 1 else tuple(flat)
    return given


def write(decoder: Writer, call: Call, given: dict[str, Any], batched: bool) -> str:
    name = call.composite.batch_name if batched else call.composite.name
    varying = [leaf for _, leaf in leaves(given) if isinstance(leaf, tf.Tensor) and decoder.is_batched(leaf)]
    if not name or (batched and (len(varying) != 1 or varying[0] is not next(iter(given.values())))):
        raise NotOnBatches
    named: dict[str, str] = {}
    positional, in_order = [], True
    for parameter in call.composite.signature.parameters.values():
        required = parameter.default is inspect.Parameter.empty or parameter.name in _POSITIONAL
        in_order = in_order and required and parameter.name in given
        if parameter.name not in given:
            continue
        value = given[parameter.name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += [_value(decoder, call, item, parameter.name) for item in value]
        elif parameter.kind is parameter.VAR_KEYWORD:
            named |= {key: _value(decoder, call, item, key) for key, item in value.items() if key != "name"}
        elif in_order:
            positional.append(_hoisted(decoder, call, value, parameter.name))
        else:
            named[parameter.name] = _hoisted(decoder, call, value, parameter.name)
    return literals.call(f"tf.{name}", *positional, **named)


def _hoisted(decoder: Writer, call: Call, value: Any, parameter: str) -> str:
    """A schema goes to the top of the module, where a reader looks for it."""
    text = _value(decoder, call, value, parameter)
    is_schema = parameter.endswith("features") or (parameter == "record_defaults" and len(text) > 30)
    return decoder.module.constant(parameter, text) if is_schema and value and "\0" not in text else text


def _value(decoder: Writer, call: Call, value: Any, parameter: str) -> str:
    def again(item: Any) -> str:
        return _value(decoder, call, item, parameter)

    if isinstance(value, Body):
        return decoder.callback(value, call, _BRANCH_NAMES.get(parameter, "branch"))
    if isinstance(value, tf.Variable):
        value = value.op.outputs[0]
    if isinstance(value, tf.SparseTensor):
        return decoder.value(value)
    if isinstance(value, tf.Tensor):
        # These parameters take nests, and would take a list of numbers for many tensors.
        is_nested = parameter in ("loop_vars", "elems") and value.shape.rank != 0
        return decoder.tensor(value) if is_nested else decoder.argument(value)
    if isinstance(value, _FEATURES):
        fields = {name: item for name, item in value._asdict().items() if item is not None and item is not False}
        optional = {name: again(fields.pop(name)) for name in ("allow_missing", "default_value") if name in fields}
        shape = [_feature_shape(decoder, fields.pop("shape"))] if "shape" in fields else []
        return literals.call(f"tf.io.{type(value).__name__}", *shape, *map(again, fields.values()), **optional)
    if isinstance(value, dict):
        return literals.mapping(list(value), list(map(again, value.values())))
    if isinstance(value, tuple):
        return f"({''.join(f'{again(item)},' for item in value)})"
    if isinstance(value, list):
        return _list(decoder, value, list(map(again, value)), parameter)
    return _plain(decoder, value, parameter)


def _feature_shape(decoder: Writer, shape: Any) -> str:
    if not list(numbers_in(shape)):
        return literals.shape(shape)
    return f"[{', '.join(map(decoder.module.flags.number, tf.nest.flatten(shape)))}]"


def _list(decoder: Writer, value: list[Any], items: list[str], parameter: str) -> str:
    if len(items) > 4 and len(set(items)) == 1:
        return f"[{items[0]}] * {len(items)}"
    kinds = {type(leaf) for _, leaf in leaves(value)}
    if kinds in ({int}, {float}) and parameter != "record_defaults" and len(", ".join(items)) > 600:
        return decoder.module.stored(parameter, np.array(value)) + ".tolist()"
    return f"[{', '.join(items)}]"


def _plain(decoder: Writer, value: Any, parameter: str) -> str:
    if isinstance(value, tf.DType | type | np.dtype):
        return literals.dtype(value)
    if isinstance(value, tf.TensorShape):
        return f"tf.TensorShape({literals.shape(value)})"
    if isinstance(value, tf.compat.v1.Dimension | enum.Enum):
        return literals.array(value.value)
    if isinstance(value, np.number):
        decoder.module.imports.add("import numpy as np")
        return f"np.{value.dtype.name}({literals.array(value)})"
    if isinstance(value, np.ndarray) and value.dtype.kind not in "OSU":
        if not literals.is_small(value):
            return decoder.module.stored(parameter, value)
        decoder.module.imports.add("import numpy as np")
        return f"np.array({literals.array(value)}, {value.dtype.name!r})"
    return decoder.module.flags.number(value)
