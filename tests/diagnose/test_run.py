"""Diagnoses under `run`: said once, after the traceback, and with the script's own ending left as it was."""

import json
import subprocess
import sys

import pytest

from tests.diagnose.scripts import messages, prepare
from tests.diagnose.tools import assert_says, example, file, records


@pytest.fixture
def run(cli, tmp_path):
    return lambda body, *options: cli("run", *options, prepare(tmp_path, body), timeout=60)


def test_a_healthy_script_sees_nothing(run):
    done = run("""
        batch = inputs(num_epochs=1)
        sess, coord, threads = start()
        try:
            while True:
                print(sess.run(batch))
        except tf.errors.OutOfRangeError:
            coord.request_stop()
            coord.join(threads)
        print(threading.active_count())
    """)
    assert (done.returncode, done.stdout, messages(done.stderr)) == (0, "[0 1 2 3]\n[4 5 6 7]\n1\n", "")


def test_runners_that_are_busy_at_the_end_do_not_abort_the_process(run):
    done = run("""
        batch = tf.train.batch([tf.train.range_input_producer(9).dequeue()], 2, capacity=10**7, num_threads=4)
        sess = tf.Session()
        tf.train.start_queue_runners(sess)
        sess.run(batch)
    """)
    assert done.returncode == 0
    assert "QueueRunner" not in done.stderr


def test_a_script_that_ends_while_the_hang_detector_looks_is_not_aborted(run):
    done = run("""
        sess, one, looking = tf.Session(), tf.constant(1), threading.Event()
        def look(hang_detector):
            looking.set()
            for _ in range(5000):
                sess.run(one)
            print("looked")
        tf1compat.diagnose.hang_detector.HangDetector._check = look
        looking.wait()
    """)
    assert (done.returncode, done.stdout) == (0, "looked\n")


def test_the_cause_follows_the_traceback(run):
    done = run('batch = inputs("train.tfrecord"); start()[0].run(batch)')
    assert done.returncode == 1
    assert done.stderr.count("tf1compat:") == 1
    assert done.stderr.rindex("OutOfRangeError:") < done.stderr.index("tf1compat: train.py:8:")
    assert_says(messages(done.stderr), "Did you mean train.tfrecords?")


@pytest.mark.parametrize("options", [[], ["--fast"]])
def test_a_swallowed_error_is_said_and_the_status_kept(run, tmp_path, options):
    records([example(label=1)] * 5 + [example(label=0.5)], str(tmp_path / "odd.tfrecords"))
    body = """
        batch = inputs("odd.tfrecords")
        sess, coord, threads = start()
        try:
            while True:
                sess.run(batch)
        except tf.errors.OutOfRangeError:
            sys.exit(7)
    """
    done = run(body, *options)
    assert done.returncode == 7
    assert_says(messages(done.stderr), "record 6 of odd.tfrecords", "FloatList")


def test_join_still_raises_the_runner_s_error(run):
    done = run("""
        inputs("gone")
        sess, coord, threads = start()
        try:
            coord.join(threads)
        except tf.errors.NotFoundError:
            print("raised")
    """)
    assert (done.returncode, done.stdout) == (0, "raised\n")


def test_a_message_that_is_not_utf_8(run, tmp_path):
    file(str(tmp_path / "a.csv"), b"1\ncaf\xe9\n")
    done = run("""
        (number,) = tf.decode_csv(tf.TextLineReader().read(tf.train.string_input_producer(["a.csv"]))[1], [[0]])
        sess = start()[0]
        sess.run(number), sess.run(number)
    """)
    assert_says(messages(done.stderr), "line 2 of a.csv", "int32")


def test_a_step_after_the_stop(run):
    done = run("""
        batch = inputs()
        sess, coord, threads = start()
        coord.request_stop()
        coord.join(threads)
        while True:
            sess.run(batch)
    """)
    assert_says(messages(done.stderr), "request_stop() had already been called")


def test_a_session_timeout_that_kills_a_runner(run):
    done = run("""
        inputs()
        coord = start(config=tf.ConfigProto(operation_timeout_in_ms=1500))[1]
        coord.wait_for_stop()
    """)
    assert_says(messages(done.stderr), "operation_timeout_in_ms killed")


def test_an_empty_glob(run):
    done = run('import glob; tf.train.string_input_producer(glob.glob("*.tfrecord"))')
    assert done.returncode == 1
    assert_says(messages(done.stderr), "empty list", "*.tfrecord at train.py", "train.tfrecords")


def test_tensorflow_2_code_that_runs_to_its_end_in_graph_mode(cli, script):
    source = """
        import tensorflow as tf
        x = tf.constant(1.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x * x
        print(tape.gradient(y, x))
    """
    done = cli("run", script(source))
    assert done.returncode == 0
    assert_says(messages(done.stderr), "TensorFlow 2 code", "--eager")


def test_fast_with_a_report(run, tmp_path):
    done = run("batch = inputs(); print(start()[0].run(batch))", "--fast", "--report", "report.json")
    assert (done.stdout, messages(done.stderr)) == ("[0 1 2 3]\n", "")
    assert [p["engine"] for p in json.loads((tmp_path / "report.json").read_text())["pipelines"]] == ["tf.data"]


@pytest.mark.parametrize(
    "options",
    [["--fast", "--eager"], ["--service", "nowhere"], ["--report", "a/b"]],
)
def test_bad_options_stop_the_script_from_starting(run, options):
    done = run("print('started')", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert messages(done.stderr)


def test_watch_explains_and_never_ends_the_process(tmp_path):
    name = prepare(
        tmp_path,
        """
        from tf1compat.diagnose.reporter import reporter
        batch, sess = inputs(), tf.Session()
        def report(finding):
            finding.show()
            threading.Timer(0.5, tf.train.start_queue_runners, [sess]).start()
        reporter.report = report
        print(sess.run(batch))
        """,
    )
    source = "import tf1compat.diagnose as d, tf1compat.legacy as legacy; legacy.install(); d.watch(); d.watch()\n"
    source += (tmp_path / name).read_text()
    done = subprocess.run([sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, "[0 1 2 3]\n")
    assert messages(done.stderr).count("start_queue_runners was never called") == 1
