"""Records that a decoder rejects. Each case is sound but for one element, which must be the one named."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from tests.diagnose.tools import (
    LABEL,
    assert_says,
    batch,
    diagnosis,
    example,
    feature,
    file,
    labelled,
    noise,
    parsed,
    picture,
    read,
    records,
)
from tf1compat.diagnose import rules

pytestmark = pytest.mark.usefixtures("graph")
PIXELS = {"pixels": tf.FixedLenFeature([], tf.string)}


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (example(labels=1), ["no feature 'label'", "holds 'labels'", "Earlier records have it"]),
        (example(label=1.5), ["FloatList", "tf.int64", "tf.float32"]),
        (example(label=b"1"), ["BytesList", "tf.string"]),
        (example(label=[1, 2, 3]), ["3 values in 'label'", "needs 1", "FixedLenFeature([3]"]),
        (b"plain words", ["not a tf.train.Example", "text"]),
    ],
    ids=range(5),
)
def test_feature(odd, words):
    name = records([example(label=0)] * 2 + [odd])
    assert_says(diagnosis(batch(parsed(name))), "record 3 of train.tfrecords", *words)


def test_a_misspelled_feature_among_optional_ones():
    spec = {"extra": tf.VarLenFeature(tf.int64), "a": tf.FixedLenFeature([], tf.int64, 0), "lable": LABEL["label"]}
    assert_says(diagnosis(batch(parsed(labelled(), spec)[2])), "no feature 'lable'", "Did you mean 'label'?")


def sequence(*steps):
    lists = tf.train.FeatureLists(feature_list={"tokens": tf.train.FeatureList(feature=list(map(feature, steps)))})
    return tf.train.SequenceExample(feature_lists=lists).SerializeToString()


def test_a_step_of_a_feature_list():
    spec = {"tokens": tf.FixedLenSequenceFeature([], tf.int64)}
    _, lists = tf.parse_single_sequence_example(read(records([sequence(1, 2), sequence(1, [2, 3])])), None, spec)
    assert_says(diagnosis(batch(lists["tokens"], dynamic_pad=True)), "record 2", "2 values in 'tokens'")


def test_a_feature_list_parsed_as_a_feature():
    text = diagnosis(batch(parsed(records([sequence(1)]), {"tokens": LABEL["label"]})))
    assert_says(text, "parse_single_sequence_example")


def test_records_read_as_lines():
    assert_says(diagnosis(batch(parsed(labelled(), reader=tf.TextLineReader()))), "TextLineReader", "TFRecordReader")


def test_the_key_parsed_in_place_of_the_value():
    key, _ = tf.TFRecordReader().read(tf.train.string_input_producer([labelled()]))
    assert_says(diagnosis(batch(tf.parse_single_example(key, LABEL)["label"])), "this is the key")


def test_through_queues_in_series_and_a_batch():
    name = records([example(label=0)] * 6 + [example(label=0.5)] + [example(label=0)])
    serialised = tf.train.shuffle_batch([read(name)], 4, 20, 2, num_threads=2)
    labels = tf.parse_example(serialised, LABEL)["label"]
    assert_says(diagnosis(batch(labels, enqueue_many=True), steps=100), "record 7 of", "FloatList")


def test_in_a_pipeline_that_the_lifter_declines():
    (label,) = parsed(records([example(label=0), example(label=0.5)]))
    batch(label)
    assert_says(diagnosis(batch(label), steps=100), "record 2 of", "FloatList")


def test_in_the_script_s_own_step():
    assert_says(diagnosis(parsed(records([example(label=0), example()]))), "record 2 of", "no feature 'label'")


def raw(odd, dtype=tf.uint8, sound=2):
    name = records([example(pixels=bytes(48 * dtype.size))] * sound + [example(pixels=odd)])
    return diagnosis(batch(tf.reshape(tf.decode_raw(parsed(name, PIXELS)[0], dtype), [4, 4, 3])))


@pytest.mark.parametrize(
    ("odd", "dtype", "sound", "words"),
    [
        (noise(64).tobytes(), tf.uint8, 5, ["record 6 of", "64 bytes in 'pixels'", "needs 48", "RGBA"]),
        (noise(16).tobytes(), tf.uint8, 2, ["16 bytes", "probably grey"]),
        (noise(75).tobytes(), tf.uint8, 2, ["75 bytes", "perhaps 5x5", "Resize"]),
        ((noise(48) / 7).tobytes(), tf.uint8, 0, ["384 bytes", "tf.float64) in place of tf.uint8"]),
        (np.float32(noise(48) / 7).tobytes(), tf.uint8, 0, ["tf.float32) in place of"]),
        (noise(48).astype(np.int64).tobytes(), tf.int32, 0, ["tf.int64) in place of tf.int32"]),
        (noise(48).tobytes(), tf.float32, 0, ["12 float32 values", "tf.uint8"]),
        (noise(47).tobytes(), tf.float32, 1, ["47 bytes", "not a multiple of 4"]),
        (picture(kind="JPEG"), tf.uint8, 0, ["JPEG picture of 4x4", "decode_jpeg"]),
        (b"", tf.uint8, 1, ["0 bytes"]),
    ],
    ids=range(10),
)
def test_raw_bytes(odd, dtype, sound, words):
    assert_says(raw(odd, dtype, sound), *words)


def test_raw_bytes_that_fit():
    assert raw(noise(48).tobytes()) is None


def test_raw_bytes_in_a_batch_are_counted_for_one_record():
    name = records([example(pixels=bytes(size)) for size in (48, 48, 48, 64)])
    values = tf.decode_raw(tf.parse_example(batch(read(name), 4), PIXELS)["pixels"], tf.uint8)
    assert_says(diagnosis(tf.reshape(values, [4, 4, 4, 3])), "record 4 of", "64 bytes", "needs 48")


def test_a_fixed_length_record_too_short_for_its_slices():
    values = tf.decode_raw(read(file("a.bin", bytes(96)), tf.FixedLengthRecordReader(48)), tf.uint8)
    assert_says(diagnosis(batch(tf.reshape(values[1:49], [4, 4, 3]))), "47 values", "needs 48", "record_bytes")


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (picture("L"), ["grey", "channels=3"]),
        (picture("RGBA"), ["RGBA", "channels=3"]),
        (picture(size=(6, 5)), ["6x5", "[5, 6, 3]", "[4, 4, 3]", "Resize"]),
        (picture(size=(40, 40), kind="JPEG")[:900], ["truncated JPEG"]),
        (picture()[:60], ["truncated PNG"]),
        (b"", ["is empty"]),
        (b"<html>404</html>", ["HTML"]),
        (picture(kind="TIFF"), ["TIFF"]),
        (picture(kind="WEBP"), ["WebP"]),
    ],
    ids=range(9),
)
def test_picture(odd, words):
    image = tf.image.decode_png(read([file("a.png", picture()), file("b.png", odd)], tf.WholeFileReader()))
    image.set_shape([4, 4, 3])
    assert_says(diagnosis(batch(image)), "b.png", *words)


def test_a_picture_smaller_than_the_crop():
    (name,) = tf.train.slice_input_producer([[file("a.png", picture(size=(8, 8))), file("b.png", picture())]])
    image = tf.random_crop(tf.image.decode_image(tf.read_file(name), channels=3), [6, 6, 3])
    assert_says(diagnosis(batch(image)), "b.png", "4x4", "smaller than the crop")


def test_raw_pixels_taken_for_a_picture():
    image = tf.image.decode_jpeg(parsed(records([example(pixels=noise(48).tobytes())]), PIXELS)[0], 3)
    assert_says(diagnosis(batch(tf.reshape(image, [4, 4, 3]))), "'pixels' in record 1", "decode_raw")


def table(data, defaults=((0.0,), (0,)), **options):
    line = read(file("table.csv", data), tf.TextLineReader(**options))
    return diagnosis(batch(tf.decode_csv(line, list(map(list, defaults)))))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"size,label\n1.5,0\n", ["line 1 of table.csv", "skip_header_lines=1"]),
        (b"My table\nsize,label\n1.5,0\n", ["skip_header_lines=2"]),
        (b"\xef\xbb\xbf1.5,0\n", ["line 1 of", "BOM"]),
        (b"1.5,0\r\n\r\n", ["line 2 of", "blank"]),
        (b"1.5,0\n2.5,1,7\n", ["line 2 of", "3 fields", "record_defaults has 2"]),
        (b"1.5,0,\n", ["trailing delimiter"]),
        (b"1.5;0\n", ["field_delim=';'"]),
        (b"1.5\t0\n", ["field_delim='\\t'"]),
        (b"1.5,0\n2.5,1.0\n", ["line 2 of", "'1.0' in column 2", "int32", "[0.0]"]),
        (b"1.5,0\nNA,1\n", ["line 2 of", "na_value='NA'"]),
        (b"1.5,99999999999\n", ["tf.int64"]),
        (b'"1,5",0\n', ["decimal point"]),
        (b'"1,200.5",0\n', ["thousands"]),
        (b'"a\nb",0\n', ["line 1 of", "opens a quote"]),
        (b'1.5,0\n"2\n",1\n', ["line 2 of", "quote", "newline"]),
        (b'1"5,0\n', ["quote inside"]),
        (b"1.5,0\r2.5,1\r", ["carriage return"]),
        ("1.5,0\n".encode("utf-16"), ["UTF-16"]),
    ],
)
def test_line(data, words):
    assert_says(table(data), *words)


def test_lines_are_counted_with_their_header():
    assert_says(table(b"size,label\n1.5,0\nx,1\n", skip_header_lines=1), "line 3 of")


def test_lines_that_fit():
    assert table(b'size,label\r\n"1.5",\r\n', skip_header_lines=1) is None


def test_a_required_field():
    line = read(file("table.csv", b"1,2\n3,\n"), tf.TextLineReader())
    assert_says(
        diagnosis(batch(tf.decode_csv(line, [[0], tf.constant([], tf.int32)]))), "line 2 of", "column 2", "required"
    )


def test_a_word_taken_for_a_number():
    number = tf.string_to_number(read(file("labels.txt", b"1\n2\ncat\n"), tf.TextLineReader()))
    assert_says(diagnosis(batch(number)), "line 3 of labels.txt", "'cat'")


def test_a_list_that_runs_out():
    rows = tf.train.slice_input_producer([np.arange(5), np.arange(3)], shuffle=False)
    assert_says(diagnosis(batch(rows)), "different lengths: 5, 3")


def test_a_length_that_varies():
    (tokens,) = parsed(
        records([example(tokens=[1, 2]), example(tokens=[1, 2, 3])]), {"tokens": tf.VarLenFeature(tf.int64)}
    )
    assert_says(diagnosis(batch(tokens.values, shapes=[[2]])), "record 2 of", "'tokens' has shape [3]", "dynamic_pad")


def test_an_unknown_failure_shows_the_real_error_and_the_record():
    def refuse(label):
        if label == 3:
            raise KeyError("no such class")
        return label

    label = tf.py_func(refuse, parsed(labelled()), tf.int64)
    assert_says(diagnosis(batch(label, shapes=[[]])), "py_func fails on record 4 of", "no such class")


def test_a_failure_that_cannot_be_repeated_shows_the_real_error():
    label = tf.py_func(lambda: 1 // 0, [], tf.int64)
    assert_says(diagnosis(batch(label, shapes=[[]])), "runner failed", "ZeroDivisionError")


def test_a_rule_that_breaks_hides_nothing(monkeypatch):
    monkeypatch.setattr(rules, "DECODING", (lambda culprit: 1 // 0,))
    assert_says(diagnosis(batch(parsed(records([example()])))), "record 1 of", "label", "is required")


def test_counter_not_initialised():
    text = diagnosis(batch(parsed(labelled(), num_epochs=1)), initialise=False)
    assert_says(text, "num_epochs", "local_variables_initializer")


def test_file_list_not_initialised():
    text = diagnosis(batch(parsed(tf.train.match_filenames_once(labelled()))), initialise=False)
    assert_says(text, "match_filenames_once", "local_variables_initializer")


def test_global_variable_not_initialised():
    text = diagnosis(batch(parsed(labelled())[0] + tf.Variable(1, dtype=tf.int64, name="shift")), initialise=False)
    assert_says(text, "shift", "global_variables_initializer")


def test_table_not_initialised():
    lookup = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], ["a"], tf.int64, tf.string), "")
    assert_says(diagnosis(batch(lookup.lookup(parsed(labelled())[0])), initialise=False), "tables_initializer")


def test_placeholder_ahead_of_the_queue():
    label = parsed(labelled())[0] * tf.placeholder(tf.int64, [], "scale")
    assert_says(diagnosis(batch(label)), "placeholder scale", "feed_dict")
