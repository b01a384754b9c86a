"""A session rewrites float arithmetic, and tf.data must end in the same last bits."""

import functools

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import FEATURES, from_dataset, from_feeder, from_queues, old_graph, records, shards, v1
from tf1compat.engines import schedule
from tf1compat.pipeline import survey
from tf1compat.pipeline.stages import Map

USUAL = {
    "to one": lambda x: x / 255,
    "centred": lambda x: x / 127.5 - 1,
    "twice scaled": lambda x: x / 255 * 2 - 1,
    "by channel": lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    "reshaped between": lambda x: tf.reshape(x * 0.1, [6, 5, 3]) * 0.7,
    "whole numbers": lambda x: tf.cast(x, tf.int32) / 255,
    "standardised": lambda x: tf.image.per_image_standardization(x / 255),
    "brightened": lambda x: x / 255 + (x[0, 0, 0] * 0.37 + 0.1),
    "own range": lambda x: (x - tf.reduce_min(x)) / (tf.reduce_max(x) - tf.reduce_min(x)),
}
RARE = {
    "log1p": lambda x: tf.math.log(1 + x / 700),
    "expm1": lambda x: tf.exp(x / 300) - 1,
    "around a resize": lambda x: v1.image.resize_images(x / 255, [9, 9]) * 3 - 0.1 - 0.7,
    "in a cond": lambda x: tf.cond(x[0, 0, 0] > 100, lambda: x / 255, lambda: x / 7 * 3),
    "the mean of a large picture": lambda x: tf.reduce_mean(tf.sin(tf.range(154_587.0) * x[0, 0, 0])),
    "broadcast sums": lambda x: x * 0.1 + x[0] + x[1, 1] + 0.3,
    "broadcast products": lambda x: x * 0.1 * [0.48, 0.45, 0.4] * x[0, 0, 0],
}


def lifted(folder, function):
    with old_graph():
        pixels = tf.io.decode_raw(tf.io.parse_single_example(records(shards(folder, 8)), FEATURES)["image"], tf.uint8)
        return survey.describe(v1.train.batch([function(tf.cast(tf.reshape(pixels, [6, 5, 3]), tf.float32))], 4))


@pytest.mark.parametrize("name", USUAL)
def test_usual_scaling_is_exact_and_still_vectorised(name, tmp_path):
    description = lifted(tmp_path, USUAL[name])
    (segment,) = schedule.split(description.stages(Map)[0].fragment, vector_front=True, vector_end=True)
    assert segment.mode is schedule.Mode.VECTOR
    assert from_feeder(description) == from_dataset(description) == from_queues(description)


@pytest.mark.parametrize("name", RARE)
def test_rewrites_that_need_single_records_are_exact(name, tmp_path):
    description = lifted(tmp_path, RARE[name])
    assert from_feeder(description) == from_queues(description)


terms = st.sampled_from([lambda x: 0.3, lambda x: x * 0.11, lambda x: x[1, 1, 1] * 0.37, tf.reduce_mean])
sums = st.sampled_from([tf.add, tf.subtract])


@settings(max_examples=10)
@given(terms, sums, sums, st.booleans())
def test_a_number_that_is_worked_out_and_then_added_is_exact(tmp_path_factory, term, inner, outer, is_centred):
    def apply(image):
        total = outer(image * 0.7, inner(image[2, 2, 2] * 0.13, term(image)))
        return total - tf.reduce_mean(total) if is_centred else total

    description = lifted(tmp_path_factory.mktemp("sums"), apply)
    assert from_feeder(description) == from_queues(description)


constants = st.sampled_from([0.3, 0.7, 127.5, 255.0, (0.229, 0.224, 0.225)])
steps = st.tuples(st.sampled_from([tf.add, tf.subtract, tf.multiply, tf.divide]), constants)


@settings(max_examples=12)
@given(st.lists(steps, min_size=1, max_size=5))
def test_any_chain_of_constants_is_exact(tmp_path_factory, chain):
    def apply(image):
        return functools.reduce(lambda x, step: step[0](x, step[1]), chain, image)

    description = lifted(tmp_path_factory.mktemp("chain"), apply)
    assert from_feeder(description) == from_queues(description)
