"""Second consumers, and pairs that come apart, each beside the way that keeps them whole."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from tests.diagnose.tools import (
    assert_fault,
    assert_note,
    batch,
    examined,
    example,
    file,
    parsed,
    read,
    records,
    training_on,
)

pytestmark = pytest.mark.usefixtures("graph")
SPEC = {"x": tf.FixedLenFeature([], tf.float32), "y": tf.FixedLenFeature([], tf.int64)}


def pair(**options):
    return parsed(records([example(x=i / 3, y=i) for i in range(8)]), SPEC, **options)


def rows(**options):
    return tf.train.slice_input_producer([np.arange(8) / 3, np.arange(8)], **options)


def columns():
    return tf.decode_csv(read(file("a.csv", b"1.5,0\n2.5,1\n"), tf.TextLineReader()), [[0.0], [0]])


def byte_ranges():
    values = tf.decode_raw(read(file("a.bin", bytes(range(200, 240))), tf.FixedLengthRecordReader(4)), tf.uint8)
    return values[0], values[1:]


@pytest.mark.parametrize("make", [lambda: batch(pair()), pair, rows, columns, byte_ranges])
def test_separate_fetches(make):
    x, y = make()
    assert examined([x, y]) == []
    assert_fault(examined(x * 2, y), "loop:2", "loop:1", "sess.run([")


def test_a_summary_on_its_own():
    x, y = batch(pair(num_epochs=1))
    step, summary = training_on(x, y), tf.summary.histogram("x", x)
    assert examined([step, summary]) == []
    assert examined(step, tf.summary.scalar("rate", 0.1)) == []
    assert_fault(examined(step, summary), "loop:2", "summary", "3 of 6 batches")


def test_a_summary_of_endless_shuffled_input_loses_nothing():
    x, y = batch(rows())
    assert_note(examined(training_on(x, y), tf.summary.histogram("x", x)), "summary")


def test_the_loss_fetched_after_the_training_step():
    x, y = batch(pair(num_epochs=1))
    assert examined(training_on(x, y), training_on(x)) == []
    assert_fault(examined(training_on(x, y), tf.reduce_sum(x)), "batch of its own", "the training step at loop:1")


def test_a_summary_of_one_example():
    x, y = pair(num_epochs=1)
    assert_fault(examined([batch([x, y]), tf.summary.scalar("x", x)]), "summary made at", "before the batch")


def test_a_label_from_before_the_batch():
    x, y = pair()
    assert_fault(examined([batch(x), y]), "before the batch together with the batch")


def test_a_second_batcher():
    tensors = pair(num_epochs=1)
    first, second = batch(tensors), batch(tensors)
    assert examined(training_on(*first, *second)) == []
    assert_fault(examined(first), "two consumers", "never fetched")


def test_parts_batched_separately():
    x, y = pair()
    assert_fault(examined([batch(x), batch(y)]), "do not pair up", "one call")


def test_several_readers_into_one_queue():
    files = tf.train.string_input_producer([records([example(x=0.5, y=1)] * 4)], num_epochs=1)
    branches = [tf.parse_single_example(tf.TFRecordReader().read(files)[1], SPEC) for _ in range(3)]
    assert examined(tf.train.batch_join(branches, 2)) == []


def test_one_read_for_each_part():
    files, reader = tf.train.string_input_producer([records([example(x=0.5, y=1)] * 4)]), tf.TFRecordReader()
    first, second = (tf.parse_single_example(reader.read(files)[1], SPEC) for _ in range(2))
    assert examined(batch([first["x"], first["y"], second["x"], second["y"]])) == []
    other = tf.train.string_input_producer(["train.tfrecords"])
    reader = tf.TFRecordReader()
    first, second = (tf.parse_single_example(reader.read(other)[1], SPEC) for _ in range(2))
    assert_fault(examined(batch([first["x"], second["y"]])), "an element of their own")


def names(stem, count=8, **options):
    return tf.train.string_input_producer([f"{stem}{i}" for i in range(count)], **options).dequeue()


@pytest.mark.parametrize(
    ("first", "second", "threads", "words"),
    [
        ({"shuffle": False}, {"shuffle": False}, 1, None),
        ({"seed": 1}, {"seed": 1}, 1, None),
        ({}, {"count": 3}, 4, None),
        ({"seed": 1}, {"seed": 2}, 1, ["different seeds"]),
        ({}, {}, 1, ["without a common seed"]),
        ({}, {"shuffle": False}, 1, ["only one shuffles"]),
        ({"seed": 1}, {"seed": 1}, 4, ["4 threads", "num_threads=1"]),
        ({"shuffle": False}, {"shuffle": False, "count": 7}, 1, ["7 and 8"]),
    ],
)
def test_two_producers(first, second, threads, words):
    found = examined(batch([names("photo", **first), names("mask", **second)], num_threads=threads))
    if words:
        assert_fault(found, *words)
    else:
        assert found == []


def test_a_graph_seed_is_not_a_common_seed():
    tf.set_random_seed(1)
    assert_fault(examined(batch([names("photo"), names("mask")])), "shuffle separately")


def test_two_pipelines_in_one_step():
    def column(values, **options):
        return tf.train.slice_input_producer([values], **options)

    x, y = np.ones((8, 3)), np.arange(8)
    assert examined([batch(column(x, shuffle=False)), batch(column(y, shuffle=False))]) == []
    assert examined([batch(column(x)), batch(column(x))]) == []
    assert examined([batch(rows()), batch(rows())]) == []
    assert_fault(examined([batch(column(x)), batch(column(y))]), "shuffle separately")
    pools = [tf.train.shuffle_batch(column(values, shuffle=False), 2, 9, 4, seed=1) for values in (x, y)]
    assert_fault(examined(pools), "even with a seed")


def cropped(seeds, threads):
    pictures = tf.train.slice_input_producer([np.ones((4, 5, 5, 1))] * 2)
    crops = [tf.random_crop(picture, [3, 3, 1], seed=seed) for picture, seed in zip(pictures, seeds, strict=True)]
    return examined(batch(crops, num_threads=threads))


def test_ops_that_share_a_seed():
    assert cropped([7, 7], 1) == []
    assert_fault(cropped([7, 7], 4), "share a seed", "4 threads")
    assert_note(cropped([None, None], 1), "random_crop", "draw separately")


def test_one_seed_along_one_picture_pairs_nothing():
    (image,) = tf.train.slice_input_producer([np.ones((4, 5, 5, 1))])
    image = tf.image.random_flip_up_down(tf.image.random_flip_left_right(image, seed=1), seed=1)
    assert examined(batch(image, num_threads=4)) == []


def test_cond_between_two_batches():
    train, valid = batch(pair(num_epochs=1)), batch(pair(num_epochs=1))
    chosen = tf.cond(tf.placeholder(tf.bool, []), lambda: train, lambda: valid)
    assert_fault(examined(chosen), "tf.cond", "both queues")
