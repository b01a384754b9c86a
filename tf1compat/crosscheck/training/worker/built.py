"""What a port's function returned, behind one way to call it."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.crosscheck.training.protocol import ModelInput, Signature, Sparse
from tf1compat.crosscheck.training.worker.instruments import unwrapped

_CONTRACT = (
    "It must return a compiled keras.Model, or (step, variables): step(*batch) trains on one batch and returns the "
    "loss, and variables is a dict by old name or a list in the old order."
)


def as_tensors(nest: Any) -> Any:
    if nest is None:
        return None
    if isinstance(nest, Sparse):
        return tf.SparseTensor(*nest)
    if isinstance(nest, dict):
        return {key: as_tensors(value) for key, value in nest.items()}
    return tuple(map(as_tensors, nest)) if isinstance(nest, tuple) else tf.constant(nest)


class BuiltStep:
    """A port of the form `(step, variables)`."""

    def __init__(self, step: Any, variables: Any, function: str) -> None:
        self.callable, self._variables, self._function = step, variables, function
        self.is_dict = isinstance(variables, Mapping)
        self.listed()

    def listed(self) -> list[tuple[str | None, tf.Variable]]:
        """The variables that the port returned, each with its key."""
        pairs = self._variables.items() if self.is_dict else ((None, value) for value in self._variables)
        found = [(key, unwrapped(leaf)) for key, value in pairs for leaf in tf.nest.flatten(value)]
        for key, variable in found:
            if not isinstance(variable, tf.Variable):
                what = f"{type(variable).__name__}{'' if key is None else f' for {key}'}"
                raise BadInput(f"{self._function}() returned a {what} among its variables", _CONTRACT)
        return [(None if key is None else str(key).removesuffix(":0"), variable) for key, variable in found]

    def signature(self) -> Signature:
        parameters = inspect.signature(self.callable).parameters.values()
        positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        return Signature(
            is_model=False,
            parameters=tuple(each.name for each in positional),
            required=sum(each.default is each.empty for each in positional),
            takes_more=any(each.kind is each.VAR_POSITIONAL for each in parameters),
        )

    def prepare(self, arguments: tuple[Any, ...]) -> None:
        """Make whatever variables can be made before the first step."""

    def step(self, arguments: tuple[Any, ...]) -> list[float]:
        return self._as_losses(self.callable(*as_tensors(arguments)))

    def _as_losses(self, result: Any) -> list[float]:
        if isinstance(result, Mapping):
            result = {key: value for key, value in result.items() if "loss" in str(key).lower()} or result
        try:
            leaves = [leaf for leaf in tf.nest.flatten(result) if leaf is not None]
            losses = [float(np.mean(np.asarray(leaf), dtype=np.float64)) for leaf in leaves]
        except (TypeError, ValueError):
            losses = []
        if not losses:
            raise BadInput(f"the port's step returned {type(result).__name__}, and not the loss", _CONTRACT)
        return losses


def _on_first_part(train_step: Callable[[Any], Any], data: tuple[Any, None, None]) -> Any:
    return train_step(data[0])


class BuiltModel(BuiltStep):
    """A compiled Keras model. Its arguments are `x`, and perhaps `y` and `sample_weight`."""

    def __init__(self, model: keras.Model, function: str) -> None:
        if not getattr(model, "compiled", False):
            raise BadInput(f"{function}() returned a model that is not compiled", "Call its compile() first.")
        self.callable, self.is_dict = model, False
        self._has_own_step = type(model).train_step is not keras.Model.train_step
        if self._has_own_step:
            # `train_on_batch` pads its data with Nones, so the whole of it goes in as `x`.
            model.train_step = functools.partial(_on_first_part, model.train_step)

    def listed(self) -> list[tuple[str | None, tf.Variable]]:
        return [(None, weight.value) for weight in self.callable.weights]

    def signature(self) -> Signature:
        declared = [each for each in tf.nest.flatten(self._declared) if each is not None]
        return Signature(
            is_model=True,
            overwrites_weights=bool(getattr(self.callable.optimizer, "use_ema", False)),
            has_own_step=self._has_own_step,
            inputs=tuple(ModelInput(each.name, tuple(each.shape)) for each in declared),
        )

    @property
    def _declared(self) -> Any:
        """The nest of a functional or a built sequential model's `keras.Input`s. Otherwise None."""
        return getattr(getattr(self.callable, "_functional", None) or self.callable, "_inputs_struct", None)

    def prepare(self, arguments: tuple[Any, ...]) -> None:
        model = self.callable
        if type(model).call is not keras.Model.call and not all(layer.built for layer in (model, *model.layers)):
            # A step of the model's own need not call it on the batch.
            with contextlib.suppress(Exception) if self._has_own_step else contextlib.nullcontext():
                self.predict(arguments[0], training=False)
        if model.optimizer and not model.optimizer.built and not self._has_own_step:
            model.optimizer.build(model.trainable_variables)

    def step(self, arguments: tuple[Any, ...]) -> list[float]:
        # The loss that Keras reports is a running mean.
        self.callable.reset_metrics()
        data = self._packed(arguments[0]), *as_tensors(arguments[1:])
        if self._has_own_step:
            return self._as_losses(self.callable.train_on_batch(data if data[1:] else data[0], return_dict=True))
        return self._as_losses(self.callable.train_on_batch(*data, return_dict=True)["loss"])

    def predict(self, inputs: Any, training: bool) -> list[np.ndarray]:
        return [np.asarray(each) for each in tf.nest.flatten(self.callable(self._packed(inputs), training=training))]

    def _packed(self, inputs: Any) -> Any:
        """Arrange the inputs as a functional model declared them."""
        inputs, declared = as_tensors(inputs), self._declared
        flat = tf.nest.flatten(inputs)
        if isinstance(inputs, dict) or not tf.nest.is_nested(declared) or len(flat) != len(tf.nest.flatten(declared)):
            return inputs
        return tf.nest.pack_sequence_as(declared, flat)


def built_from(result: Any, function: str) -> BuiltStep:
    if isinstance(result, keras.Model):
        return BuiltModel(result, function)
    is_pair = isinstance(result, tuple | list) and len(result) == 2 and not isinstance(result[0], keras.layers.Layer)
    if is_pair and callable(result[0]) and isinstance(result[1], Mapping | list | tuple):
        return BuiltStep(result[0], result[1], function)
    parts = f"({', '.join(type(part).__name__ for part in result[:4])})" if isinstance(result, tuple) else None
    raise BadInput(f"{function}() returned {parts or type(result).__name__}", _CONTRACT)
