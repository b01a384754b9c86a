"""`tf1compat compare`, as a user meets it."""

import json
import textwrap

import pytest

from tests.graphs import shards

INPUT = """
import tensorflow as tf

def labels(name="part-0.tfrecords", epochs=1):
    record = tf.TFRecordReader().read(tf.train.string_input_producer([name], epochs))[1]
    return tf.parse_single_example(record, {"label": tf.FixedLenFeature([], tf.int64)})["label"]

def use(tensors):
    with tf.train.MonitoredSession() as sess:
        sess.run(tensors)
"""
PORT = """
import sys
import tensorflow as tf

def rows():
    assert tf.executing_eagerly() and tf.__version__.startswith("2") and "tf1compat" not in sys.modules
    print("a port may print")
    spec = {"label": tf.io.FixedLenFeature([], tf.int64)}
    return tf.data.TFRecordDataset("part-0.tfrecords").map(lambda r: tf.io.parse_single_example(r, spec))

def right():
    return rows().batch(4, drop_remainder=True)

def crashes():
    return rows().batch(undefined)

def hangs():
    return rows().repeat().filter(lambda row: False)
"""


@pytest.fixture
def compare(cli, script, tmp_path):
    shards(tmp_path, 10, 0)
    return lambda body, *options: cli("compare", *options, script(INPUT + textwrap.dedent(body)))


def test_each_pipeline_gets_a_verdict_and_the_report_holds_them(compare, tmp_path):
    done = compare(
        """
        print("the script's own words")
        train = tf.train.shuffle_batch([labels(epochs=None)], 4, 20, 10, name="train")
        test = tf.train.batch([labels()], 5, name="test")
        use(train)
        """,
        "--report=report.json",
    )
    assert done.returncode == 0
    assert "train (train.py:12): same examples in another order (10 examples" in done.stdout
    assert "test (train.py:13): same batches in the same order (10 examples in 2 batches)" in done.stdout
    assert "stopped at train.py:9" in done.stdout
    assert "own words" in done.stderr
    assert all(line.startswith(("tf1compat: ", "  ")) for line in done.stdout.splitlines())
    report = json.loads((tmp_path / "report.json").read_text())
    assert [(p["name"], p["examples"], p["status"]) for p in report["pipelines"]] == [("train", 10, 0), ("test", 10, 0)]


