"""`contrib.opt.ScipyOptimizerInterface`, which lets SciPy minimise a loss over a graph's variables."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function


class ExternalOptimizerInterface:
    """Offers the variables as one flat vector. A subclass has `_minimize`, which returns the best such vector."""

    _minimize: Function

    def __init__(
        self,
        loss: tf.Tensor,
        var_list: list[tf.Variable] | None = None,
        equalities: list[tf.Tensor] | None = None,
        inequalities: list[tf.Tensor] | None = None,
        var_to_bounds: dict[tf.Variable, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self._vars = tf.trainable_variables() if var_list is None else list(var_list)
        self.optimizer_kwargs = optimizer_kwargs
        self._shapes = [variable.shape.as_list() for variable in self._vars]
        self._loss = loss, self._gradient(loss)
        self._equalities = [(each, self._gradient(each)) for each in equalities or ()]
        self._inequalities = [(each, self._gradient(each)) for each in inequalities or ()]
        self._packed_bounds = None
        if var_to_bounds is not None:
            limits = [var_to_bounds.get(variable, (-np.inf, np.inf)) for variable in self._vars]
            lows, highs = (self._pack(side) for side in zip(*limits, strict=True))
            self._packed_bounds = list(zip(lows, highs, strict=True))

    def _gradient(self, tensor: tf.Tensor) -> tf.Tensor:
        gradients = tf.gradients(tensor, self._vars, unconnected_gradients="zero")
        return tf.concat([tf.reshape(gradient, [-1]) for gradient in gradients], 0)

    def _pack(self, values: Any) -> np.ndarray:
        return np.concatenate([np.broadcast_to(*pair).ravel() for pair in zip(values, self._shapes, strict=True)])

    def _unpack(self, vector: np.ndarray) -> dict[tf.Variable, np.ndarray]:
        pieces = np.split(vector, np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes])[:-1])
        return dict(zip(self._vars, map(np.reshape, pieces, self._shapes), strict=True))

    def minimize(
        self,
        session: tf.Session | None = None,
        feed_dict: dict[Any, Any] | None = None,
        fetches: list[Any] | None = None,
        step_callback: Function | None = None,
        loss_callback: Function | None = None,
        **run_kwargs: Any,
    ) -> None:
        live = session or tf.get_default_session()

        def load(vector: np.ndarray) -> None:
            values = self._unpack(vector)
            feed = {variable.initializer.inputs[1]: value for variable, value in values.items()}
            live.run([variable.initializer for variable in values], feed)

        def run(vector: np.ndarray, wanted: Any) -> Any:
            load(vector)
            return live.run(wanted, feed_dict, **run_kwargs)

        def loss_and_gradient(vector: np.ndarray) -> tuple[Any, np.ndarray]:
            results, fetched = run(vector, (self._loss, fetches or []))
            if loss_callback:
                loss_callback(*fetched)
            return results

        def functions(constraints: list[tuple[tf.Tensor, tf.Tensor]], part: int) -> list[Function]:
            return [functools.partial(run, wanted=pair[part]) for pair in constraints]

        best = self._minimize(
            initial_val=self._pack(live.run(self._vars)),
            loss_grad_func=loss_and_gradient,
            equality_funcs=functions(self._equalities, 0),
            equality_grad_funcs=functions(self._equalities, 1),
            inequality_funcs=functions(self._inequalities, 0),
            inequality_grad_funcs=functions(self._inequalities, 1),
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda vector: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        load(best)


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Function,
        equality_funcs: list[Function],
        equality_grad_funcs: list[Function],
        inequality_funcs: list[Function],
        inequality_grad_funcs: list[Function],
        packed_bounds: list[tuple[float, float]] | None,
        step_callback: Function,
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        import scipy.optimize

        def in_doubles(function: Function) -> Function:
            return lambda vector: tf.nest.map_structure(np.float64, function(vector))

        kinds = {"eq": (equality_funcs, equality_grad_funcs), "ineq": (inequality_funcs, inequality_grad_funcs)}
        constraints = [
            {"type": kind, "fun": in_doubles(value), "jac": in_doubles(gradient)}
            for kind, functions in kinds.items()
            for value, gradient in zip(*functions, strict=True)
        ]
        options = {"method": "L-BFGS-B", "bounds": packed_bounds, "constraints": constraints, **optimizer_kwargs}
        start = initial_val.astype(np.float64)
        result = scipy.optimize.minimize(in_doubles(loss_grad_func), start, jac=True, callback=step_callback, **options)
        tf.logging.info("Optimization ended with a loss of %s: %s", result.fun, result.message)
        return result.x
