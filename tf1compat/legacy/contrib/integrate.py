"""`contrib.integrate`: solvers of ordinary differential equations that gradients flow through."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, TensorLike

# Butcher tableaux: each stage's time, and its weights over the slopes before it. The last stage is the step's end.
_MIDPOINT = [(1 / 2, [1 / 2]), (1, [0, 1])]
_RK4 = [(1 / 2, [1 / 2]), (1 / 2, [0, 1 / 2]), (1, [0, 0, 1]), (1, [1 / 6, 1 / 3, 1 / 3, 1 / 6])]
_DORMAND_PRINCE = [
    (1 / 5, [1 / 5]),
    (3 / 10, [3 / 40, 9 / 40]),
    (4 / 5, [44 / 45, -56 / 15, 32 / 9]),
    (8 / 9, [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729]),
    (1, [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656]),
    (1, [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84]),
]
_ERROR_WEIGHTS = [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40]


def _mix(weights: list[float], slopes: list[tf.Tensor], step: tf.Tensor) -> tf.Tensor:
    terms = [weight * slope for weight, slope in zip(weights, slopes, strict=True) if weight]
    return tf.cast(step, slopes[0].dtype) * tf.add_n(terms)


def _step(tableau: Any, func: Function, y: tf.Tensor, time: tf.Tensor, step: tf.Tensor) -> tuple[tf.Tensor, list[Any]]:
    slopes = [tf.convert_to_tensor(func(y, time), y.dtype)]
    for fraction, weights in tableau:
        end = y + _mix(weights, slopes, step)
        slopes.append(tf.convert_to_tensor(func(end, time + fraction * step), y.dtype))
    return tf.ensure_shape(end, y.shape), slopes


def _times(t: TensorLike) -> tf.Tensor:
    t = tf.convert_to_tensor(t, dtype_hint=tf.float64)
    with tf.control_dependencies([tf.assert_less(t[:-1], t[1:], message="The times must increase.")]):
        return tf.identity(t)


def odeint_fixed(
    func: Function, y0: TensorLike, t: TensorLike, dt: TensorLike = None, method: str = "rk4", name: str | None = None
) -> tf.Tensor:
    if method not in ("rk4", "midpoint"):
        raise ValueError(f"method must be 'rk4' or 'midpoint', not {method!r}")
    with tf.name_scope(name, "odeint_fixed"):
        y0, t = tf.convert_to_tensor(y0), _times(t)
        spans = t[1:] - t[:-1]
        counts = tf.ones_like(spans) if dt is None else tf.ceil(spans / tf.cast(dt, t.dtype))

        def cross(y: tf.Tensor, interval: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> tf.Tensor:
            start, step, count = interval

            def advance(y: tf.Tensor, index: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                return _step(_RK4 if method == "rk4" else _MIDPOINT, func, y, start + index * step, step)[0], index + 1

            return tf.while_loop(lambda y, index: index < count, advance, (y, tf.zeros_like(count)))[0]

        return tf.concat([y0[None], tf.scan(cross, (t[:-1], spans / counts, counts), y0)], 0)


def odeint(
    func: Function,
    y0: TensorLike,
    t: TensorLike,
    rtol: float = 1e-6,
    atol: float = 1e-12,
    method: str | None = None,
    options: dict[str, float] | None = None,
    full_output: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Dormand and Prince's method, with steps that keep to the tolerances and end at each of the times."""
    if method not in (None, "dopri5"):
        raise ValueError(f"method must be 'dopri5', not {method!r}")
    if full_output:
        raise NotImplementedError("odeint's full_output is not restored. Use tfp.math.ode for a solver's diagnostics.")
    settings = {"first_step": 1.0, "safety": 0.9, "ifactor": 10.0, "dfactor": 0.2, "max_num_steps": 1000}
    settings |= options or {}
    with tf.name_scope(name, "odeint"):
        y0, t = tf.convert_to_tensor(y0), _times(t)

        def cross(before: tuple[tf.Tensor, tf.Tensor], interval: tuple[tf.Tensor, tf.Tensor]) -> Any:
            start, end = interval

            def attempt(y: tf.Tensor, hoped: tf.Tensor, time: tf.Tensor, count: tf.Tensor) -> Any:
                with tf.control_dependencies(
                    [tf.Assert(count < int(settings["max_num_steps"]), ["max_num_steps exceeded"])]
                ):
                    step = tf.minimum(hoped, end - time)
                new, slopes = _step(_DORMAND_PRINCE, func, y, time, step)
                ratios = abs(_mix(_ERROR_WEIGHTS, slopes, step)) / (atol + rtol * tf.maximum(abs(y), abs(new)))
                error = tf.stop_gradient(tf.cast(tf.sqrt(tf.reduce_mean(tf.square(ratios))), t.dtype))
                factor = tf.clip_by_value(settings["safety"] * error**-0.2, settings["dfactor"], settings["ifactor"])
                y, time = tf.cond(error <= 1, lambda: (new, time + step), lambda: (y, time))
                return y, tf.stop_gradient(step) * factor, time, count + 1

            return tf.while_loop(lambda y, hoped, time, count: time < end, attempt, (*before, start, 0))[:2]

        ys, _ = tf.scan(cross, (t[:-1], t[1:]), (y0, tf.constant(settings["first_step"], t.dtype)))
        return tf.concat([y0[None], ys], 0)