def test_nothing_is_trained_saved_or_deleted(compare, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "graph.pbtxt").write_text("mine")
    (tmp_path / "model" / "old.ckpt.index").write_text("mine")
    done = compare(
        """
        import os
        tf.gfile.DeleteRecursively("model")
        os.makedirs("model")
        loss = tf.Variable(1.0) * tf.cast(tf.train.batch([labels()], 2), tf.float32)
        step = tf.train.AdamOptimizer().minimize(loss, tf.train.get_or_create_global_step())
        try:
            with tf.train.MonitoredTrainingSession(checkpoint_dir="model") as sess:
                sess.run(step)
        except:
            open("swallowed", "w")
        finally:
            open("finally", "w")
        """
    )
    assert done.returncode == 0, done.stderr
    assert {path.name: path.read_text() for path in (tmp_path / "model").iterdir()} == {
        "graph.pbtxt": "mine",
        "old.ckpt.index": "mine",
    }
    assert not {"swallowed", "finally"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("print(1)", 2, "built no queue pipeline"),
        ("1 / 0", 2, "raised ZeroDivisionError before its pipeline was built"),
        ("tf.train.batch([labels()], 2); 1 / 0", 0, "The script raised ZeroDivisionError"),
        ("use(tf.train.batch([labels('missing')], 2))", 2, "'missing' does not exist"),
        ("use(tf.train.batch([labels('part-1.tfrecords', None)], 2))", 2, "part-1.tfrecords is empty"),
        ("use(tf.train.batch([tf.gather([1], labels())], 2))", 2, "on their own data"),
        ("use(tf.train.maybe_batch([labels(epochs=None)], tf.random_uniform([]) > 2, 2))", 3, "nothing to compare"),
        ("x = labels(); use([tf.train.batch([x], 2), tf.train.batch([x], 3)])", 3, "train.py:10: two consumers"),
        ("use(tf.train.AdamOptimizer().minimize(tf.Variable(1.0) * 2))", 2, "first training step"),
    ],
)
def test_bad_input_is_named(compare, body, status, words):
    done = compare(body)
    assert done.returncode == status
    assert words in done.stdout + done.stderr
    assert "tf1compat/" not in done.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--against=none.py:f"], "none.py"),
        (["--report=train.py"], "source code"),
        (["--report=no/folder.json"], "folder is missing"),
        (["--tolerance=-1"], "zero or more"),
        (["--pipeline=7"], "1: batch"),
    ],
)
def test_bad_options_are_refused(compare, options, words):
    done = compare("use(tf.train.batch([labels()], 2))", *options)
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize(
    ("function", "status", "words"),
    [
        ("right", 0, "same batches in the same order (8 examples"),
        ("crashes", 1, "port.py:14: return rows().batch(undefined)\n  NameError"),
        ("hangs", 1, "gave no batch"),
    ],
)
def test_a_port_runs_as_plain_tensorflow_2(compare, script, function, status, words):
    script(PORT, "port.py")
    timeout = 2 if function == "hangs" else 100
    done = compare(
        "use(tf.train.batch({'label': labels()}, 4))", f"--against=port.py:{function}", f"--timeout={timeout}"
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert words in done.stdout


@pytest.mark.parametrize(("used", "returned"), [("batch", "named"), ("[lengths, batch]", "(tf.size(words), named)")])
def test_bucketing_keeps_a_dict_and_only_the_details_that_are_used(compare, script, used, returned):
    port = f"""
        import tensorflow as tf
        def example(label):
            words = tf.range(1, label + 2)
            named = {{"words": words, "label": label}}
            return {returned}
        def make_dataset():
            rows = tf.data.Dataset.range(8, output_type=tf.int32).map(example)
            length = lambda *parts: tf.size(parts[-1]["words"])
            return rows.bucket_by_sequence_length(length, [5], [2, 2])
    """
    body = f"""
        label = tf.train.range_input_producer(8, 1, shuffle=False).dequeue()
        words = tf.range(1, label + 2)
        named = {{"words": words, "label": label}}
        lengths, batch = tf.contrib.training.bucket_by_sequence_length(tf.size(words), named, 2, [5], dynamic_pad=True)
        use({used})
    """
    done = compare(body, "--against", script(port, "port.py"))
    assert done.returncode == 0, done.stdout + done.stderr


def test_slim_providers_and_bucketing_lift(compare):
    done = compare(
        """
        slim, handlers = tf.contrib.slim, tf.contrib.slim.tfexample_decoder
        spec = {"label": tf.FixedLenFeature([], tf.int64), "words": tf.VarLenFeature(tf.int64)}
        decoder = handlers.TFExampleDecoder(spec, {key: handlers.Tensor(key) for key in spec})
        data = slim.dataset.Dataset("part-0.*", tf.TFRecordReader, decoder, 10, {})
        label, = slim.dataset_data_provider.DatasetDataProvider(data, num_readers=3).get(["label"])
        first = slim.prefetch_queue.prefetch_queue([tf.train.batch([label], 4, 2)]).dequeue()

        label = labels(epochs=3)
        words = tf.range(1, label + 2)
        bucket = tf.contrib.training.bucket_by_sequence_length
        _, second = bucket(tf.size(words), [words, label], 4, [3, 7], dynamic_pad=True)
        use([first, second])
        """
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "same examples in another order (10 examples in 3 batches)" in done.stdout
    assert "same examples in another order (28 examples in 7 batches)" in done.stdout
