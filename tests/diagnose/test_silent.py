"""What doctor finds in a graph and its data, each beside a near miss that must draw nothing."""

import gzip
import io
import struct

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.diagnose.tools import (
    LABEL,
    assert_fault,
    assert_note,
    batch,
    edited,
    examined,
    example,
    file,
    labelled,
    noise,
    parsed,
    read,
    records,
    training_on,
)
from tf1compat.diagnose import datafiles, examination, rules
from tf1compat.pipeline.formats import Format

pytestmark = pytest.mark.usefixtures("graph")


def test_a_sound_pipeline():
    assert examined(batch(parsed(labelled(), num_epochs=1))) == []


def test_cut_inside_a_header():
    assert_fault(examined(batch(parsed(edited(labelled(), lambda data: data[:141])))), "record 5", "truncated")


def gzip_reader():
    return tf.TFRecordReader(options=tf.io.TFRecordOptions("GZIP"))


def test_gzip_without_its_trailer():
    name = edited(labelled(compression="GZIP"), lambda data: data[:-8])
    assert_fault(examined(batch(parsed(name, reader=gzip_reader()))), "truncated")


def test_concatenated_gzip():
    name = edited(labelled(compression="GZIP"), lambda data: data * 2)
    assert_note(examined(batch(parsed(name, reader=gzip_reader()))), "second gzip member")


def test_an_empty_shard():
    assert_fault(examined(batch(parsed([labelled(), file("b.tfrecords", b"")]))), "b.tfrecords is empty")


def shards(*counts, total=None):
    return [labelled(range(n), f"t-{i:05d}-of-{total or len(counts):05d}") for i, n in enumerate(counts)]


def test_shards():
    assert_fault(examined(batch(parsed(shards(8, 2, 8, 8)))), "t-00001-of-00004", "2 records", "others have 8")
    assert_fault(examined(batch(parsed(shards(8, 8, total=3)))), "missing: t-00002-of-00003")


def test_a_short_last_shard_or_a_chosen_few():
    assert examined(batch(parsed(shards(8, 8, 8, 2)))) == []
    assert examined(batch(parsed(shards(8, 8, 8)[:2]))) == []


def test_a_file_listed_twice():
    a, b = labelled(name="a"), labelled(name="b")
    assert examined(batch(parsed([a, b] * 2))) == []
    assert_note(examined(batch(parsed([a, b, a]))), "a is in the list of files 2 times")


def test_a_bad_record_far_into_the_data():
    name = records([example(label=1)] * 3000 + [example(label=[1, 2])])
    assert_fault(examined(batch(parsed(name))), "record 3001 of")


def test_remainder():
    assert examined(batch(parsed(labelled()), 3)) == []
    assert examined(batch(parsed(labelled(), num_epochs=1), 3, allow_smaller_final_batch=True)) == []
    assert examined(batch(parsed(labelled(), num_epochs=3), 3)) == []
    assert_note(examined(batch(parsed(labelled(), num_epochs=2), 3)), "last 1 of 16", "allow_smaller_final_batch")
    assert_fault(examined(batch(parsed(labelled(), num_epochs=1), 9)), "all of the 8 examples")


def test_lists_of_unequal_length():
    assert examined(batch(tf.train.slice_input_producer([np.arange(4), np.arange(4)]))) == []
    assert_fault(examined(batch(tf.train.slice_input_producer([np.arange(4), np.arange(6)]))), "lengths: 4, 6")


def test_constant_input():
    assert examined(batch(tf.constant(np.arange(4)), enqueue_many=True)) == []
    assert_note(examined(batch(tf.constant(np.arange(4)))), "enqueue_many=True")


def test_a_feed_ahead_of_the_queue():
    scale = tf.placeholder_with_default(np.int64(1), [], "scale")
    labels = batch(parsed(labelled())[0] * scale)
    assert examined(labels) == []
    assert_fault(examined(labels, fed=[scale.name]), "placeholder scale never reaches")


def test_one_reader_on_two_queues():
    reader = tf.TFRecordReader()
    train, _ = (batch(parsed(labelled(name=name), reader=reader)) for name in "ab")
    assert_fault(examined(train), "one TFRecordReader reads from 2 queues")


def fixed(data, *sizes, **options):
    return examined(batch(read(file("a.bin", data), tf.FixedLengthRecordReader(*sizes, **options))))


IDX = struct.pack(">4I", 0x803, 5, 4, 4) + bytes(80)


def test_fixed_length_records():
    assert fixed(noise(42).tobytes(), 14) == []
    assert fixed(noise(45).tobytes(), 14, 2, 1) == []
    assert fixed(IDX, 16, 16) == []
    assert fixed(gzip.compress(IDX, mtime=0), 16, 16, encoding="GZIP") == []
    assert_fault(fixed(noise(2 * 3074).tobytes(), 3073), "6148 bytes", "leaves 2", "CIFAR-100")
    assert_fault(fixed(IDX, 16), "idx", "header_bytes=16")
    assert_fault(fixed(IDX, 16, 8), "header_bytes=16")
    assert_fault(fixed(gzip.compress(IDX, mtime=0), 16, encoding="GZIP"), "header_bytes=16")
    assert_fault(fixed(gzip.compress(IDX, mtime=0), 16, 16), "encoding='GZIP'")
    assert_fault(fixed(bytes(3), 2, 4), "shorter than header_bytes=4")
    out = io.BytesIO()
    np.save(out, noise(5, 8))
    assert_fault(fixed(out.getvalue(), 8), ".npy", "header_bytes=128")


