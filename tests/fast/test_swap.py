"""`run --fast`: the script must see what its queues would have shown it."""

import json
import textwrap

import pytest

from tests.graphs import shards

PRELUDE = """
import numpy as np
import tensorflow as tf

def example(epochs=1, shuffle=False):
    global reader, files
    reader = tf.TFRecordReader()
    files = tf.train.string_input_producer(["part-0.tfrecords", "part-1.tfrecords"], epochs, shuffle)
    parsed = tf.parse_single_example(
        reader.read(files)[1], {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)})
    return tf.cast(tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [90]), tf.float32) / 256, parsed["label"]

def start():
    global sess, coord, threads
    sess, coord = tf.Session(), tf.train.Coordinator()
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    threads = tf.train.start_queue_runners(sess, coord)

def drain(step):
    try:
        while True:
            print(step())
    except tf.errors.OutOfRangeError:
        print("end")
    coord.request_stop()
    coord.join(threads)

def model(images):
    loss = tf.reduce_mean(tf.square(tf.matmul(images, tf.get_variable("w", initializer=tf.ones([90, 1])))))
    return loss, tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
"""

SWAPPED = {
    "values and their types": """
        images, labels = tf.train.batch(example(2), 4, allow_smaller_final_batch=True)
        start()
        drain(lambda: repr(sess.run({"x": images, "y": labels, "sum": tf.reduce_sum(labels)})))
    """,
    "no batching queue": """
        _, label = example()
        key, _ = tf.WholeFileReader().read(tf.train.string_input_producer(["part-0.tfrecords"]))
        start()
        drain(lambda: [(type(value), value) for value in sess.run([key, label])])
    """,
    "feed_dict overrides": """
        images, labels = tf.train.batch(example(), 2)
        total = tf.reduce_sum(images) + tf.cast(tf.reduce_sum(labels), tf.float32)
        start()
        print(sess.run(total, {images: np.ones([2, 90]), labels: [0, 0]}))
        drain(lambda: sess.run(total, {images: np.zeros([2, 90])}))
    """,
    "towers, and dequeues made as the script runs": """
        numbers = tf.train.range_input_producer(9, 1, shuffle=False)
        first, second = numbers.dequeue(), numbers.dequeue()
        start()
        print(sorted(sess.run([first, second])))
        drain(lambda: sess.run(numbers.dequeue()))
    """,
    "local variables initialised again": """
        names = tf.train.match_filenames_once("part-0.*")
        record = tf.TFRecordReader().read(tf.train.string_input_producer(names))[1]
        sizes = tf.strings.length(tf.train.batch([record], 2))
        start()
        print(sess.run(sizes), sess.run(tf.local_variables_initializer()), sess.run(sizes))
        coord.request_stop()
        coord.join(threads)
    """,
    "a thread that asks before the runners start": """
        import threading, time
        labels = tf.train.batch([example(None)[1]], 3)
        sess = tf.Session()
        early = threading.Thread(target=lambda: print(sess.run(labels)))
        early.start()
        time.sleep(0.3)
        tf.train.start_queue_runners(sess)
        early.join()
        print(sess.run(labels))
    """,
    "a convolution's gradient, which asks for a shape that it never uses": """
        queue = tf.FIFOQueue(2, [tf.float32, tf.int64], [[2, 6, 5, 3], [2]])
        image, label = example()
        batch = tf.train.batch([tf.reshape(image, [6, 5, 3]), label], 2)
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(batch)]))
        kernel = tf.Variable(tf.ones([2, 2, 3, 1]))
        loss = tf.reduce_mean(tf.nn.conv2d(queue.dequeue()[0], kernel, [1] * 4, "SAME"))
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        start()
        drain(lambda: sess.run(step) or "%.4f" % sess.run(kernel).sum())
    """,
    "a choice of batch that the optimiser makes": """
        one, many = example()[1], tf.train.batch([example()[1]], 2)
        other = tf.Variable([7, 7], dtype=tf.int64)
        is_validating = tf.placeholder_with_default(True, [])
        # The last condition is constant only to the optimiser, which knows the variable's shape.
        choices = [tf.where(is_validating, other[0], one), tf.where(tf.raw_ops.Size(input=other) > 1, other + 1, many)]
        sums = [choice + 1 for choice in choices]
        start()
        print(sess.run(sums), sess.run(sums, {many: [0, 0]}), sess.run(sums[0], {is_validating: False}) < 9)
        coord.request_stop()
        coord.join(threads)
    """,
    "make_callable": """
        labels = tf.train.batch([example()[1]], 3)
        start()
        drain(sess.make_callable(labels))
    """,
    "a sparse batch": """
        record = tf.TFRecordReader().read(tf.train.string_input_producer(["part-0.tfrecords"], 1))[1]
        words = tf.train.batch([tf.parse_single_example(record, {"words": tf.VarLenFeature(tf.int64)})["words"]], 3)
        start()
        drain(lambda: sess.run([words, tf.sparse_tensor_to_dense(words)]))
    """,
    "two sessions and two graphs": """
        for size in 3, 5:
            tf.reset_default_graph()
            labels = tf.train.batch([example()[1]], size)
            for _ in range(2):
                start()
                drain(lambda: sess.run(labels))
                sess.close()
    """,
    "a supervisor, started twice": """
        loss, step = model(tf.train.batch([example()[0]], 4))
        with tf.train.Supervisor(logdir="log", summary_op=None).managed_session() as sess:
            tf.train.start_queue_runners(sess)
            while True:
                print("%.4f" % sess.run([loss, step])[0])
    """,
    "hooks and a monitored session": """
        loss, step = model(tf.train.batch([example(3)[0]], 4))
        with tf.train.MonitoredTrainingSession(checkpoint_dir="log", hooks=[tf.train.NanTensorHook(loss)]) as sess:
            while not sess.should_stop():
                print("%.4f" % sess.run([loss, step])[0])
    """,
    "a runner kept out of the collection": """
        queue = tf.FIFOQueue(5, tf.int64, [[]])
        runner = tf.train.QueueRunner(queue, [queue.enqueue(example()[1])])
        labels = queue.dequeue_many(4)
        start()
        threads += runner.create_threads(sess, coord, start=True)
        drain(lambda: sess.run(labels))
    """,
    "waiting for the queue to fill": """
        queue = tf.FIFOQueue(5, tf.int64, [[]])
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(example(None)[1])]))
        label, size = queue.dequeue(), queue.size()
        start()
        while sess.run(size) < 5:
            pass
        print(sess.run(label), len(tf.Summary.FromString(sess.run(tf.summary.merge_all())).value))
        coord.request_stop()
        coord.join(threads)
    """,
    "the batches before a bad record": """
        _, label = example()
        labels = tf.train.batch([tf.gather(tf.range(9), label)], 2)
        start()
        try:
            drain(lambda: sess.run(labels))
        except tf.errors.InvalidArgumentError:
            print("the Coordinator has the true error")
    """,
}

