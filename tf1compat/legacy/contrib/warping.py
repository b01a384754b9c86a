"""`contrib.image`'s warps and `contrib.resampler`, which read an image between its pixels."""

from __future__ import annotations

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike


def _blend(images: tf.Tensor, corners: tf.Tensor, fractions: tf.Tensor) -> tf.Tensor:
    """Mix four pixels, given the (row, column) of the upper left one and how far the point is past it."""
    down, across = fractions[..., :1], fractions[..., 1:]
    pixels = [tf.gather_nd(images, corners + offset, batch_dims=1) for offset in ([0, 0], [0, 1], [1, 0], [1, 1])]
    upper, lower = pixels[0] + across * (pixels[1] - pixels[0]), pixels[2] + across * (pixels[3] - pixels[2])
    return upper + down * (lower - upper)


def resampler(data: TensorLike, warp: TensorLike, name: str = "resampler") -> tf.Tensor:
    """`warp` holds (x, y) points. Outside the image everything is zero."""
    with tf.name_scope(name):
        data, points = tf.convert_to_tensor(data), tf.reverse(warp, [-1])
        size = tf.cast(tf.shape(data)[1:3], points.dtype)
        is_near = tf.reduce_all((points > -1) & (points < size), -1, keepdims=True)
        corners = tf.clip_by_value(tf.floor(points), -1, size - 1)
        bordered = tf.pad(data, [[0, 0], [1, 1], [1, 1], [0, 0]])
        values = _blend(bordered, tf.cast(corners, tf.int32) + 1, points - tf.stop_gradient(corners))
        return tf.where_v2(is_near, values, tf.zeros_like(values))


def dense_image_warp(image: TensorLike, flow: TensorLike, name: str = "dense_image_warp") -> tf.Tensor:
    """Each pixel comes from its own (row, column) less the flow. Outside the image the edge goes on."""
    with tf.name_scope(name):
        image, flow = tf.convert_to_tensor(image), tf.convert_to_tensor(flow)
        size = tf.shape(image)[1:3]
        grid = tf.stack(tf.meshgrid(tf.range(size[0]), tf.range(size[1]), indexing="ij"), -1)
        points = tf.cast(grid, flow.dtype) - flow
        corners = tf.stop_gradient(tf.clip_by_value(tf.floor(points), 0, tf.cast(size - 2, flow.dtype)))
        fractions = tf.cast(tf.clip_by_value(points - corners, 0, 1), image.dtype)
        return tf.ensure_shape(_blend(image, tf.cast(corners, tf.int32), fractions), image.shape)


def _radial(points: tf.Tensor, centres: tf.Tensor, order: int) -> tf.Tensor:
    """The polyharmonic basis function, of each point's distance to each centre."""
    squares = tf.maximum(tf.reduce_sum(tf.square(points[:, :, None] - centres[:, None]), -1), 1e-10)
    return squares ** (order / 2) * (1 if order % 2 else tf.log(squares) / 2)


def interpolate_spline(
    train_points: TensorLike,
    train_values: TensorLike,
    query_points: TensorLike,
    order: int,
    regularization_weight: float = 0.0,
    name: str = "interpolate_spline",
) -> tf.Tensor:
    """Fit a polyharmonic spline to each [points, dimensions] of a batch, and evaluate it."""
    with tf.name_scope(name):
        centres, values, queries = map(tf.convert_to_tensor, (train_points, train_values, query_points))

        def with_ones(points: tf.Tensor) -> tf.Tensor:
            return tf.pad(points, [[0, 0], [0, 0], [0, 1]], constant_values=1)

        linear, extra = with_ones(centres), int(centres.shape[2]) + 1
        kernel = _radial(centres, centres, order)
        kernel += regularization_weight * tf.eye(tf.shape(centres)[1], dtype=centres.dtype)
        balance = tf.pad(tf.linalg.matrix_transpose(linear), [[0, 0], [0, 0], [0, extra]])
        system = tf.concat([tf.concat([kernel, linear], 2), balance], 1)
        weights = tf.linalg.solve(system, tf.pad(values, [[0, 0], [0, extra], [0, 0]]))
        return tf.matmul(tf.concat([_radial(queries, centres, order), with_ones(queries)], 2), weights)


def sparse_image_warp(
    image: TensorLike,
    source_control_point_locations: TensorLike,
    dest_control_point_locations: TensorLike,
    interpolation_order: int = 2,
    regularization_weight: float = 0.0,
    num_boundary_points: int = 0,
    name: str = "sparse_image_warp",
) -> tuple[tf.Tensor, tf.Tensor]:
    """Warp so that each source point lands on its destination. Return the image and the flow."""
    with tf.name_scope(name):
        image, points = tf.convert_to_tensor(image), tf.convert_to_tensor(dest_control_point_locations)
        flows = points - source_control_point_locations
        count, height, width = image.shape.as_list()[:3]

        def grid(rows: int, columns: int) -> np.ndarray:
            axes = np.linspace(0, height - 1, rows), np.linspace(0, width - 1, columns)
            return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)

        def for_each_image(places: np.ndarray) -> tf.Tensor:
            return tf.tile(tf.constant(places[None], points.dtype), [count or tf.shape(image)[0], 1, 1])

        if num_boundary_points:
            places = grid(num_boundary_points + 1, num_boundary_points + 1)
            pinned = for_each_image(places[((places == 0) | (places == [height - 1, width - 1])).any(1)])
            points, flows = tf.concat([points, pinned], 1), tf.concat([flows, tf.zeros_like(pinned)], 1)
        pixels = for_each_image(grid(height, width))
        flow = interpolate_spline(points, flows, pixels, interpolation_order, regularization_weight)
        flow = tf.reshape(flow, [-1, height, width, 2])
        return dense_image_warp(image, flow), flow


def resampler_gradients(data: tf.Tensor, warp: tf.Tensor, grad_output: tf.Tensor) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(each) for each in tf.gradients(resampler(data, warp), [data, warp], grad_output)]
