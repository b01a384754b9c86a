"""Paths, formats, compression and damage, as they stop a real runner."""

import gzip
import io

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from tests.diagnose.tools import assert_says, batch, diagnosis, edited, file, labelled, parsed, picture

pytestmark = pytest.mark.usefixtures("graph")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("data/train.tfrecord", ["does not exist", "Did you mean data/train.tfrecords?"]),
        ("data/Train.TFRecords", ["case", "data/train.tfrecords"]),
        ("date/train.tfrecords", ["no folder date", "Did you mean data/train.tfrecords?"]),
        ("datatrain.tfrecords", ["slash is missing", "data/train.tfrecords"]),
        ("train.tfrecords", ["Did you mean data/train.tfrecords?"]),
        ("data\train.tfrecords", ["backslash", "a tab", "data/train.tfrecords exists"]),
        ("data\\train.tfrecords", ["backslash", "only on Windows"]),
        ("data/train.tfrecords\n", ["ends with a newline", "strip()"]),
        ("data/train.tfrecords\r", ["carriage return"]),
        (" data/train.tfrecords", ["starts with a space"]),
        ("\ufeffdata/train.tfrecords", ["BOM", "utf-8-sig"]),
        ("data/train.tfrecords 3", ["more after it", "Split"]),
        ("b'data/train.tfrecords'", ["quotes are part"]),
        ("data/*.tfrecords", ["pattern", "matches 1 file", "match_filenames_once"]),
        ("~/no-such-data.tfrecords", ["expanduser"]),
        ("data", ["is a folder"]),
        ("", ["name is empty"]),
        ("data/zzz", ["holds train.tfrecords"]),
    ],
)
def test_path(name, words):
    labelled(name="data/train.tfrecords")
    assert_says(diagnosis(batch(parsed(name))), *words)


def test_the_right_path_draws_nothing():
    assert diagnosis(batch(parsed(labelled(name="data/train.tfrecords")))) is None


def test_a_name_from_a_slice_producer():
    (name,) = tf.train.slice_input_producer([[file("a.png", b"x"), "b.png"]], shuffle=False)
    assert_says(diagnosis(batch(tf.read_file(name))), "'b.png' does not exist", "row 2")


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("data/*.tfrecord", ["no file matches data/*.tfrecord", "data/train.tfrecords"]),
        ("data/*.TFRECORDS", ["case"]),
        ("shards/*.tfrecords", ["no folder shards", "data/train.tfrecords"]),
        ("data//t*", ["doubled slash"]),
    ],
)
def test_pattern(pattern, words):
    labelled(name="data/train.tfrecords")
    assert_says(diagnosis(batch(parsed(tf.train.match_filenames_once(pattern)))), *words)


def test_an_empty_list_cast_to_strings():
    (name,) = tf.train.slice_input_producer([tf.cast([], tf.string)], num_epochs=1)
    assert_says(diagnosis(batch(name)), "empty")


@pytest.mark.parametrize(
    ("written", "told", "words"),
    [
        ("GZIP", "", ["compressed with GZIP", "TFRecordCompressionType.GZIP"]),
        ("ZLIB", "GZIP", ["compressed with ZLIB", "expects GZIP"]),
        (None, "GZIP", ["is not compressed", "Remove"]),
    ],
)
def test_compression(written, told, words):
    reader = tf.TFRecordReader(options=tf.io.TFRecordOptions(told))
    assert_says(diagnosis(batch(parsed(labelled(compression=written), reader=reader))), "train.tfrecords", *words)


def npy():
    out = io.BytesIO()
    np.save(out, np.arange(9))
    return out.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"<html><body>Sign in</body></html>", ["HTML", "download"]),
        (b"width,height\n1,2\n3,4\n", ["text", "TextLineReader"]),
        (gzip.compress(b"width,height\n1,2\n3,4\n", mtime=0), ["text, compressed with GZIP"]),
        (picture(), ["PNG", "WholeFileReader"]),
        (npy(), [".npy"]),
        (bytes(range(128, 256)), ["may not be a TFRecord", "FixedLengthRecordReader"]),
    ],
    ids=range(6),
)
def test_another_format(data, words):
    assert_says(diagnosis(batch(parsed([labelled(), file("other", data)]))), "other", *words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data[:185] + b"?" + data[186:], ["record 6 at byte 170", "checksum"]),
        (lambda data: data[:171] + b"?" + data[172:], ["record 6 at byte 170", "header"]),
        (lambda data: data[:190], ["record 6 at byte 170", "truncated"]),
    ],
)
def test_damage_is_placed_in_its_file(change, words):
    files = [labelled(name="a.tfrecords"), edited(labelled(name="b.tfrecords"), change)]
    assert_says(diagnosis(batch(parsed(files))), "b.tfrecords", *words)


def test_the_true_end_of_the_input():
    text = diagnosis(batch(parsed(labelled(range(7)), num_epochs=2), 4))
    assert_says(text, "num_epochs=2", "14 examples", "3 batches of 4", "last 2")


def test_an_early_end_is_not_called_the_true_one():
    text = diagnosis(batch(parsed(edited(labelled(), lambda data: data[:141]), num_epochs=1)))
    assert_says(text, "record 5", "truncated")
    assert "used up" not in text


def test_a_file_shorter_than_its_header_ends_everything():
    files = [file("a.bin", bytes(12)), file("b.bin", bytes(3)), file("c.bin", bytes(12))]
    reader = tf.FixedLengthRecordReader(2, header_bytes=4)
    record = reader.read(tf.train.string_input_producer(files, shuffle=False))[1]
    assert_says(diagnosis(batch(record)), "b.bin has 3 bytes", "header_bytes=4")
