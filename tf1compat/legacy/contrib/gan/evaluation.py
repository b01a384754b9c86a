"""`contrib.gan.eval`: grids of pictures, summaries, and the scores that need no downloaded network."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest, TensorLike
from tf1compat.legacy.contrib.gan.models import CycleGANModel


def image_grid(
    input_tensor: TensorLike,
    grid_shape: tuple[int, int],
    image_shape: tuple[int, int] = (32, 32),
    num_channels: int = 3,
) -> tf.Tensor:
    """A batch of one picture, with the batch's pictures in it row by row."""
    (rows, columns), (height, width) = grid_shape, image_shape
    cells = tf.reshape(input_tensor, [rows, columns, height, width, num_channels])
    return tf.reshape(tf.transpose(cells, [0, 2, 1, 3, 4]), [1, rows * height, columns * width, num_channels])


def image_reshaper(images: TensorLike, num_cols: int | None = None) -> tf.Tensor:
    """The same, with black to fill the last row."""
    images = tf.convert_to_tensor(images)
    count, height, width, channels = images.shape.as_list()
    columns = num_cols or next(side for side in range(1, count + 1) if side * side >= count)
    filled = tf.pad(images, [[0, -count % columns], [0, 0], [0, 0], [0, 0]])
    return image_grid(filled, (-(-count // columns), columns), (height, width), channels)


def _ways(model: Any) -> list[Any]:
    return list(model[:2]) if isinstance(model, CycleGANModel) else [model]


def add_gan_model_summaries(gan_model: Any) -> None:
    for model in _ways(gan_model):
        for side in ("generator_variables", "discriminator_variables"):
            with tf.name_scope(side):
                for variable in getattr(model, side):
                    tf.summary.histogram(variable.name, variable)


def add_gan_model_image_summaries(gan_model: Any, grid_size: int = 4, model_summaries: bool = True) -> None:
    for model in _ways(gan_model):
        for side in ("real_data", "generated_data"):
            pictures = getattr(model, side)
            *size, channels = pictures.shape.as_list()[1:]
            grid = image_grid(pictures[: grid_size**2], (grid_size, grid_size), (size[0], size[1]), channels)
            tf.summary.image(side, grid, max_outputs=1)
    if model_summaries:
        add_gan_model_summaries(gan_model)


def add_image_comparison_summaries(gan_model: Any, num_comparisons: int = 2, display_diffs: bool = False) -> None:
    rows = [
        part[:num_comparisons] for part in (gan_model.generator_inputs, gan_model.generated_data, gan_model.real_data)
    ]
    if display_diffs:
        rows.append(abs(rows[1] - rows[2]))
    tf.summary.image("image_comparison", image_reshaper(tf.concat(rows, 0), num_comparisons), max_outputs=1)


def add_cyclegan_image_summaries(cyclegan_model: CycleGANModel) -> None:
    for name, model, back in zip(("x2y", "y2x"), cyclegan_model[:2], cyclegan_model[2:], strict=True):
        with tf.name_scope(f"{name}_image_comparison_summaries"):
            row = [part[0] for part in (model.generator_inputs, model.generated_data, back)]
            tf.summary.image("image_comparison", image_reshaper(row, 3), max_outputs=1)


def add_regularization_loss_summaries(gan_model: Any) -> None:
    for model in _ways(gan_model):
        for side in ("generator", "discriminator"):
            if scope := getattr(model, f"{side}_scope"):
                tf.summary.scalar(f"{side}_regularization_loss", tf.losses.get_regularization_loss(scope.name))


def classifier_score_from_logits(logits: tf.Tensor) -> tf.Tensor:
    """The Inception score: how much surer the classifier is of each picture than of the average one."""
    logs = tf.nn.log_softmax(tf.cast(logits, tf.float64))
    divergences = tf.reduce_sum(tf.exp(logs) * (logs - tf.log(tf.reduce_mean(tf.exp(logs), 0))), 1)
    return tf.cast(tf.exp(tf.reduce_mean(divergences)), logits.dtype)


def _root(symmetric: tf.Tensor) -> tf.Tensor:
    sizes, axes = tf.linalg.eigh(symmetric)
    return tf.matmul(axes * tf.sqrt(tf.nn.relu(sizes)), axes, transpose_b=True)


def frechet_classifier_distance_from_activations(
    real_activations: tf.Tensor, generated_activations: tf.Tensor
) -> tf.Tensor:
    """The Fréchet distance between the Gaussians that fit the two sets."""
    means, spreads = [], []
    for activations in (real_activations, generated_activations):
        values = tf.cast(activations, tf.float64)
        means.append(tf.reduce_mean(values, 0))
        centred = values - means[-1]
        spreads.append(tf.matmul(centred, centred, True) / tf.cast(tf.shape(values)[0] - 1, tf.float64))
    root = _root(spreads[0])
    mismatch = tf.linalg.trace(spreads[0] + spreads[1] - 2 * _root(root @ spreads[1] @ root))
    return tf.cast(mismatch + tf.reduce_sum(tf.square(means[0] - means[1])), real_activations.dtype)


def _classified(images: tf.Tensor, classifier_fn: Function, num_batches: int) -> Nest:
    batches = tf.stack(tf.split(images, num_batches))
    return tf.concat(tf.unstack(tf.map_fn(classifier_fn, batches, parallel_iterations=1, back_prop=False)), 0)


def classifier_score(images: tf.Tensor, classifier_fn: Function, num_batches: int = 1) -> tf.Tensor:
    return classifier_score_from_logits(_classified(images, classifier_fn, num_batches))


def frechet_classifier_distance(
    real_images: tf.Tensor, generated_images: tf.Tensor, classifier_fn: Function, num_batches: int = 1
) -> tf.Tensor:
    both = (_classified(images, classifier_fn, num_batches) for images in (real_images, generated_images))
    return frechet_classifier_distance_from_activations(*both)
