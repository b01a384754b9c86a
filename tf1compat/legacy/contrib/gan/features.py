"""`contrib.gan.features`: conditioning, clipping, and the pool of earlier outputs."""

from __future__ import annotations

import tensorflow.compat.v1 as tf
import tf_slim

from tf1compat.legacy.contrib.aliases import Nest, TensorLike
from tf1compat.legacy.contrib.opt.wrappers import VariableClippingOptimizer


def condition_tensor(tensor: tf.Tensor, conditioning: tf.Tensor) -> tf.Tensor:
    """Add a learned projection of `conditioning`."""
    shift = tf_slim.linear(tf_slim.flatten(conditioning), tensor.shape[1:].num_elements())
    return tensor + tf.reshape(shift, [-1, *tensor.shape.as_list()[1:]])


def condition_tensor_from_onehot(tensor: tf.Tensor, one_hot_labels: tf.Tensor, embedding_size: int = 256) -> tf.Tensor:
    table = tf.get_variable("embedding", [one_hot_labels.shape[1], embedding_size])
    return condition_tensor(tensor, tf.nn.embedding_lookup(table, tf.argmax(one_hot_labels, 1)))


def clip_variables(
    optimizer: tf.train.Optimizer, variables: list[tf.Variable], weight_clip: float
) -> tf.train.Optimizer:
    if weight_clip < 0:
        raise ValueError(f"weight_clip can't be negative, and is {weight_clip}.")
    # A norm over no axes is each number's own size.
    return VariableClippingOptimizer(optimizer, {variable: [] for variable in variables}, weight_clip)


def clip_discriminator_weights(optimizer: tf.train.Optimizer, model: Nest, weight_clip: float) -> tf.train.Optimizer:
    return clip_variables(optimizer, model.discriminator_variables, weight_clip)


def tensor_pool(
    input_values: Nest, pool_size: int = 50, pooling_probability: TensorLike = 0.5, name: str = "tensor_pool"
) -> Nest:
    """Keep the input. Once the pool is full, an earlier input leaves it, and by chance comes out in its place."""
    if not pool_size:
        return input_values
    new = [tf.convert_to_tensor(part) for part in tf.nest.flatten(input_values)]
    with tf.name_scope(name):
        pool = tf.RandomShuffleQueue(pool_size, 0, [part.dtype for part in new])

        def keep_and_give(result: list[tf.Tensor], after: list[tf.Tensor]) -> list[tf.Tensor]:
            with tf.control_dependencies(after):
                kept = pool.enqueue(new)
            with tf.control_dependencies([kept]):
                return [tf.identity(part) for part in result]

        def exchange() -> list[tf.Tensor]:
            old = tf.nest.flatten(pool.dequeue())
            is_swapped = tf.random.uniform([]) < pooling_probability
            return keep_and_give(tf.cond(is_swapped, lambda: old, lambda: new, strict=True), old)

        chosen = tf.cond(pool.size() < pool_size, lambda: keep_and_give(new, []), exchange, strict=True)
        shaped = [tf.ensure_shape(part, like.shape) for part, like in zip(chosen, new, strict=True)]
    return tf.nest.pack_sequence_as(input_values, shaped)
