"""Every producer, reader and form of batching."""

# ruff: noqa: E501 - a case is one line of an old script

import pickle

import pytest

from tests.migrate.tools import Table, examples, plain

PREAMBLE = r"""
    open("even.bin", "wb").write(bytes(range(3 + 5 * 8 + 2)))
    open("spare.bin", "wb").write(bytes(range(100, 152)))
    open("packed.bin", "wb").write(zlib.compress(bytes(range(43))))
    open("a.csv", "wb").write(b"x,y\r\n1,2.5\r\n3,\r\n5,6")
    open("b {0}'s.csv", "wb").write(b"x,y\n7,8\n9,10\n")
    open("returns.txt", "wb").write(b"a\rb\r\n\n\xff\r\r\nlast\r")
    CSV = ["a.csv", "b {0}'s.csv"]
    ZLIB = tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.ZLIB)
    write("z.tfrecords", range(6), ZLIB)
    PETS = ["%s.txt" % pet for pet in "ant bee cat dog emu".split()]
    for pet in PETS:
        open(pet, "w").write(pet)

    def keep_all(tensors, size=4, **options):
        return tf.train.batch(tensors, size, allow_smaller_final_batch=True, **options)
"""
IN_ORDER = {
    "across epochs": "return tf.train.batch(decode(records(epochs=2)), 5)",
    "endless": "return tf.train.batch(decode(records(epochs=None)), 5)",
    "dict": "image, label = decode(records()); return keep_all({'x': image, 'the y': label})",
    "dict after a filter": "image, label = decode(records()); return tf.train.maybe_batch({'x': image, 'y': label}, label > 2, 2)",
    "record keys": "return keep_all(tf.TFRecordReader(options=ZLIB).read(names(['z.tfrecords'])))",
    "header and footer": "return keep_all([tf.FixedLengthRecordReader(8, 3, 2).read(names(['even.bin'], 2))[1]])",
    "spare bytes": "return keep_all(tf.FixedLengthRecordReader(8, 3, 2).read(names(['spare.bin', 'even.bin'])))",
    "hop": "return keep_all(tf.FixedLengthRecordReader(8, 1, 2, hop_bytes=3).read(names(['even.bin'])))",
    "compressed bytes": "return keep_all(tf.FixedLengthRecordReader(8, 1, encoding='ZLIB').read(names(['packed.bin'])))",
    "csv": "key, line = tf.TextLineReader(1).read(names(CSV)); return keep_all([key, *tf.decode_csv(line, [[0], [-1.0]])])",
    "lone returns": "return keep_all(tf.TextLineReader().read(names(['returns.txt', 'a.csv'])))",
    "whole files": "return keep_all(tf.WholeFileReader().read(names(PETS)))",
    "pattern": "return keep_all([tf.WholeFileReader().read(names(tf.train.match_filenames_once('p*.png')))[1]])",
    "identity": "return keep_all(tf.IdentityReader().read(names(PETS[::-1])))",
    "read_up_to": "keys, _ = tf.TFRecordReader().read_up_to(names(), 5); return keep_all([keys], 2, dynamic_pad=True)",
    "enqueue_many": "return keep_all(tf.TextLineReader(1).read_up_to(names(CSV), 2), enqueue_many=True)",
    "rows filtered": """
        _, many = tf.TFRecordReader().read_up_to(names(), 5)
        labels = tf.parse_example(many, {"label": tf.FixedLenFeature([], tf.int64)})["label"]
        return tf.train.maybe_batch([labels], labels % 3 > 0, 2, enqueue_many=True)
    """,
    "seeded files": "return keep_all([names(PETS, 3, True, seed=7).dequeue()])",
    "seeded slices": "return keep_all(tf.train.slice_input_producer([pixels(0, 9, 40), np.arange(9.0), PETS + PETS[:4]], 2, seed=3))",
    "seeded range": "return keep_all([tf.train.range_input_producer(9, 2, seed=0).dequeue()])",
    "input_producer": "return tf.train.input_producer([[1.5, 2], [3, 4], [5, 6]], num_epochs=3, shuffle=False).dequeue_many(2)",
    "strings with NULs": "return keep_all(tf.train.slice_input_producer([[b'a\\0' * n for n in range(70)]], 1, False))",
    "tight seeded queue": "return tf.train.shuffle_batch(decode(records(epochs=2)), 3, 6, 5, seed=11)",
    "roomy seeded queue": "record = records(); return tf.train.shuffle_batch([sparse(record)], 5, 99, 20, seed=2, allow_smaller_final_batch=True)",
    "constants": "return tf.train.batch([tf.constant([1, 2, 3]), tf.constant(['a', 'b', 'c'])], 2, enqueue_many=True)",
    "limit_epochs": "return keep_all([tf.train.limit_epochs(tf.constant([1.0, 2.0]), 5)])",
    "padded": "record = records(); return keep_all({'ids': sparse(record).values, 'n': decode(record)[1]}, dynamic_pad=True)",
    "padded with sparse": "ids = sparse(records()); return keep_all([ids, ids.values], dynamic_pad=True)",
    "stated shapes": "return keep_all([tf.decode_raw(field(records(), 'image', tf.string), tf.uint8)], shapes=[[90]])",
    "parsed after batching": "return tf.parse_example(tf.train.batch([records()], 4), {'label': tf.FixedLenFeature([], tf.int64)})['label']",
    "readers in step": "return keep_all([*tf.TextLineReader().read(names(CSV)), decode(records())[1]])",
    "queues in series": "images, labels = tf.train.batch(decode(records()), 3); return keep_all([images[:, 0], labels * 2], 2)",
    "sequences": """
        context, lists = tf.parse_single_sequence_example(
            records(),
            {"label": tf.FixedLenFeature([], tf.int64), "ids": tf.VarLenFeature(tf.int64)},
            {"absent": tf.FixedLenSequenceFeature([2], tf.float32, allow_missing=True)})
        return keep_all([context["label"], context["ids"].values, lists["absent"]], dynamic_pad=True)
    """,
    "key left behind": """
        queue = tf.FIFOQueue(9, [tf.string] * 2, [[], []])
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(tf.TFRecordReader().read(names()))]))
        return keep_all(decode(queue.dequeue()[1]))
    """,
    "hand-made queue": """
        queue = tf.FIFOQueue(9, [tf.uint8, tf.int64], [[6, 5, 3], []], names=["image", "label"])
        image, label = decode(records())
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue({"image": image, "label": label})]))
        return queue.dequeue_up_to(5)
    """,
}
ANY_ORDER = {
    "shuffled": "return tf.train.shuffle_batch(decode(records(epochs=3, shuffle=True)), 4, 30, 9, num_threads=2)",
    "shuffled files": "return tf.train.shuffle_batch(tf.WholeFileReader().read(names(PETS, 2, True)), 2, 9, 3)",
    "readers on one queue": "queue = names(); return tf.train.batch_join([decode(tf.TFRecordReader().read(queue)[1]) for _ in 'ab'], 4)",
    "two sources": "return tf.train.batch_join([decode(records()), decode(records(files=FILES[:1]))], 4, allow_smaller_final_batch=True)",
    "buckets": """
        image, label = decode(records(epochs=2))
        _, batch = tf.contrib.training.bucket([image, label], tf.to_int32(label % 3), [2, 4, 8], 3)
        return batch
    """,
}
TABLE = Table(IN_ORDER | ANY_ORDER, PREAMBLE)
SEEDED = Table(
    {
        "graph seed": "image, label = decode(records(epochs=3, shuffle=True)); return tf.train.batch([tf.random_crop(image, [2, 2, 3]), label], 4)"
    },
    "tf.set_random_seed(42)",
)


