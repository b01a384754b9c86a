"""Names a variable's initializer in Keras's words, from the ops that compute its first value."""

from __future__ import annotations

import math

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module
from tf1compat.codegen.training.scope import Scope, folded
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: What is left of a normal distribution's deviation once it is cut off at twice that.
_TRUNCATED_SHARE = 0.87962566103423978
_DEVIATIONS = {"RandomUniform": 1 / math.sqrt(12), "RandomStandardNormal": 1.0, "TruncatedNormal": _TRUNCATED_SHARE}
_DISTRIBUTIONS = {
    "RandomUniform": "uniform",
    "RandomStandardNormal": "untruncated_normal",
    "TruncatedNormal": "truncated_normal",
}
_FAMILIES = {(1.0, "fan_avg"): "glorot", (2.0, "fan_in"): "he", (1.0, "fan_in"): "lecun"}
#: A deviation with no more digits than this was typed, and not worked out from the variable's shape.
_TYPED_DIGITS = 3
_MOST_SPELLED_OUT = 8
#: Keras's initializers draw with these.
_STATELESS = {
    "StatelessRandomUniformV2": "RandomUniform",
    "StatelessRandomNormalV2": "RandomStandardNormal",
    "StatelessTruncatedNormalV2": "TruncatedNormal",
}


def source_of(variable: Op, scope: Scope, module: Module) -> str:
    """Source for an initializer that Keras accepts: a name in quotes, or an object."""
    first = ops.origin(scope.variables[variable].initial_value)
    shape = scope.shape(variable)
    makers = ops.ancestors([first.op])
    if any(op.type == "Qr" for op in makers) and variable.name in scope.start:
        gain = float(np.linalg.norm(scope.start[variable.name].reshape(-1, shape[-1]), 2))
        return "'orthogonal'" if math.isclose(gain, 1, rel_tol=1e-3) else call("initializers.Orthogonal", _short(gain))
    if draw := _as_scaled_draw(first):
        return _random(*draw, shape)
    value = folded(first)
    if any(map(ops.is_random, makers)):
        module.notes.append(
            f"{ops.location(variable)}: the random initializer of {variable.name} has no Keras form. "
            "Every run starts from the values that this one drew."
        )
    value = np.asarray(scope.start[variable.name] if value is None else value)
    if value.size and (value == value.flat[0]).all():
        single = value.flat[0]
        return {0: "'zeros'", 1: "'ones'"}.get(single) or call("initializers.Constant", literals.array(single))
    text = literals.array(value) if value.size <= _MOST_SPELLED_OUT else module.stored(variable.name, value)
    return call("initializers.Constant", text)


def _as_scaled_draw(tensor: tf.Tensor) -> tuple[str, float, float] | None:
    """For `draw * scale + offset`: the type of the random op, the scale and the offset."""
    op = ops.origin(tensor).op
    if (draw := _STATELESS.get(op.type, op.type)) in _DEVIATIONS:
        return draw, 1.0, 0.0
    if op.type not in ("Mul", "Add", "AddV2", "Sub", "RealDiv"):
        return None
    for drawn in (0, 1) if op.type in ("Mul", "Add", "AddV2") else (0,):
        number, inner = folded(op.inputs[1 - drawn]), _as_scaled_draw(op.inputs[drawn])
        if inner and number is not None and not np.ndim(number):
            kind, scale, offset = inner
            if op.type in ("Mul", "RealDiv"):
                factor = float(number) if op.type == "Mul" else 1 / float(number)
                return kind, scale * factor, offset * factor
            return kind, scale, offset + float(-number if op.type == "Sub" else number)
    return None


def _random(kind: str, scale: float, offset: float, shape: list[int]) -> str:
    is_uniform = kind == "RandomUniform"
    is_centred = math.isclose(offset, -scale / 2, rel_tol=1e-5) if is_uniform else offset == 0
    if is_centred and shape and (scaled := _by_fans(kind, scale, shape)):
        return scaled
    if is_uniform:
        return call("initializers.RandomUniform", _short(offset), _short(offset + scale))
    name = "TruncatedNormal" if kind == "TruncatedNormal" else "RandomNormal"
    return call(f"initializers.{name}", mean=_short(offset) if offset else None, stddev=_short(scale))


def _by_fans(kind: str, scale: float, shape: list[int]) -> str | None:
    """The initializer whose spread follows the variable's shape, if that is where `scale` came from."""
    # The default deviation, which would pass for He's wherever a fan is 2.
    if scale == 1 and kind != "RandomUniform":
        return None
    field = math.prod(shape[:-2])
    fan_in, fan_out = (shape[0], shape[0]) if len(shape) == 1 else (shape[-2] * field, shape[-1] * field)
    fans = {"fan_avg": (fan_in + fan_out) / 2, "fan_in": fan_in, "fan_out": fan_out}
    variance = (scale * _DEVIATIONS[kind]) ** 2
    for (factor, mode), family in _FAMILIES.items():
        # slim corrects for the truncation by a rounder number than Keras's, 0.3% away.
        if math.isclose(variance * fans[mode], factor, rel_tol=7e-3 if kind == "TruncatedNormal" else 1e-4):
            if kind == "RandomStandardNormal":
                return call("initializers.VarianceScaling", repr(factor), repr(mode), "'untruncated_normal'")
            return repr(f"{family}_{'uniform' if kind == 'RandomUniform' else 'normal'}")
    if math.isclose(scale, float(f"{scale:.{_TYPED_DIGITS}g}"), rel_tol=1e-6):
        return None
    for mode, fan in fans.items():
        factor = variance * fan
        if math.isclose(factor, float(f"{factor:.2g}"), rel_tol=1e-5):
            return call("initializers.VarianceScaling", _short(factor), repr(mode), repr(_DISTRIBUTIONS[kind]))
    return None


def _short(number: float) -> str:
    return repr(float(f"{number:.6g}"))
