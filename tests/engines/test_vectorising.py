"""Vectorising must happen where it can, and must never change a value."""

import numpy as np
import pytest
import tensorflow as tf

from tests.graphs import FEATURES, decode, from_dataset, from_queues, old_graph, records, shards, v1
from tf1compat.engines import datasets, decoders, schedule
from tf1compat.engines.schedule import Mode
from tf1compat.pipeline import survey
from tf1compat.pipeline.stages import Map

text = tf.strings.as_string
#: Each takes a float image of [6, 5, 3] and an int32 label.
VECTORISED = {
    "arithmetic": lambda x, n: [x * [1.0, 2, 3] - x[0], tf.maximum(x, tf.cast(n, tf.float32)), n // 3, -tf.abs(x)],
    "scalar against a table": lambda x, n: [n + tf.range(4), tf.range(3)[:, None] * n],
    "comparisons": lambda x, n: [
        (x > 0) & (n < 5),
        tf.where(n > 3, x, 0.0),
        v1.where(x > 0, x, -x),
        v1.where(n > 3, x, -x),
    ],
    "slices": lambda x, n: [x[1:, ::-2, 0], x[..., None, -1], x[2, 3, 1], tf.slice(x, [1, 0, 1], [2, -1, 2])],
    "shapes": lambda x, n: [
        tf.reshape(x, [-1, 9]),
        tf.squeeze(x[:1, :, :1]),
        tf.expand_dims(n, -1),
        tf.reshape([n], []),
    ],
    "axes": lambda x, n: [
        tf.transpose(x, [2, 0, 1]),
        tf.reverse(x, [-1, 0]),
        tf.tile(x, [2, 1, 1]),
        tf.pad(x, [[1, 2]] * 3),
    ],
    "joins": lambda x, n: [
        tf.stack([n, 7, n]),
        tf.stack([x, x], -1),
        tf.concat([x, tf.ones([6, 1, 3])], 1),
        tf.add_n([x, x]),
    ],
    "splits": lambda x, n: [*tf.unstack(x, axis=-1), *tf.split(x, 2), *tf.split(x, [1, 4], -2)],
    "reductions": lambda x, n: [
        tf.reduce_max(x),
        tf.reduce_min(x, [0, -1], True),
        tf.argmax(x, 1),
        tf.reduce_sum([n, n]),
    ],
    "float sums of the last axes": lambda x, n: [
        tf.reduce_sum(x * 0.37),
        tf.reduce_mean(x * 0.37, [-1, 1], True),
        tf.reduce_mean(x * 0.37, 2),
        tf.reduce_sum(tf.tile(x * 0.37, [5, 3, 3])),
    ],
    "standardised": lambda x, n: [tf.image.per_image_standardization(x * 0.37 + (tf.cast(n, tf.float32) * 0.3 - 0.7))],
    "indexing": lambda x, n: [
        tf.gather(x, [2, 0], axis=-1),
        tf.gather(tf.range(50.0), n),
        tf.one_hot([n, n], 30, axis=0),
    ],
    "strings": lambda x, n: [
        tf.strings.to_number(text(n)),
        tf.strings.join([text(n), "x"]),
        tf.strings.substr(text(n), 0, 1),
    ],
    "csv": lambda x, n: tf.io.decode_csv(tf.strings.join([text(n), ",,a"]), [[0], [1.5], [""]]),
    "a crop of its own": lambda x, n: [tf.slice(x, [n % 3, n % 2, 0], [4, 4, 3])],
    "a flip of its own": lambda x, n: [tf.cond(n % 3 > 0, lambda: tf.reverse(x, [1]), lambda: x)],
    "a flip of two axes": lambda x, n: [tf.cond(n % 3 > 0, lambda: tf.reverse(x, [-1, 0]), lambda: x)],
    "a constant output": lambda x, n: [n, tf.constant([1.5, 2.5]), tf.clip_by_value(x, -0.5, 0.5)],
}


def lifted(folder, function, epochs=1, threads=1):
    with old_graph():
        values = function(*decode(records(shards(folder, 7, 5), epochs)))
        return survey.describe(tuple(tf.nest.flatten(v1.train.batch(list(values), 4, threads))))


def modes(description, **facts):
    (stage,) = description.stages(Map)
    return [segment.mode for segment in schedule.split(stage.fragment, vector_front=True, vector_end=True, **facts)]


@pytest.mark.parametrize("name", VECTORISED)
def test_whole_chunks_give_the_same_bits_as_single_records(name, tmp_path):
    description = lifted(tmp_path, VECTORISED[name])
    assert modes(description) == [Mode.VECTOR]
    assert from_dataset(description) == from_queues(description)


def test_only_the_part_that_must_is_run_for_each_record(tmp_path):
    description = lifted(tmp_path, lambda x, n: [tf.cast(tf.exp(tf.reduce_mean(x, 0)), tf.float64), n])
    assert modes(description) == [Mode.VECTOR, Mode.PARALLEL, Mode.VECTOR]
    assert from_dataset(description) == from_queues(description)


@pytest.mark.parametrize(("axes", "copies"), [([0], 1), ([0, 2], 1), ([1], 1), (None, 46)])
def test_a_float_sum_that_is_long_or_across_other_axes_is_left_to_single_records(axes, copies, tmp_path):
    assert Mode.PARALLEL in modes(lifted(tmp_path, lambda x, n: [tf.reduce_sum(tf.tile(x, [copies, 1, 1]), axes)]))


@pytest.mark.parametrize(("scale", "is_quick"), [(lambda x: x, True), (lambda x: x * 1e-42, False)])
def test_ragged_records_stay_on_one_thread_unless_floats_are_computed(scale, is_quick, tmp_path):
    with old_graph():
        parsed = tf.io.parse_single_example(records(shards(tmp_path, 7, 5)), FEATURES)
        values = tf.cast(tf.io.decode_raw(parsed["image"], tf.uint8)[: parsed["label"] % 5 + 1], tf.float32)
        description = survey.describe(tuple(v1.train.batch([scale(values), tf.size(values)], 4, dynamic_pad=True)))
    assert decoders._is_quick(description.stages(Map)[0]) is is_quick
    assert from_dataset(description) == from_queues(description)


def test_a_compiled_transpose_gives_the_same_bits(tmp_path):
    np.random.RandomState(0).randint(0, 256, (9, 3073), np.uint8).tofile(tmp_path / "cifar")
    with old_graph():
        files = v1.train.string_input_producer([str(tmp_path / "cifar")], 1)
        values = tf.io.decode_raw(v1.FixedLengthRecordReader(3073).read(files)[1], tf.uint8)
        image = tf.cast(tf.transpose(tf.reshape(values[1:], [3, 32, 32]), [1, 2, 0]), tf.float32)
        description = survey.describe(tuple(v1.train.batch([image * 0.3 + 0.7, values[0]], 4)))
    assert modes(description, equal_lengths=True) == [Mode.VECTOR]
    assert from_dataset(description) == from_queues(description)


def test_each_example_gets_a_draw_of_its_own(tmp_path):
    def augment(image, label):
        return [
            tf.image.random_flip_left_right(
                tf.image.random_crop(tf.reshape(tf.range(16) + 0 * label, [4, 4, 1]), [2, 2, 1])
            ),
            label,
        ]

    description = lifted(tmp_path, augment, epochs=100)
    assert modes(description) == [Mode.VECTOR]
    crops = np.concatenate([crops for crops, _ in datasets.dataset(description)]).reshape(1200, 4)
    _, counts = np.unique(crops, axis=0, return_counts=True)
    assert len(counts) == 3 * 3 * 2
    assert counts.max() < 140


def test_a_flip_that_runs_for_each_record_uses_the_draw_made_for_its_chunk(tmp_path):
    def flip(image, label):
        ramp = tf.exp(tf.reshape([0.0, 1.0], [1, 2, 1]) + 0 * image[0, 0, 0])
        return [tf.exp(tf.image.random_flip_left_right(ramp))]

    description = lifted(tmp_path, flip, epochs=20)
    assert modes(description) == [Mode.VECTOR, Mode.PARALLEL]
    ramps = np.concatenate([batch for (batch,) in datasets.dataset(description)]).reshape(240, 2)
    assert 80 < (ramps[:, 0] > ramps[:, 1]).sum() < 160


def test_crops_coupled_by_a_seed_stay_in_step(tmp_path):
    def pair(image, label):
        return [
            tf.exp(tf.image.random_flip_up_down(tf.image.random_crop(image, [3, 3, 3], seed=5), seed=6)) for _ in "ab"
        ]

    pairs = list(datasets.dataset(lifted(tmp_path, pair, epochs=420, threads=4)))
    images, masks = (np.concatenate(side) for side in zip(*pairs, strict=True))
    assert len(images) == 5040
    assert np.array_equal(images, masks)
    assert len(np.unique(images.reshape(5040, -1), axis=0)) > 200


def test_an_untrue_shape_fails_as_it_does_in_the_queue(tmp_path):
    def untrue(image, label):
        values = tf.range(label % 2 + 1)
        values.set_shape([1])
        return [values]

    description = lifted(tmp_path, untrue)
    for engine in from_queues, from_dataset:
        with pytest.raises(tf.errors.InvalidArgumentError):
            engine(description)