ON_QUEUES = {
    "fed from Python": """
        queue, item = tf.FIFOQueue(5, tf.int32, [[]]), tf.placeholder(tf.int32, [])
        labels = tf.train.batch([queue.dequeue()], 2)
        start()
        for number in range(4):
            sess.run(queue.enqueue(item), {item: number})
        sess.run(queue.close())
        drain(lambda: sess.run(labels))
    """,
    "inside tf.cond": """
        numbers = tf.train.range_input_producer(4, 1, shuffle=False)
        take = tf.placeholder(tf.bool, [])
        number = tf.cond(take, numbers.dequeue, lambda: tf.constant(-1))
        start()
        print(sess.run(number, {take: False}))
        drain(lambda: sess.run(number, {take: True}))
    """,
    "not for a batch's values": """
        labels = tf.train.batch([example()[1]], 2)
        start()
        print(sess.run(labels), sess.run(labels))
        sess.run(labels.op)
        drain(lambda: sess.run(labels))
    """,
    "needs the real queues": """
        labels = tf.train.shuffle_batch([example()[1]], 2, 20, 5)
        skip = tf.group(labels)
        start()
        drain(lambda: (len(sess.run(labels)), sess.run(skip)))
    """,
    "ReaderNumRecordsProduced": """
        _, label = example()
        start()
        drain(lambda: (sess.run(label), sess.run(reader.num_records_produced())))
    """,
    "after its runners had started": """
        numbers = tf.train.range_input_producer(4, 1, shuffle=False)
        start()
        drain(lambda: sess.run(numbers.dequeue()))
    """,
}


