"""The hang detector, with its clock ten times as fast."""

import textwrap

import pytest

from tests.diagnose.scripts import messages, prepare
from tests.diagnose.tools import assert_says

HANGS = {
    "early": ("sess = start()[0]; sess.run(inputs())", ["too early"]),
    "late": (
        "sess = tf.Session(); sess.run(inputs())\ntf.train.start_queue_runners(sess)",
        ["too late"],
    ),
    "other session": ("batch = inputs(); first = start(); tf.Session().run(batch)", ["another session"]),
    "not added": (
        "q = tf.FIFOQueue(2, tf.int32); r = tf.train.QueueRunner(q, [q.enqueue(1)]); start()[0].run(q.dequeue())",
        ["add_queue_runner"],
    ),
    "unstarted threads": (
        "b = inputs(); s = tf.Session(); t = tf.train.start_queue_runners(s, start=False); s.make_callable(b)()",
        ["start=True"],
    ),
    "dead runner": ("b = inputs('gone'); s = tf.Session(); tf.train.start_queue_runners(s); s.run(b)", ["Coordinator"]),
    "unclosed writer": (
        "w = tf.python_io.TFRecordWriter('new'); w.write(b'x'); b = inputs('new'); start()[0].run(b)",
        ["not closed", "empty", "hangs"],
    ),
    "empty producer": ("i = tf.train.range_input_producer(0).dequeue(); start()[0].run(i)", ["input is empty"]),
    "all filtered": (
        "n = tf.train.range_input_producer(9).dequeue(); b = tf.train.maybe_batch([n], n > 20, 2); start()[0].run(b)",
        ["keep_input", "hangs"],
    ),
    "drained": (
        "q = tf.FIFOQueue(2, tf.int32, [[]]); s = tf.Session(); s.run(q.enqueue(1)); s.run(q.dequeue_many(2))",
        ["nothing feeds", "close()"],
    ),
    "full": ("q = tf.FIFOQueue(2, tf.int32, [[]]); tf.Session().run(q.enqueue_many([[1, 2, 3]]))", ["capacity=2"]),
}


def test_each_hang_is_explained_and_known_to_last(cli, tmp_path):
    # One process serves for all: closing the sessions ends each wait.
    body = """
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.reporter import reporter

def release(is_hopeless):
    print(is_hopeless)
    sessions = list(activity.sessions)
    activity.sessions.clear()
    for session in sessions:
        session.close()

reporter.on_hang = release
"""
    for hang, _ in HANGS.values():
        body += f"""
print("<case>", file=sys.stderr)
try:
    with tf.Graph().as_default():
{textwrap.indent(hang, " " * 8)}
except tf.errors.CancelledError:
    pass
"""
    done = cli("run", prepare(tmp_path, body))
    assert done.stdout == "True\n" * len(HANGS)
    for said, (_, words) in zip(done.stderr.split("<case>")[1:], HANGS.values(), strict=True):
        assert_says(messages(said), *words)


@pytest.mark.parametrize("options", [[], ["--fast"]])
def test_a_hang_ends_the_process(cli, tmp_path, options):
    done = cli("run", *options, prepare(tmp_path, "print('so far'); tf.Session().run(inputs())"), timeout=60)
    assert (done.returncode, done.stdout) == (1, "so far\n")
    assert_says(messages(done.stderr), "train.py:16", "start_queue_runners was never called", "stopped")


def test_fast_leaves_a_filter_that_keeps_nothing_to_be_explained(cli, tmp_path):
    body = """
        n = tf.train.range_input_producer(9).dequeue()
        rare = tf.train.maybe_batch([n], n > 7, 2)
        record = tf.TFRecordReader().read(tf.train.string_input_producer(["train.tfrecords"]))[1]
        never = tf.train.maybe_batch([record], tf.equal(record, ""), 2)
        sess = start()[0]
        print(sess.run(rare))
        sess.run(never)
    """
    done = cli("run", "--fast", prepare(tmp_path, body), timeout=60)
    assert (done.returncode, done.stdout) == (1, "[8 8]\n")
    assert done.stderr.count("stays on its queues") == 1
    assert_says(messages(done.stderr), "train.py:20: keep_input lets no example", "stopped")


def test_slowness_is_no_fault(cli, tmp_path):
    body = """
        def slowly(x):
            time.sleep(1.2)
            return x

        fed = tf.FIFOQueue(2, tf.int32)
        put, get = fed.enqueue(5), fed.dequeue()
        slow = tf.train.batch([tf.py_func(slowly, [tf.constant(6)], tf.int32)], 1, shapes=[[]])
        sess, coord, threads = start()
        print(sess.run(slow))
        coord.request_stop()
        coord.join(threads)
        threading.Timer(1.2, sess.run, [put]).start()
        print(sess.run(get))
        sess.run(put)
        print(sess.run(tf.py_func(slowly, [get], tf.int32)))
        try:
            sess.run(get, options=tf.RunOptions(timeout_in_ms=1200))
        except tf.errors.DeadlineExceededError:
            print("timed out")
    """
    done = cli("run", prepare(tmp_path, body))
    assert (done.returncode, done.stdout, messages(done.stderr)) == (0, "[6]\n5\n5\ntimed out\n", "")


def test_a_wait_that_another_thread_could_end_is_not_ended(cli, tmp_path):
    body = """
        batch, sess = inputs(), tf.Session()
        threading.Timer(2, tf.train.start_queue_runners, [sess]).start()
        print(sess.run(batch))
    """
    done = cli("run", prepare(tmp_path, body))
    assert (done.returncode, done.stdout) == (0, "[0 1 2 3]\n")


def test_join_without_a_stop(cli, tmp_path):
    done = cli("doctor", prepare(tmp_path, "inputs(); sess, coord, threads = start(); coord.join(threads)"), timeout=60)
    assert done.returncode == 1
    assert_says(done.stdout, "coord.join waits for ever", "request_stop")
