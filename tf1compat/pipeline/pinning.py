"""Turns a decoder's random draws into functions of the record, so that no order of threads can change them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import tensorflow as tf

from tf1compat.graph import internals, ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.fragments import Fragment

_Stateless = Callable[[Op, tf.Tensor], Sequence[tf.Tensor]]


def _by_shape(stateless: Callable[..., tf.Tensor]) -> _Stateless:
    """The entry of `STATELESS` for a random op whose only input is a shape."""
    return lambda op, seed: [stateless(shape=op.inputs[0], seed=seed, dtype=op.get_attr("dtype"))]


def _distorted_box(op: Op, seed: tf.Tensor) -> Sequence[tf.Tensor]:
    names = "aspect_ratio_range", "area_range", "max_attempts", "use_image_if_no_bounding_boxes"
    covered = op.inputs[2] if len(op.inputs) > 2 else op.get_attr("min_object_covered")
    return tf.raw_ops.StatelessSampleDistortedBoundingBox(
        image_size=op.inputs[0],
        bounding_boxes=op.inputs[1],
        min_object_covered=covered,
        seed=seed,
        **{name: op.get_attr(name) for name in names},
    )


#: For each kind of random op, the same draw from a given seed.
STATELESS: dict[str, _Stateless] = {
    "RandomUniform": _by_shape(tf.raw_ops.StatelessRandomUniform),
    "RandomStandardNormal": _by_shape(tf.raw_ops.StatelessRandomNormal),
    "TruncatedNormal": _by_shape(tf.raw_ops.StatelessTruncatedNormal),
    "RandomUniformInt": lambda op, seed: [
        tf.raw_ops.StatelessRandomUniformInt(shape=op.inputs[0], seed=seed, minval=op.inputs[-2], maxval=op.inputs[-1])
    ],
    "Multinomial": lambda op, seed: [
        tf.raw_ops.StatelessMultinomial(
            logits=op.inputs[0], num_samples=op.inputs[1], seed=seed, output_dtype=op.get_attr("output_dtype")
        )
    ],
    "RandomShuffle": lambda op, seed: [tf.random.experimental.stateless_shuffle(op.inputs[0], seed, alg="philox")],
    "SampleDistortedBoundingBox": _distorted_box,
}


def pin(branches: Sequence[Fragment], copy: tf.Graph) -> None:
    """In `copy`, the default graph, seed a Map's random ops from their record. Those with no stateless form stay."""
    for fragment in branches:
        draws = [op for op in fragment.random_ops if ops.kind(op) in STATELESS]
        if draws:
            # Inside a loop, one seed would give every round the same draw.
            looping = inside_loops(fragment)
            draws = [op for op in draws if op not in looping]
        if not draws:
            continue
        record = fingerprint([copy.get_tensor_by_name(tensor.name) for tensor in fragment.input_tensors])
        # Ops with one seed draw alike, as an image's crop and its mask's must.
        streams: dict[object, int] = {}
        for original in draws:
            stream = streams.setdefault(ops.seeds_of(original) or original, len(streams))
            op = copy.get_operation_by_name(original.name)
            seed = tf.stack([record, tf.constant(stream, tf.int64)])
            for old, new in zip(op.outputs, STATELESS[ops.kind(op)](op, seed), strict=True):
                new.set_shape(old.shape)
                internals.reroute(old, new)


def inside_loops(fragment: Fragment) -> set[Op]:
    """The ops in the body of a TF1 while_loop."""
    entries = [op for op in fragment.ops if op.type == "Enter"]
    return ops.descendants(entries, fragment.ops) & ops.ancestors(op for op in fragment.ops if op.type == "Exit")


def fingerprint(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """An int64 that stands for the values of these tensors."""
    total = tf.constant(0, tf.int64)
    for tensor in tensors:
        digest = tf.fingerprint(tf.reshape(tensor, [1, -1]))
        total = tf.bitwise.bitwise_xor(total * 31, tf.bitcast(tf.reshape(digest, [8]), tf.int64))
    return total