@pytest.mark.parametrize("reader", [tf.TextLineReader, tf.WholeFileReader, lambda: tf.FixedLengthRecordReader(9)])
def test_records_under_another_reader(reader):
    assert_fault(examined(batch(read(labelled(), reader()))), "is a TFRecord file", "tf.TFRecordReader")


def lines(data, skip=0):
    return examined(batch(tf.decode_csv(read(file("a.csv", data), tf.TextLineReader(skip)), [[""], [""]])))


def test_text():
    rows = b"a.png,1\nb.png,0\nc.png,1\n"
    assert lines(rows) == []
    assert lines(b"\xef\xbb\xbfname,label\r\n" + rows, skip=1) == []
    assert_fault(lines(b"name,label\n" + rows), "header", "skip_header_lines=1")
    assert_fault(lines(b"\xef\xbb\xbf" + rows), "BOM")
    assert_fault(lines(rows.replace(b"\n", b"\r")), "carriage return")
    assert_note(lines(rows * 2, skip=1), "looks like data")


def test_an_optional_feature():
    def optional(key):
        return examined(batch(parsed(labelled(), {key: tf.FixedLenFeature([], tf.int64, -1)})))

    assert optional("weight") == []
    assert_fault(optional("labels"), "'labels'", "default_value", "hold 'label'")


def stored(array, dtype):
    name = records([example(pixels=array.tobytes())] * 4)
    values = tf.decode_raw(parsed(name, {"pixels": tf.FixedLenFeature([], tf.string)})[0], dtype)
    return examined(batch(values, dynamic_pad=True))


def test_a_dtype_that_raises_nothing():
    floats = np.random.default_rng(0).normal(size=16)
    assert stored(np.float32(floats), tf.float32) == []
    assert stored(floats, tf.float64) == []
    assert stored(np.eye(4, dtype=np.float32), tf.float32) == []
    assert_fault(stored(np.float32(floats), tf.int32), "looks like float32", "reads it as int32")
    assert_fault(stored(np.arange(16, dtype=np.int32), tf.float32), "looks like int32")
    assert_fault(stored(floats, tf.float32), "looks like float64")


def test_storage():
    assert stored(noise(300), tf.uint8) == []
    assert_fault(stored(noise(300).astype(np.float64), tf.float64), "'pixels'", "float64", "uint8")
    name = records([example(pixels=noise(600))] * 4)
    assert_note(examined(batch(parsed(name, {"pixels": tf.FixedLenFeature([600], tf.int64)}))), "Int64List")


SORTED = np.arange(300) // 100


def shuffled(tensors, least, capacity):
    return examined(tf.train.shuffle_batch(tensors, 4, capacity, least), repeat=1)


def test_sorted_records():
    assert shuffled(parsed(labelled(SORTED)), 290, 400) == []
    assert shuffled(parsed(labelled(np.arange(300) % 3)), 10, 20) == []
    assert shuffled(parsed(labelled(np.arange(300))), 10, 20) == []
    assert_fault(shuffled(parsed(labelled(SORTED)), 10, 20), "sorted by 'label'", "about 100", "min_after_dequeue=10")
    assert_note(shuffled(parsed(labelled(SORTED)), 10, 400), "min_after_dequeue=10")
    assert_fault(shuffled([read(labelled(SORTED))], 10, 20), "sorted by 'label'")
    assert_fault(shuffled([tf.one_hot(parsed(labelled(SORTED))[0], 3)], 10, 20), "3 classes")


def test_a_file_for_each_class():
    files = [labelled([label] * 100, f"class{label}") for label in range(3)]
    assert_fault(shuffled(parsed(files, shuffle=True), 10, 20), "sorted")


def test_sorted_arrays():
    assert shuffled(tf.train.slice_input_producer([SORTED]), 10, 20) == []
    assert_fault(shuffled(tf.train.slice_input_producer([SORTED], shuffle=False), 10, 20), "sorted")


def test_sorted_data_without_a_shuffle_matters_only_to_training():
    labels = batch(parsed(labelled(SORTED)), 8)
    assert examined(labels) == []
    assert_fault(examined(training_on(labels)), "nothing shuffles it")


def test_a_rule_that_breaks_is_a_note(monkeypatch):
    def broken(use):
        raise KeyError("oops")

    monkeypatch.setattr(rules, "SILENT_IN_PIPELINE", (broken,))
    assert_note(examined(batch(parsed(labelled(), LABEL))), "`broken`", "oops")


def test_running_out_of_time_is_recorded(monkeypatch, graph):
    monkeypatch.setattr(examination, "SECONDS", -1)
    batch(parsed(labelled()))
    found = []
    hurried = examination.Examination(graph, found.append)
    hurried.of_unused(lambda runner: True)
    assert hurried.was_cut_short
    assert found == []


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\0"]), max_size=24).map(b"".join),
    st.builds(Format, st.just("text"), skip_header_lines=st.integers(0, 2))
    | st.builds(Format, st.just("fixed"), st.just(""), st.integers(1, 5), *[st.integers(0, 3)] * 3),
)
def test_files_are_cut_as_the_real_readers_cut_them(data, layout):
    with tf.Graph().as_default(), tf.Session() as session:
        names = tf.FIFOQueue(1, tf.string)
        sizes = layout.record_bytes, layout.header_bytes, layout.footer_bytes, layout.hop_bytes
        reader = (
            tf.TextLineReader(layout.skip_header_lines) if layout.kind == "text" else tf.FixedLengthRecordReader(*sizes)
        )
        step, real = reader.read(names), []
        session.run(names.enqueue(file("data", data)))
        session.run(names.close())
        with pytest.raises(tf.errors.OutOfRangeError):
            while True:
                real.append(tuple(session.run(step)))
    assert [(record.key, record.data) for record in datafiles.records("data", layout)] == real
