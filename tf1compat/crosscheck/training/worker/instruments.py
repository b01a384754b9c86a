"""The patches through which a port's variables are seen, its random numbers pinned and its gradients scaled.

They are steered by variables and not by Python values, so that a step which `tf.function` has traced still obeys.
"""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function.polymorphic_function import UnliftedInitializerVariable
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops import (
    gen_candidate_sampling_ops,
    gen_random_ops,
    gen_stateless_random_ops_v2,
    resource_variable_ops,
)

from tf1compat.crosscheck.training import protocol
from tf1compat.crosscheck.training.protocol import NORMAL, POOL_SIZE, TRUNCATED_NORMAL, UNIFORM, Pinning, Step

_FLOAT_DRAWS = (
    (gen_random_ops, "random_uniform", UNIFORM),
    (gen_random_ops, "random_standard_normal", NORMAL),
    (gen_random_ops, "truncated_normal", TRUNCATED_NORMAL),
    (gen_stateless_random_ops_v2, "stateless_random_uniform_v2", UNIFORM),
    (gen_stateless_random_ops_v2, "stateless_random_normal_v2", NORMAL),
    (gen_stateless_random_ops_v2, "stateless_truncated_normal_v2", TRUNCATED_NORMAL),
)


def unwrapped(variable: Any) -> Any:
    """The tf.Variable inside a Keras variable."""
    return variable.value if isinstance(variable, keras.Variable) else variable


def _patch(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @tf.autograph.experimental.do_not_convert
    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, patched)


class Inspection:
    """What one eager step computed on its way."""

    def __init__(self) -> None:
        self.fingerprints: list[tuple[float, float, float]] = []
        self.op_types: set[str] = set()
        #: By the `id` of a variable.
        self.gradients: dict[int, list[np.ndarray]] = defaultdict(list)
        self.is_in_backward_pass = False

    def note_op(
        self, op_type: str, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None
    ) -> None:
        if graph is None and not self.is_in_backward_pass:
            self.op_types.add(op_type)
            self.fingerprints += [protocol.fingerprint(each.numpy()) for each in outputs if each.dtype.is_floating]