IN_A_SESSION = """
import pickle
import tensorflow as tf
import ported

firsts = []
for name in {functions}:
    with tf.Graph().as_default(), tf.Session() as sess:
        dataset = tf.autograph.experimental.do_not_convert(getattr(ported, name))()
        firsts.append(sess.run(tf.data.make_one_shot_iterator(dataset).get_next()))
pickle.dump(firsts, open("session.pickle", "wb"))
"""


@pytest.fixture
def table(cli, tmp_path, monkeypatch):
    TABLE.prepare(cli, tmp_path)
    monkeypatch.chdir(TABLE.folder)
    return TABLE


@pytest.mark.parametrize("case", IN_ORDER)
def test_same_batches(table, case):
    assert table.queues[case]
    assert list(map(plain, table.batches(case))) == list(map(plain, table.queues[case]))


@pytest.mark.parametrize("case", ANY_ORDER)
def test_same_examples(table, case):
    # Each has two components, after any bucket number.
    batches = [batch[-2:] for batch in table.batches(case)]
    assert len(batches) == len(table.queues[case]) > 0
    assert examples(batches) == examples(table.queues[case])


def test_the_graphs_seed_carries_over(cli, tmp_path, monkeypatch):
    SEEDED.prepare(cli, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert list(map(plain, SEEDED.batches("graph seed"))) == list(map(plain, SEEDED.queues["graph seed"]))


def test_files_batch_size_epochs_and_seed_are_parameters(table):
    def labels(seed):
        return [
            batch[1].numpy().tolist()
            for batch in table.batches("shuffled", files=["b.tfrecords"], batch_size=10, epochs=2, seed=seed)
        ]

    assert sorted(labels(1)[0]) == sorted([*range(7, 12)] * 2)
    assert labels(1) == labels(1) != labels(2)


def test_a_pattern_that_matches_nothing_is_named(table, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(FileNotFoundError, match=r"p\*\.png"):
        table.batches("pattern")


def test_only_a_key_that_is_used_is_rebuilt(table):
    assert "with_offsets" in table.source_of("record keys")
    assert "with_offsets" not in table.source_of("key left behind")


def test_the_same_batches_reach_an_old_session(table, cli):
    functions = [table.function_name(case) for case in IN_ORDER]
    (table.folder / "session.py").write_text(IN_A_SESSION.format(functions=functions))
    done = cli("run", "session.py", cwd=table.folder)
    assert done.returncode == 0, done.stderr
    firsts = dict(zip(IN_ORDER, pickle.loads((table.folder / "session.pickle").read_bytes()), strict=True))
    assert plain(firsts) == plain({case: table.queues[case][0] for case in IN_ORDER})


def test_module_is_clean(table):
    assert table.lint() == []
