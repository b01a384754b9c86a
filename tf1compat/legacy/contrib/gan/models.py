"""A generator and a discriminator, built and kept together."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim

from tf1compat.legacy.contrib.aliases import Function, Nest, Scope, TensorLike

GANModel = collections.namedtuple(
    "GANModel",
    """generator_inputs generated_data generator_variables generator_scope generator_fn real_data
    discriminator_real_outputs discriminator_gen_outputs discriminator_variables discriminator_scope
    discriminator_fn""",
)
_INFO = "structured_generator_inputs", "predicted_distributions", "discriminator_and_aux_fn"
_CLASSES = "one_hot_labels", "discriminator_real_classification_logits", "discriminator_gen_classification_logits"
InfoGANModel = collections.namedtuple("InfoGANModel", GANModel._fields + _INFO)  # type: ignore[misc]
ACGANModel = collections.namedtuple("ACGANModel", GANModel._fields + _CLASSES)  # type: ignore[misc]
CycleGANModel = collections.namedtuple("CycleGANModel", "model_x2y model_y2x reconstructed_x reconstructed_y")


def as_tensors(values: Nest) -> Nest:
    if isinstance(values, dict):
        return {key: tf.convert_to_tensor(value) for key, value in values.items()}
    if isinstance(values, list | tuple):
        return [tf.convert_to_tensor(value) for value in values]
    return tf.convert_to_tensor(values)


def gan_model(
    generator_fn: Function,
    discriminator_fn: Function,
    real_data: Nest,
    generator_inputs: Nest,
    generator_scope: Scope = "Generator",
    discriminator_scope: Scope = "Discriminator",
    check_shapes: bool = True,
) -> GANModel:
    """The discriminator is called with the data and the generator's inputs, once for each kind of data."""
    with tf.variable_scope(generator_scope) as maker:
        inputs = as_tensors(generator_inputs)
        made = generator_fn(inputs)
    with tf.variable_scope(discriminator_scope) as judge:
        of_made = discriminator_fn(made, inputs)
    with tf.variable_scope(judge, reuse=True):
        real = as_tensors(real_data)
        of_real = discriminator_fn(real, inputs)
    if check_shapes and not made.shape.is_compatible_with(real.shape):
        raise ValueError(f"The generator's output has shape {made.shape}, and the real data {real.shape}.")
    generator = inputs, made, tf_slim.get_trainable_variables(maker), maker, generator_fn
    return GANModel(*generator, real, of_real, of_made, tf_slim.get_trainable_variables(judge), judge, discriminator_fn)


def _with_scores_alone(model: GANModel) -> GANModel:
    """Of a discriminator that returns its scores and something more."""
    both = model.discriminator_fn
    if not isinstance(model.discriminator_gen_outputs, list | tuple) or len(model.discriminator_gen_outputs) != 2:
        raise TypeError("This discriminator must return two things: its scores, and its predictions.")
    return model._replace(
        discriminator_real_outputs=model.discriminator_real_outputs[0],
        discriminator_gen_outputs=model.discriminator_gen_outputs[0],
        discriminator_fn=lambda data, inputs: both(data, inputs)[0],
    )


def infogan_model(
    generator_fn: Function,
    discriminator_fn: Function,
    real_data: TensorLike,
    unstructured_generator_inputs: list[TensorLike],
    structured_generator_inputs: list[TensorLike],
    generator_scope: Scope = "Generator",
    discriminator_scope: Scope = "Discriminator",
) -> Any:
    """The discriminator also returns a distribution over each structured input."""
    inputs = [*unstructured_generator_inputs, *structured_generator_inputs]
    model = gan_model(generator_fn, discriminator_fn, real_data, inputs, generator_scope, discriminator_scope)
    plain = _with_scores_alone(model)
    codes = model.generator_inputs[len(unstructured_generator_inputs) :]
    return InfoGANModel._make([*plain, codes, model.discriminator_gen_outputs[1], discriminator_fn])


def acgan_model(
    generator_fn: Function,
    discriminator_fn: Function,
    real_data: TensorLike,
    generator_inputs: Nest,
    one_hot_labels: TensorLike,
    generator_scope: Scope = "Generator",
    discriminator_scope: Scope = "Discriminator",
    check_shapes: bool = True,
) -> Any:
    """The discriminator also returns the logits of the classes."""
    scopes = generator_scope, discriminator_scope
    model = gan_model(generator_fn, discriminator_fn, real_data, generator_inputs, *scopes, check_shapes)
    plain = _with_scores_alone(model)._replace(discriminator_fn=discriminator_fn)
    logits = model.discriminator_real_outputs[1], model.discriminator_gen_outputs[1]
    return ACGANModel._make([*plain, one_hot_labels, *logits])


def cyclegan_model(
    generator_fn: Function,
    discriminator_fn: Function,
    data_x: TensorLike,
    data_y: TensorLike,
    generator_scope: Scope = "Generator",
    discriminator_scope: Scope = "Discriminator",
    model_x2y_scope: Scope = "ModelX2Y",
    model_y2x_scope: Scope = "ModelY2X",
    check_shapes: bool = True,
) -> CycleGANModel:
    def one_way(scope: Scope, source: TensorLike, target: TensorLike) -> GANModel:
        with tf.variable_scope(scope):
            scopes = generator_scope, discriminator_scope
            return gan_model(generator_fn, discriminator_fn, target, source, *scopes, check_shapes)

    def round_trip(there: GANModel, back: GANModel) -> tf.Tensor:
        with tf.variable_scope(back.generator_scope, reuse=True):
            return generator_fn(there.generated_data)

    forth, back = one_way(model_x2y_scope, data_x, data_y), one_way(model_y2x_scope, data_y, data_x)
    return CycleGANModel(forth, back, round_trip(forth, back), round_trip(back, forth))
