"""Input that ends early for a reason in the script's own loop, and loops that are at fault themselves."""

import pytest

from tests.diagnose.scripts import messages, prepare
from tests.diagnose.tools import assert_says

RESTORED = """
    batch, saver = inputs(num_epochs=1), tf.train.Saver(tf.local_variables())
    sess, coord, threads = start()
    sess.run(batch), sess.run(batch)
    saver.save(sess, "./model")
    sess = tf.Session()
    saver.restore(sess, "./model")
    tf.train.start_queue_runners(sess, tf.train.Coordinator())
    sess.run(batch)
"""
RESTARTED = """
    batch = inputs(num_epochs=1)
    sess, coord, threads = start()
    coord.request_stop()
    coord.join(threads)
    tf.train.start_queue_runners(sess, tf.train.Coordinator())
    while True:
        sess.run(batch)
"""
BRANCHED = """
    training, validation, is_training = inputs(), inputs(num_epochs=1), tf.placeholder(tf.bool, [])
    batch = tf.cond(is_training, lambda: training, lambda: validation)
    sess = start()[0]
    while True:
        sess.run(batch, {is_training: True})
"""
ONE_RUNNER = """
    labels = inputs()
    doubled = labels * 2
    loss = tf.reduce_sum(doubled)
    sess = tf.Session()
    tf.get_collection("queue_runners")[1].create_threads(sess, daemon=True, start=True)
    sess.run(loss)
"""
INITIALIZER = """
    mean = tf.Variable(tf.reduce_mean(inputs()), name="centre")
    start()
"""


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (RESTORED, ["restored from a checkpoint", "Saver made at train.py:17"]),
        (RESTARTED, ["train.py:21: the runners were restarted here"]),
        (BRANCHED, ["train.py:18", "whichever branch"]),
        (ONE_RUNNER, ["Only some runners", "fetches `loss` (train.py:19)", "through `doubled` (train.py:18)"]),
        (INITIALIZER, ["to initialise the variable centre, made at train.py:17"]),
    ],
    ids=["restored", "restarted", "branched", "one runner", "initializer"],
)
def test_run_names_the_cause(cli, tmp_path, body, words):
    done = cli("run", prepare(tmp_path, body), timeout=60)
    assert done.returncode == 1
    assert_says(messages(done.stderr), *words)


@pytest.mark.parametrize("restarts", [True, False])
def test_an_empty_second_pass_is_explained_though_the_script_catches_its_end(cli, tmp_path, restarts):
    body = f"""
        batch = inputs(num_epochs=1)
        sess, coord, threads = start()
        for again in (False, {restarts}):
            if again:
                coord.join(threads)
                tf.train.start_queue_runners(sess, coord)
            try:
                while True:
                    sess.run(batch)
            except tf.errors.OutOfRangeError:
                coord.request_stop()
    """
    done = cli("run", prepare(tmp_path, body), timeout=60)
    assert (done.returncode, "the runners were restarted here" in done.stderr) == (0, restarts), done.stderr


@pytest.mark.parametrize(("inside", "status"), [("batch + 1", 1), ("batch", 0)])
def test_doctor_sees_a_graph_that_grows(cli, tmp_path, inside, status):
    body = f"batch = inputs()\nsess = start()[0]\nwhile True:\n    sess.run({inside})"
    done = cli("doctor", "--steps", "8", prepare(tmp_path, body))
    assert (done.returncode, "train.py:19: this line adds to the graph" in done.stdout) == (status, bool(status))


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "status"), [(None, 1), (500, 0)])
def test_doctor_sees_an_evaluation_with_no_end(cli, tmp_path, steps, status):
    body = f"""
        def model(features, mode):
            return tf.estimator.EstimatorSpec(mode, loss=tf.to_float(tf.reduce_sum(features)))
        tf.estimator.Estimator(model, "model").evaluate(lambda: inputs(), {steps})
    """
    done = cli("doctor", prepare(tmp_path, body))
    assert (done.returncode, "this evaluation never ends" in done.stdout) == (status, bool(status))