@pytest.fixture
def run(cli, script, tmp_path):
    shards(tmp_path, 7, 6)

    def call(body, *options, cwd=tmp_path):
        name = script(PRELUDE + textwrap.dedent(body))
        done = cli("run", *options, "--report", "report.json", name, timeout=60)
        done.pipelines = json.loads((tmp_path / "report.json").read_text())["pipelines"]
        return done

    return call


def both(run, body, tmp_path):
    old = run(body)
    if (tmp_path / "log").exists():
        (tmp_path / "log").rename(tmp_path / "old log")
    new = run(body, "--fast")
    assert old.returncode == 0, old.stderr
    assert old.stdout
    assert {pipeline["engine"] for pipeline in old.pipelines} <= {"queue"}
    assert (new.returncode, new.stdout) == (0, old.stdout), new.stderr
    return new


@pytest.mark.parametrize("name", SWAPPED)
def test_the_script_sees_no_difference(run, name, tmp_path):
    new = both(run, SWAPPED[name], tmp_path)
    assert {pipeline["engine"] for pipeline in new.pipelines} == {"tf.data"}
    assert "stays on its queues" not in new.stderr


@pytest.mark.parametrize("reason", ON_QUEUES)
def test_what_cannot_be_swapped_stays_on_queues_and_says_why(run, reason, tmp_path):
    new = both(run, ON_QUEUES[reason], tmp_path)
    (pipeline,) = new.pipelines
    assert pipeline["engine"] == "queue"
    assert reason in pipeline["reason"]
    assert [line for line in new.stderr.splitlines() if line.startswith("tf1compat:")] == [
        f"tf1compat: {pipeline['name']} stays on its queues: {pipeline['reason']}"
    ]


def test_checkpoints_and_graphs_are_the_same_either_way(run, tmp_path):
    body = """
        loss, step = model(tf.train.batch([example()[0]], 4))
        with tf.train.MonitoredTrainingSession(checkpoint_dir="log") as sess:
            print(sess.run(tf.train.get_global_step()), len(sess.graph.get_operations()))
            while not sess.should_stop():
                sess.run(step)
    """
    printed = [run(body, *options).stdout.split() for options in (["--fast"], [], ["--fast"])]
    assert [steps for steps, _ in printed] == ["0", "3", "6"]
    assert len({size for _, size in printed}) == 1


def test_an_endless_shuffled_pipeline_keeps_tf_data_beside_a_summary_of_single_examples(run):
    done = run(
        """
        image, label = example(None, True)
        summary = tf.summary.histogram("one", image)
        labels = tf.train.shuffle_batch([label], 4, 20, 10)
        start()
        print(len(sess.run(labels)), len(sess.run(summary)) > 50, len(sess.run(labels)))
        coord.request_stop()
        coord.join(threads)
        """,
        "--fast",
    )
    assert (done.stdout, done.pipelines[0]["engine"]) == ("4 True 4\n", "tf.data")


def test_a_stop_ends_an_endless_input(run):
    done = run(
        """
        labels = tf.train.batch([example(None)[1]], 4)
        start()
        coord.request_stop()
        coord.join(threads)
        drain(lambda: len(sess.run(labels)))
        """,
        "--fast",
    )
    assert done.stdout.endswith("end\n")
    assert done.stdout.count("4") <= 32 // 4


def test_a_shuffled_epoch_is_never_silently_restarted(run):
    done = run(
        """
        labels = tf.train.shuffle_batch([example()[1]], 2, 20, 5)
        start()
        sess.run(labels)
        sess.run(labels.op)
        """,
        "--fast",
    )
    assert done.returncode == 1
    assert "without --fast" in done.stderr