class Instruments:
    """Make one for the process, before the port is imported."""

    def __init__(self) -> None:
        self._pools = tf.Variable(protocol.pools(Pinning.SHARED, 0), trainable=False)
        self._is_pinned = tf.Variable(False, trainable=False)
        self._draws = tf.Variable(0, trainable=False, dtype=tf.int64)
        self._scale = tf.Variable(1.0, trainable=False)
        self._marks = tf.Variable(tf.zeros(64), trainable=False)
        self._is_stepping = False
        self._unseeded: np.random.Generator | None = None
        self._random = np.random.default_rng(0)
        self._inspection: Inspection | None = None
        #: Every variable made since this list was last emptied.
        self.created: list[tf.Variable] = []
        #: Called with each variable that is made within a step, as soon as it is made, and with its initial value.
        self.on_late_variable: Callable[[tf.Variable, Any], None] = lambda variable, value: None
        #: By `id`: the Keras path of each variable that has one, those of layers, and those that have a gradient.
        self.paths: dict[int, Callable[[], str]] = {}
        self.in_layers: set[int] = set()
        self.trained: set[int] = set()
        _patch(resource_variable_ops.BaseResourceVariable, "__init__", self._note_variable)
        _patch(UnliftedInitializerVariable, "__init__", self._note_traced_variable)
        _patch(keras.Variable, "_initialize", self._note_path)
        _patch(keras.layers.Layer, "add_weight", self._note_weight)
        _patch(tf.GradientTape, "gradient", self._from_tape)
        _patch(tf, "gradients", self._from_graph)
        _patch(gen_candidate_sampling_ops, "uniform_candidate_sampler", functools.partial(self._candidates, False))
        _patch(gen_candidate_sampling_ops, "log_uniform_candidate_sampler", functools.partial(self._candidates, True))
        for module, name, kind in _FLOAT_DRAWS:
            _patch(module, name, functools.partial(self._draw, kind))
        _patch(gen_random_ops, "random_uniform_int", self._draw_integers)
        _patch(gen_stateless_random_ops_v2, "stateless_random_uniform_int_v2", self._draw_integers)

    def forget_variables(self) -> None:
        for known in (self.created, self.paths, self.in_layers, self.trained):
            known.clear()

    @property
    def draws(self) -> int:
        return int(self._draws.numpy())

    @property
    def marks(self) -> frozenset[float]:
        return frozenset(self._marks.numpy().tolist()) - {0.0}

    @contextlib.contextmanager
    def ignoring_seeds(self) -> Iterator[None]:
        """Give the initializers that run within new numbers, so that a seeded one shows its distribution too."""
        self._unseeded = self._random
        try:
            yield
        finally:
            self._unseeded = None

    @contextlib.contextmanager
    def steering(self, step: Step) -> Iterator[Inspection]:
        """Make what runs within draw and differentiate as `step` asks."""
        self._is_pinned.assign(step.pinning is not Pinning.FREE)
        if step.pinning is not Pinning.FREE:
            self._pools.assign(protocol.pools(step.pinning, step.seed))
        self._scale.assign(step.gradient_scale)
        self._draws.assign(0)
        self._marks.assign(tf.zeros_like(self._marks))
        inspection, was_eager = Inspection(), tf.config.functions_run_eagerly()
        with contextlib.ExitStack() as undo:
            self._is_stepping = True
            undo.callback(setattr, self, "_is_stepping", False)
            if step.inspect:
                self._inspection = inspection
                undo.callback(setattr, self, "_inspection", None)
                tf.config.run_functions_eagerly(True)
                undo.callback(tf.config.run_functions_eagerly, was_eager)
                op_callbacks.add_op_callback(inspection.note_op)
                undo.callback(op_callbacks.remove_op_callback, inspection.note_op)
            yield inspection

    def _note_variable(self, original: Callable[..., None], variable: tf.Variable, *args: Any, **kwargs: Any) -> None:
        original(variable, *args, **kwargs)
        # What `assign` returns is a variable too, but only a view of one.
        if type(variable).__name__ in ("ResourceVariable", "UnliftedInitializerVariable"):
            self.created.append(variable)
            if self._is_stepping and type(variable).__name__ == "ResourceVariable":
                self.on_late_variable(variable, variable)

    def _note_traced_variable(
        self, original: Callable[..., None], variable: tf.Variable, initial_value: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        """One that a tf.function makes, such as the slot of an unbuilt optimizer, has no value until that runs."""
        original(variable, initial_value, *args, **kwargs)
        self.on_late_variable(variable, initial_value)

    def _note_path(self, original: Callable[..., None], variable: keras.Variable, *args: Any, **kwargs: Any) -> None:
        original(variable, *args, **kwargs)
        self.paths[id(variable._value)] = lambda: str(variable.path)

    def _note_weight(self, original: Callable[..., keras.Variable], *args: Any, **kwargs: Any) -> keras.Variable:
        variable = original(*args, **kwargs)
        self.in_layers.add(id(variable._value))
        return variable

    def _from_tape(
        self, original: Callable[..., Any], tape: Any, target: Any, sources: Any, *args: Any, **kwargs: Any
    ) -> Any:
        return self._scale_gradients(lambda: original(tape, target, sources, *args, **kwargs), sources)

    def _from_graph(self, original: Callable[..., Any], ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
        return self._scale_gradients(lambda: original(ys, xs, *args, **kwargs), xs)

    def _scale_gradients(self, differentiate: Callable[[], Any], sources: Any) -> Any:
        inspection = self._inspection or Inspection()
        inspection.is_in_backward_pass = True
        results = differentiate()
        scaled = []
        for source, gradient in zip(tf.nest.flatten(sources), tf.nest.flatten(results), strict=True):
            variable = unwrapped(source)
            if isinstance(variable, tf.Variable) and gradient is not None:
                self.trained.add(id(variable))
                scale = tf.cast(self._scale, gradient.dtype)
                if isinstance(gradient, tf.IndexedSlices):
                    gradient = tf.IndexedSlices(gradient.values * scale, gradient.indices, gradient.dense_shape)
                else:
                    gradient = gradient * scale
                if self._inspection and tf.executing_eagerly():
                    inspection.gradients[id(variable)].append(protocol.sample(tf.convert_to_tensor(gradient).numpy()))
            scaled.append(gradient)
        inspection.is_in_backward_pass = False
        return tf.nest.pack_sequence_as(results, scaled)

    def _from_pool(self, kind: int, like: tf.Tensor) -> tf.Tensor:
        size = tf.size(like)
        self._draws.assign_add(tf.cast(size, tf.int64))
        return tf.reshape(tf.gather(self._pools[kind], tf.range(size) % POOL_SIZE), tf.shape(like))

    def _is_initializing(self) -> bool:
        return tf.executing_eagerly() and not self._is_stepping

    def _draw(self, kind: int, original: Callable[..., tf.Tensor], *args: Any, **kwargs: Any) -> tf.Tensor:
        drawn = original(*args, **kwargs)
        if self._is_initializing():
            if not self._unseeded:
                return drawn
            numbers = protocol.unpinned(self._unseeded, kind, drawn.shape.num_elements())
            return tf.cast(numbers.reshape(drawn.shape), drawn.dtype)
        mark = tf.reduce_sum(tf.cast(tf.reshape(drawn, [-1])[:8], tf.float32), keepdims=True)
        self._marks.assign(tf.concat([mark, self._marks[:-1]], 0))
        return tf.where(self._is_pinned, tf.cast(self._from_pool(kind, drawn), drawn.dtype), drawn)

    def _candidates(
        self, is_log: bool, original: Callable[..., Any], true_classes: Any, *args: Any, **kwargs: Any
    ) -> Any:
        drawn = original(true_classes, *args, **kwargs)
        _, count, unique, range_max = args[:4]

        def choose(uniform: np.ndarray, classes: np.ndarray) -> Any:
            return protocol.candidates(uniform, classes, count, unique, range_max, is_log)

        given = [self._from_pool(UNIFORM, drawn[0]), true_classes]
        pinned = tf.numpy_function(choose, given, [each.dtype for each in drawn], stateful=False)
        pairs = zip(pinned, drawn, strict=True)
        return type(drawn)(*(tf.where(self._is_pinned, tf.reshape(new, tf.shape(own)), own) for new, own in pairs))

    def _draw_integers(self, original: Callable[..., tf.Tensor], *args: Any, **kwargs: Any) -> tf.Tensor:
        drawn = original(*args, **kwargs)
        if self._is_initializing():
            return drawn
        low, high = (kwargs["minval"], kwargs["maxval"]) if "minval" in kwargs else args[1:3]
        span = tf.cast(high - low, tf.float64)
        pinned = tf.cast(tf.cast(self._from_pool(UNIFORM, drawn), tf.float64) * span, drawn.dtype) + low
        return tf.where(self._is_pinned, pinned, drawn)
