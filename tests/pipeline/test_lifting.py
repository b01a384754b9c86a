"""Each way of building a pipeline lifts, and tf.data then gives what the real queues give."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.graphs import (
    FEATURES,
    decode,
    from_dataset,
    from_feeder,
    from_queues,
    old_graph,
    pixels,
    records,
    shards,
    v1,
)
from tf1compat.crosscheck import Settings, compare_engines
from tf1compat.pipeline import survey

WORDS = {"words": tf.io.VarLenFeature(tf.int64), "label": tf.io.FixedLenFeature([], tf.int64)}
IN_ORDER, ANY_ORDER = [], []


def in_order(flow):
    IN_ORDER.append(flow)
    return flow


def any_order(flow):
    ANY_ORDER.append(flow)
    return flow


def words(names, **options):
    parsed = tf.io.parse_single_example(records(names, **options), WORDS)
    return parsed["words"], parsed["label"]


@in_order
def batches_run_across_files_and_epochs(names, folder):
    return v1.train.batch(decode(records(names, epochs=2)), 8, allow_smaller_final_batch=True)


@in_order
def endless_with_no_batching_queue(names, folder):
    return decode(records(names, epochs=None))


@in_order
def seeded_file_shuffle(names, folder):
    return v1.train.batch(decode(records(names, epochs=4, shuffle=True, seed=3)), 5)


@in_order
def graph_seed(names, folder):
    v1.set_random_seed(7)
    image, label = decode(records(names, epochs=2, shuffle=True))
    return v1.train.batch([tf.image.random_flip_left_right(tf.image.random_crop(image, [4, 4, 3])), label], 5)


@in_order
def seeded_draw_that_depends_on_the_record(names, folder):
    image, label = decode(records(names, epochs=2))
    pick = tf.random.uniform([], 0, label + 1, tf.int32, seed=1)
    noise = tf.cond(pick > 3, lambda: tf.random.normal([], seed=2), lambda: tf.constant(0.0))
    return v1.train.batch([image + noise, pick], 4)


@in_order
def keys_and_read_up_to(names, folder):
    keys, values = v1.TFRecordReader().read_up_to(v1.train.string_input_producer(names, 2, False), 4)
    return keys, tf.io.parse_example(values, FEATURES)["label"]


@in_order
def zlib(names, folder):
    packed = shards(folder, 3, 0, 4, compression="ZLIB")
    key, record = v1.TFRecordReader(options="ZLIB").read(v1.train.string_input_producer(packed, 1, False))
    return v1.train.batch([key, *decode(record)], 2)


@in_order
def match_filenames_once(names, folder):
    return v1.train.batch(decode(records(tf.identity(v1.train.match_filenames_once(str(folder / "part-*"))))), 5)


@in_order
def file_names_computed_in_the_graph(names, folder):
    for number in range(2):
        (folder / f"{number}.txt").write_text(f"header\na{number}\r\nb\rc\n")
    number = v1.train.range_input_producer(2, 1, shuffle=False).dequeue()
    queue = v1.FIFOQueue(4, tf.string, [[]])
    name = tf.strings.join([f"{folder}/", tf.strings.as_string(number), ".txt"])
    v1.train.add_queue_runner(v1.train.QueueRunner(queue, [queue.enqueue(name)]))
    return tuple(v1.TextLineReader(1).read(queue))


@in_order
def range_producer_dequeue_many(names, folder):
    return v1.train.range_input_producer(10, 3, seed=1).dequeue_many(4)


@in_order
def input_producer_of_rows(names, folder):
    return v1.train.input_producer(np.arange(24.0).reshape(8, 3), num_epochs=2, seed=5).dequeue_up_to(5)


@in_order
def slices_with_a_longer_list(names, folder):
    return v1.train.batch(v1.train.slice_input_producer([np.arange(7), np.arange(9) * 2.0], 2, seed=2), 3)


@in_order
def slices_of_a_variable(names, folder):
    data = v1.Variable(np.arange(20000.0).reshape(10, -1), trainable=False, collections=[])
    return v1.train.batch(v1.train.slice_input_producer([data], 1, shuffle=False), 3)


@in_order
def constants_with_no_producer(names, folder):
    return v1.train.batch([tf.range(5), tf.range(5) * 2], 3, enqueue_many=True)


@in_order
def limit_epochs(names, folder):
    return v1.train.batch([v1.train.limit_epochs(tf.range(5), 3)], 4, enqueue_many=True)


@in_order
def whole_files(names, folder):
    pictures = [str(folder / f"{number}.png") for number in range(5)]
    for number, name in enumerate(pictures):
        Image.fromarray(pixels(number)).save(name)
    key, content = v1.WholeFileReader().read(v1.train.string_input_producer(pictures, 2, seed=1))
    image = v1.image.resize_images(tf.image.decode_png(content, 3), [4, 4])
    return v1.train.batch([key, image], 3)


@in_order
def whole_files_read_up_to(names, folder):
    return tuple(v1.WholeFileReader().read_up_to(v1.train.string_input_producer(names, 1, False), 2))


@in_order
def identity_reader(names, folder):
    return tuple(v1.IdentityReader().read(v1.train.string_input_producer(["a", "b"], 2, False)))


@in_order
def keep_input(names, folder):
    image, label = decode(records(names))
    return v1.train.maybe_batch([image, label], label % 3 > 0, 4)


@in_order
def keep_rows(names, folder):
    values = v1.TFRecordReader().read_up_to(v1.train.string_input_producer(names, 1, False), 4)[1]
    parsed = tf.io.parse_example(values, WORDS)
    keep = parsed["label"] > 9
    return v1.train.maybe_batch(list(parsed.values()), keep, 3, enqueue_many=True, allow_smaller_final_batch=True)


@in_order
def sparse(names, folder):
    return v1.train.batch(words(names), 4, allow_smaller_final_batch=True)


@in_order
def sparse_with_keep_input(names, folder):
    ids, label = words(names)
    return v1.train.maybe_batch([ids, label], label % 5 > 0, 4)


@in_order
def sparse_beside_padding(names, folder):
    ids, label = words(names)
    return v1.train.batch([ids, ids.values, tf.strings.as_string(ids.values), label], 4, dynamic_pad=True)


@in_order
def parsing_after_batching(names, folder):
    parsed = tf.io.parse_example(v1.train.batch([records(names)], 4), FEATURES | WORDS)
    return tf.reshape(tf.io.decode_raw(parsed["image"], tf.uint8), [4, 90]), parsed["words"]


@in_order
def raw_bytes_of_differing_lengths(names, folder):
    (folder / "lines").write_text("a\nbcd\nef\nghij\n")
    line = v1.TextLineReader().read(v1.train.string_input_producer([str(folder / "lines")], 1))[1]
    return v1.train.batch([tf.cast(tf.io.decode_raw(line, tf.uint8), tf.int32) + 1], 2, dynamic_pad=True)


@in_order
def cond_case_and_while(names, folder):
    image, label = decode(records(names))
    image = tf.cond(label > 4, lambda: -image, lambda: image * 2)
    code = tf.case([(label < 3, lambda: label + 100), (label < 8, lambda: label + 200)], lambda: label)
    rows = tf.map_fn(tf.reduce_max, image)
    with tf.control_dependencies([tf.debugging.assert_less(label, 100)]):
        rows = tf.identity(rows)
    return v1.train.batch([rows, code], 4)


@in_order
def a_choice_among_one_branch(names, folder):
    image, label = decode(records(names))
    pick = tf.random.uniform([], maxval=1, dtype=tf.int32)
    chosen = tf.raw_ops.Switch(data=image, pred=tf.equal(pick, 0))[1]
    return v1.train.batch([tf.raw_ops.Merge(inputs=[chosen * 2])[0] + 1, label], 4)


@in_order
def a_queue_picked_by_a_constant(names, folder):
    queues = [v1.train.range_input_producer(rows, 2, shuffle=False) for rows in (3, 5)]
    return v1.train.batch([v1.QueueBase.from_list(1, queues).dequeue()], 3)


@in_order
def lookup_tables(names, folder):
    (folder / "vocabulary").write_text("3\n1\n7\n")
    from_file = tf.lookup.TextFileInitializer(str(folder / "vocabulary"), tf.string, -2, tf.int64, -1)
    word = tf.strings.as_string(decode(records(names))[1])
    return v1.train.batch([tf.lookup.StaticVocabularyTable(from_file, 5).lookup(word)], 4)


@in_order
def py_func(names, folder):
    image, label = decode(records(names))
    turned = v1.py_func(lambda values: values[::-1].copy(), [image], tf.float32)
    return v1.train.batch([turned, label], 4, shapes=[[6, 5, 3], []])


@in_order
def readers_in_step(names, folder):
    (folder / "labels").write_bytes(bytes(range(50, 70)))
    label = v1.FixedLengthRecordReader(1).read(v1.train.string_input_producer([str(folder / "labels")], 1))[1]
    return v1.train.batch([decode(records(names))[1], label], 3)


@in_order
def queues_in_series(names, folder):
    images, labels = v1.train.batch(decode(records(names)), 4)
    prefetch = v1.FIFOQueue(2, [tf.float32] * 2, [[4, 6, 5, 3], [4, 30]])
    v1.train.add_queue_runner(v1.train.QueueRunner(prefetch, [prefetch.enqueue([images, tf.one_hot(labels, 30)])]))
    return prefetch.dequeue()


@in_order
def seeded_shuffle_that_must_be_full(names, folder):
    return v1.train.shuffle_batch(decode(records(names, epochs=9)), 4, capacity=8, min_after_dequeue=7, seed=11)


@in_order
def seeded_shuffle_that_holds_all_the_input(names, folder):
    return v1.train.shuffle_batch(words(names, epochs=2), 4, capacity=200, min_after_dequeue=100, seed=12)


@any_order
def threads_and_shuffling(names, folder):
    return v1.train.shuffle_batch(decode(records(names, 3, True)), 4, 30, 10, num_threads=3)


@any_order
def endless_and_shuffled(names, folder):
    return v1.train.shuffle_batch(words(names, epochs=None, shuffle=True), 32, 3000, 1000, num_threads=2)


@any_order
def readers_share_a_file_queue(names, folder):
    files = v1.train.string_input_producer(names, 2)
    return v1.train.batch_join([decode(v1.TFRecordReader().read(files)[1]) for _ in range(3)], 5)


@any_order
def join_of_separate_sources(names, folder):
    return v1.train.shuffle_batch_join([decode(records([name])) for name in names], 4, 20, 5)


@any_order
def join_of_differing_branches(names, folder):
    record = records(names, epochs=20)
    branches = [
        (image * tf.random.uniform([], 1, top), label) for top in (1.01, 1.02) for image, label in [decode(record)]
    ]
    return v1.train.batch_join(branches, 5)


@any_order
def branches_that_differ_in_ops_but_not_in_value(names, folder):
    label = decode(records(names[1:2]))[1]
    return v1.train.batch_join([[label + label], [label * 2]], 2)


@any_order
def augmentation_under_threads(names, folder):
    image, label = decode(records(names, None, True))
    image = tf.image.random_brightness(tf.image.random_flip_up_down(tf.image.random_crop(image, [4, 4, 3])), 0.2)
    return v1.train.shuffle_batch([tf.image.per_image_standardization(image), label], 4, 30, 10, num_threads=2)


@any_order
def augmentation_with_few_labels(names, folder):
    image, label = decode(records(names[1:2], None))
    return v1.train.shuffle_batch([tf.image.random_brightness(image, 0.01), label // 2], 4, 30, 10)


@any_order
def random_numbers_from_python(names, folder):
    draws = np.random.RandomState(0)
    image, label = decode(records(names, epochs=10))
    noisy = v1.py_func(lambda values: values + np.float32(draws.rand()), [image], tf.float32)
    return v1.train.batch([noisy, label], 5, shapes=[[6, 5, 3], []])


@any_order
def padding_under_threads(names, folder):
    ids, label = words(names, epochs=2)
    return v1.train.batch([ids.values, label], 4, num_threads=3, dynamic_pad=True)


@any_order
def fixed_batch_size_after_a_shuffle(names, folder):
    parsed = tf.io.parse_example(v1.train.shuffle_batch([records(names, None)], 4, 20, 10), FEATURES)
    return tf.reshape(tf.io.decode_raw(parsed["image"], tf.uint8), [4, 90]), parsed["label"]


@any_order
def time_major_batches(names, folder):
    parsed = tf.io.parse_example(v1.train.shuffle_batch([records(names)], 4, 20, 10), FEATURES)
    return tf.transpose(tf.io.decode_raw(parsed["image"], tf.uint8)), parsed["label"]


@any_order
def threads_across_readers_in_step(names, folder):
    return v1.train.batch([decode(records(names))[0], decode(records(names))[1]], 4, num_threads=4)


@any_order
def two_shuffled_sources(names, folder):
    pair = [decode(records(files, None, shuffle=True))[0] for files in (names[:2], names[1:])]
    return v1.train.shuffle_batch([tf.image.random_flip_left_right(image) for image in pair], 4, 30, 10)


@any_order
def two_shuffled_batches_in_one_queue(names, folder):
    pair = [v1.train.shuffle_batch([decode(records([name], None))[1]], 2, 8, 4) for name in names[:2]]
    return v1.train.batch(pair, 4, enqueue_many=True)


def lifted(flow, folder):
    with old_graph():
        outputs = flow(shards(folder, 9, 4, 10), folder)
    return survey.describe(tuple(outputs) if isinstance(outputs, list) else outputs)


@pytest.mark.parametrize("flow", IN_ORDER, ids=lambda flow: flow.__name__)
def test_tf_data_gives_the_very_same_batches(flow, tmp_path):
    description = lifted(flow, tmp_path)
    expected = from_queues(description, 60)
    assert len(expected) >= 2
    assert from_dataset(description, 60) == expected
    assert from_feeder(description, 60) == expected


@pytest.mark.parametrize("flow", ANY_ORDER, ids=lambda flow: flow.__name__)
def test_tf_data_gives_the_same_examples(flow, tmp_path):
    verdict = compare_engines(lifted(flow, tmp_path), Settings())
    assert verdict
    assert verdict.examples >= 4


def test_the_description_prints_each_stage_with_its_line(tmp_path):
    lines = repr(lifted(threads_and_shuffling, tmp_path)).splitlines()
    assert [line.split()[0] for line in lines] == ["pipeline", "produce", "read", "decode", "queue", "batch", "->"]
    assert "3 rows, shuffled, 3 epochs" in lines[1]
    assert "graphs.py:" in lines[1]
    assert f"test_lifting.py:{threads_and_shuffling.__code__.co_firstlineno + 2}" in lines[5]
    assert lines[6].endswith("float32[4,6,5,3], int32[4]")


def test_a_cut_list_and_crossed_pairs_are_noted(tmp_path):
    assert "lists of 7, 9" in lifted(slices_with_a_longer_list, tmp_path).notes[0]
    assert "can cross pairs" in lifted(threads_across_readers_in_step, tmp_path).notes[0]
