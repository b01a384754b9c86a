"""Errors raised while a graph is built."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from tests.diagnose.tools import assert_says, batch, example, file, parsed, picture, read, records, text_of
from tf1compat.diagnose import rules
from tf1compat.diagnose.finding import first_fault
from tf1compat.diagnose.rules import eager
from tf1compat.legacy.settings import settings

pytestmark = pytest.mark.usefixtures("graph")


def said(build):
    with pytest.raises((ValueError, TypeError, IndexError, AttributeError, RuntimeError)) as caught:
        build()
    finding = first_fault(rules.BUILDING, caught.value)
    return finding and text_of(finding)


def test_lists():
    assert_says(said(lambda: tf.train.string_input_producer([])), "empty list")
    assert_says(said(lambda: tf.train.string_input_producer("a.csv")), "takes a list")
    assert_says(said(lambda: tf.read_file(tf.train.slice_input_producer([[], []])[0])), "is empty")


def test_floats_for_names_are_not_an_empty_list():
    assert said(lambda: tf.read_file(tf.train.slice_input_producer([[1.0]])[0])) is None


def test_open_shapes():
    def values(*sizes):
        name = records([example(pixels=bytes(size)) for size in sizes])
        return tf.decode_raw(parsed(name, {"pixels": tf.FixedLenFeature([], tf.string)})[0], tf.uint8) + 1

    assert_says(said(lambda: batch(values(48, 48))), "DecodeRaw at", "'pixels'", "set_shape([48])")
    assert_says(said(lambda: tf.train.shuffle_batch({"x": values(3, 5)}, 2, 9, 3)), "[3], [5]", "dynamic_pad")
    assert_says(said(lambda: tf.train.batch_join([[tf.py_func(np.ones, [3], tf.float64)]], 2)), "PyFunc", "set_shape")
    files = [file("a.png", picture()), file("b.png", picture(size=(5, 5)))]
    image = tf.image.decode_image(read(files, tf.WholeFileReader()))
    assert_says(said(lambda: batch(image)), "[4, 4, 3], [5, 5, 3]", "resize")
    assert_says(said(lambda: tf.image.resize_images(image, [2, 2])), "set_shape([None, None, 3])")


def test_another_mistake_in_a_batch_call_draws_nothing():
    assert said(lambda: tf.train.shuffle_batch([tf.constant(1)], 2, 3, 9)) is None


@pytest.mark.parametrize(
    "build",
    [lambda: tf.constant(1).numpy(), lambda: list(tf.data.Dataset.range(2)), lambda: tf.summary.create_file_writer],
)
def test_tensorflow_2_code(build, monkeypatch):
    monkeypatch.setattr(eager, "_names_used", set)
    assert_says(said(build), "--eager")
    monkeypatch.setattr(eager, "_names_used", lambda: {"Session"})
    assert said(build) is None


def test_tensorflow_1_code_under_eager(monkeypatch):
    import tensorflow

    monkeypatch.setattr(settings, "eager", True)
    assert_says(said(lambda: tensorflow.Session), "without --eager")
    assert said(lambda: tensorflow.Sesion) is None
