"""Diagnoses under `run`: said once, after the traceback, and with the script's own ending left as it was."""

import json
import subprocess
import sys
import textwrap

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


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('import glob; tf.train.string_input_producer(glob.glob("*.tfrecord"))', ["empty", "*.tfrecord at train.py"]),
        ('tf.train.string_input_producer("train.tfrecords")', ["takes a list"]),
        ("tf.read_file(tf.train.slice_input_producer([[], []])[0])", ["slice_input_producer is empty"]),
        (
            """
            record = tf.TFRecordReader().read(tf.train.string_input_producer(["train.tfrecords"]))[1]
            tf.train.shuffle_batch({"x": tf.decode_raw(record, tf.uint8) + 1}, 2, 9, 3)
            """,
            ["DecodeRaw at train.py", "set_shape([18])"],
        ),
        ("print(tf.constant(1).numpy())", ["TensorFlow 2 code", "--eager"]),
    ],
    ids=range(5),
)
def test_errors_while_building(cli, script, tmp_path, body, words):
    prepare(tmp_path, "")
    done = cli("run", script("import tensorflow as tf\n" + textwrap.dedent(body)))
    assert done.returncode == 1
    assert_says(messages(done.stderr), *words)


def test_old_code_under_eager(run):
    assert_says(messages(run("tf.compat.v1.TFRecordReader()", "--eager").stderr), "without --eager")


def test_a_mistake_in_session_code_is_not_taken_for_tensorflow_2(run):
    done = run("tf.constant(1).numpy()")
    assert (done.returncode, messages(done.stderr)) == (1, "")


def test_fast_with_a_report(run, tmp_path):
    done = run("batch = inputs(); print(start()[0].run(batch))", "--fast", "--report", "report.json")
    assert (done.stdout, messages(done.stderr)) == ("[0 1 2 3]\n", "")
    assert [p["engine"] for p in json.loads((tmp_path / "report.json").read_text())["pipelines"]] == ["tf.data"]


@pytest.mark.parametrize(
    "options",
    [["--fast", "--eager"], ["--service", "nowhere"], ["--fast", "--service", "nowhere"], ["--report", "a/b"]],
)
def test_bad_options_stop_the_script_from_starting(run, options):
    done = run("print('started')", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert messages(done.stderr)


def test_watch_explains_and_never_ends_the_process(tmp_path):
    name = prepare(
        tmp_path,
        """
        from tf1compat.diagnose.watcher import watcher
        batch, sess = inputs(), tf.Session()
        def report(finding):
            finding.show()
            threading.Timer(0.5, tf.train.start_queue_runners, [sess]).start()
        watcher.report = report
        print(sess.run(batch))
        """,
    )
    source = f"import tf1compat.diagnose as d, tf1compat.legacy as l; l.install(); d.watch(); d.watch(); exec(open({name!r}).read())"
    done = subprocess.run([sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, "[0 1 2 3]\n")
    assert messages(done.stderr).count("start_queue_runners was never called") == 1
