"""`contrib.image`'s projective transforms. Each is eight numbers that map an output pixel to its source."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import tensorflow.compat.v1 as tf


def transform(
    images: Any, transforms: Any, interpolation: str = "NEAREST", output_shape: Any = None, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "transform"):
        images = tf.convert_to_tensor(images)
        batch = _as_batch(images)
        result = tf.raw_ops.ImageProjectiveTransformV2(
            images=batch,
            transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
            output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
            interpolation=interpolation.upper(),
        )
        if output_shape is None:
            result.set_shape(batch.shape)
        return result[0, :, :, 0] if images.shape.rank == 2 else result[0] if images.shape.rank == 3 else result


def _as_batch(images: tf.Tensor) -> tf.Tensor:
    if images.shape.rank not in (2, 3, 4):
        raise TypeError(f"Images should have a known rank between 2 and 4, not {images.shape.rank}.")
    return images[None, :, :, None] if images.shape.rank == 2 else images[None] if images.shape.rank == 3 else images


def _affine(*top_rows: Any) -> tf.Tensor:
    zeros = tf.zeros_like(top_rows[2])
    return tf.stack([zeros + entry for entry in (*top_rows, 0.0, 0.0)], axis=1)


def angles_to_projective_transforms(angles: Any, image_height: Any, image_width: Any, name: Any = None) -> tf.Tensor:
    with tf.name_scope(name, "angles_to_projective_transforms"):
        angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
        cos, sin = tf.cos(angles), tf.sin(angles)
        x, y = ((tf.cast(extent, tf.float32) - 1) / 2 for extent in (image_width, image_height))
        return _affine(cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y))


def translations_to_projective_transforms(translations: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "translations_to_projective_transforms"):
        dx, dy = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
        return _affine(1.0, 0.0, -dx, 0.0, 1.0, -dy)


def flat_transforms_to_matrices(transforms: Any) -> tf.Tensor:
    rows = tf.reshape(tf.cast(transforms, tf.float32), [-1, 8])
    return tf.reshape(tf.pad(rows, [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: Any) -> tf.Tensor:
    rows = tf.reshape(transform_matrices, [-1, 9])
    return rows[:, :8] / rows[:, 8:]


def compose_transforms(*transforms: Any) -> tf.Tensor:
    return matrices_to_flat_transforms(functools.reduce(tf.matmul, map(flat_transforms_to_matrices, transforms)))


def rotate(images: Any, angles: Any, interpolation: str = "NEAREST", name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "rotate"):
        shape = tf.shape(_as_batch(tf.convert_to_tensor(images)))
        return transform(images, angles_to_projective_transforms(angles, shape[1], shape[2]), interpolation)


def translate(images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "translate"):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def connected_components(images: Any) -> tf.Tensor:
    """Number the regions of equal value that are not zero, from 1, across the whole batch."""
    with tf.name_scope("connected_components"):
        images = tf.convert_to_tensor(images)
        batch = images[None] if images.shape.rank == 2 else images
        is_set = tf.not_equal(batch, tf.zeros_like(batch))
        places = tf.reshape(tf.range(tf.size(batch)), tf.shape(batch))

        def spread(roots: tf.Tensor, changed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            """Each pixel takes the first place that it or a like neighbour knows of, and then what that place knows."""
            least = roots
            for axis, shift in itertools.product((1, 2), (1, -1)):
                wrapped = tf.equal(tf.roll(places, shift, axis) < places, shift < 0)
                is_like = tf.equal(tf.roll(batch, shift, axis), batch) & ~wrapped
                least = tf.minimum(least, tf.where(is_like, tf.roll(roots, shift, axis), roots))
            least = tf.gather(tf.reshape(least, [-1]), least)
            return tf.ensure_shape(least, roots.shape), tf.reduce_any(least < roots)

        roots, _ = tf.while_loop(lambda roots, changed: changed, spread, (places, True))
        numbers = tf.cumsum(tf.reshape(tf.cast(is_set & tf.equal(roots, places), tf.int32), [-1]))
        labels = tf.gather(numbers, roots) * tf.cast(is_set, tf.int32)
        return labels[0] if images.shape.rank == 2 else labels
