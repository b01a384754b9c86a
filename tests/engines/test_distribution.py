"""Past one process: the tf.data service, and shards for tf.distribute."""

import json
import subprocess
import sys
from collections import Counter

import pytest
import tensorflow as tf

import tf1compat
from tests.graphs import decode, old_graph, records, shards, v1
from tf1compat import Pipeline

WORKER = """
import sys, tensorflow as tf
service = tf.data.experimental.service
worker = service.WorkerServer(service.WorkerConfig(sys.argv[1], worker_address="localhost:%port%"))
print("ready", flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def dispatcher():
    server = tf.data.experimental.service.DispatchServer()
    address = server.target.partition("://")[2]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([sys.executable, "-c", WORKER, address], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", WORKER, address], **pipes) as second,
    ):
        assert first.stdout.readline() == second.stdout.readline() == b"ready\n"
        yield address
        first.kill()
        second.kill()


def labels_of(dataset):
    return [int(label) for _, labels in dataset for label in labels]


def test_two_workers_deliver_each_example_once_an_epoch(dispatcher, tmp_path):
    source = Pipeline.tfrecords(shards(tmp_path, *[13] * 9), epochs=3, shuffle_files=True)
    pipeline = source.map(decode).shuffle_batch(10, min_after_dequeue=20, keep_remainder=True)
    batches = list(pipeline.dataset(service=dispatcher))
    assert Counter(labels_of(batches)) == dict.fromkeys(range(117), 3)
    assert [len(labels) for _, labels in batches] == [10] * 35 + [1]


def test_run_fast_uses_the_service(dispatcher, cli, script, tmp_path):
    name = script(
        """
        import tensorflow as tf
        number, = tf.train.slice_input_producer([list(range(1000))], num_epochs=2)
        batch = tf.train.batch([number * 2], 8)
        seen = []
        with tf.train.MonitoredSession() as sess:
            while not sess.should_stop():
                seen += sess.run(batch).tolist()
        print(sorted(seen) == sorted(list(range(0, 2000, 2)) * 2))
        """
    )
    done = cli("run", "--fast", "--service", dispatcher, "--report", "report.json", name)
    assert done.stdout == "True\n", done.stderr
    assert dispatcher in json.loads((tmp_path / "report.json").read_text())["pipelines"][0]["reason"]


def test_what_a_service_cannot_divide_is_refused(dispatcher, tmp_path):
    names = shards(tmp_path, 3)
    with old_graph():
        paired = tf1compat.lift(v1.train.batch([records(names), records(names)], 2))
    with pytest.raises(tf1compat.Error, match="single source"):
        paired.dataset(service=dispatcher)
    with pytest.raises(tf1compat.Error, match="HOST:PORT"):
        paired.dataset(service="no port")


@pytest.mark.parametrize("counts", [(5, 6, 7, 8), (26,)], ids=["by file", "within one file"])
def test_shards_share_the_examples_out(counts, tmp_path):
    pipeline = Pipeline.tfrecords(shards(tmp_path, *counts), epochs=2, shuffle_files=True).map(decode)
    pipeline = pipeline.shuffle_batch(4, min_after_dequeue=5, keep_remainder=True)
    shares = [labels_of(pipeline.dataset(tf.distribute.InputContext(3, number, 3))) for number in range(3)]
    assert all(shares)
    assert Counter(label for share in shares for label in share) == dict.fromkeys(range(26), 2)


def test_a_strategy_takes_the_dataset_method(tmp_path):
    pipeline = Pipeline.tfrecords(shards(tmp_path, 8)).map(decode).batch(4)
    distributed = tf.distribute.OneDeviceStrategy("/cpu:0").distribute_datasets_from_function(pipeline.dataset)
    assert labels_of(distributed) == list(range(8))
