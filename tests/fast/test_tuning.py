"""A tuned training step computes what the script's own does, and leaves no trace in what the script saves."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tf1compat.fast.tuning import agreement, one_thread, strides, winograd
from tf1compat.graph.internals import callable_options

STEPS = Path(__file__).with_name("tuned_steps.py.txt").read_text()
XLA, RNN, ONEDNN, STRIDES = "XLA", "fused RNN loops", "oneDNN convolutions", "unstrided convolutions"
POOLING, WINOGRAD, ALONE = "pooling before batch norm", "Winograd convolutions", "one thread"
#: The rewrites that apply to each model.
QUICK = {"dense": [XLA, ALONE], "lstm": [RNN, XLA, ALONE]}
SLOW = {
    "resource_variables": [XLA, ALONE],
    "convolutions": [STRIDES, WINOGRAD, POOLING, XLA, ALONE],
    "convolutions oneDNN": [STRIDES, WINOGRAD, ONEDNN, POOLING, XLA, ALONE],
    "pooling_ties": [XLA, ALONE],
    "norm_with_a_side_branch": [XLA, ALONE],
    "just_written": [WINOGRAD, XLA, ALONE],
    "pooled_norms": [POOLING, XLA, ALONE],
    "two_losses": [POOLING, XLA, ALONE],
    "kept_ops": [XLA],
    "branches": [XLA, ALONE],
    "last_state_only": [RNN, XLA, ALONE],
    "stacked": [RNN, XLA, ALONE],
    "stacked ungrouped": [RNN, XLA, ALONE],
    "both_directions": [RNN, XLA, ALONE],
    "shared_cell": [RNN, XLA, ALONE],
    "peepholes": [XLA, ALONE],
    "clipped_cell": [XLA, ALONE],
}
SMALL = """
import numpy as np
import tensorflow as tf
from tf1compat.fast.tuning import trial, xla

trial._gain, trial._MOST_SECONDS_ON_ONE_THREAD = lambda old, new: 2.0, 0
{more}
x = tf.placeholder(tf.float32, [None, 128])
loss = tf.reduce_mean(tf.square(tf.tanh(tf.matmul(x, tf.Variable(tf.eye(128))))))
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for rows in [128] * 33 + [7]:
        print(sess.run([step, loss], {{x: np.ones([rows, 128])}})[1])
"""


@pytest.fixture
def run(cli, script, tmp_path):
    def call(source, *options, arguments=()):
        done = cli("run", *options, "--report", "report.json", script(source), *arguments, timeout=300)
        assert done.returncode == 0, done.stderr[-3000:]
        done.steps = json.loads((tmp_path / "report.json").read_text())["steps"]
        return done

    return call


@pytest.mark.parametrize("model", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_a_tuned_step_agrees_with_the_scripts_own(model, run):
    (step,) = run(STEPS, "--fast", arguments=model.split()).steps
    assert (step["rewrites"], step["refused"]) == ((QUICK | SLOW)[model], {}), step


SIDES = st.tuples(st.integers(1, 5), st.integers(1, 5))


@settings(max_examples=16)
@given(SIDES, SIDES, st.tuples(st.integers(1, 3), st.integers(2, 4)), st.sampled_from(["SAME", "VALID"]))
def test_an_unstrided_convolution_gives_what_the_transposed_one_does(more, window, steps, padding):
    shape = [2, *(side + extra - 1 for side, extra in zip(window, more, strict=True)), 3]
    chance = np.random.default_rng(0)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        kernel = tf.constant(chance.integers(-9, 9, [*window, 3, 2]), tf.float32)
        given = chance.integers(-9, 9, tf.nn.conv2d(tf.zeros(shape), kernel, steps, padding).shape)
        old = tf.nn.conv2d_transpose(tf.constant(given, tf.float32), kernel, shape, steps, padding)
        assert strides._suits(old.op)
        np.testing.assert_array_equal(*session.run([strides._as_plain_convolution(old.op), old]), strict=True)


@settings(max_examples=4)
@given(st.sampled_from([4, 7, 11, 12]), st.integers(1, 5))
def test_a_winograd_convolution_and_its_gradients_give_what_the_plain_ones_do(height, width):
    chance = np.random.default_rng(0)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        shapes = [2, height, width, 64], [3, 3, 64, 65], [2, height, width, 65]
        pictures, kernel, given = (tf.constant(chance.normal(size=shape), tf.float32) for shape in shapes)
        result, builder = tf.nn.conv2d(pictures, kernel, 1, "SAME"), winograd._Builder()
        olds = [result, *tf.gradients(result, [pictures, kernel], given)]
        assert all(winograd._suits(old.op) for old in olds)
        for new, old in session.run([(builder.build(old.op), old) for old in olds]):
            np.testing.assert_allclose(new, old, atol=2e-5 * abs(old).max())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "error", "rewrites"),
    [
        ("dense", 0, [XLA, ALONE]),
        ("convolutions", 0, [STRIDES, WINOGRAD, ONEDNN, POOLING, XLA, ALONE]),
        ("recurrent", 0, [RNN, XLA, ALONE]),
        ("dense", 0.01, [XLA, ALONE]),
    ],
)
def test_tuned_steps_pass_compare_training_and_would_not_if_slightly_off(model, error, rewrites, cli, script):
    path = script(f"MODEL, ERROR = {model!r}, {error}\n" + Path(__file__).with_name("judged_steps.py.txt").read_text())
    done = cli("compare", "--training", "--against", f"{path}:port", path, timeout=600)
    assert f"now runs with {' and '.join(rewrites)}," in done.stderr
    assert done.returncode == (1 if error else 0), done.stdout


def test_a_step_on_one_thread_flushes_tiny_floats_as_the_pool_does_and_leaves_the_thread_as_it_was():
    tiny = np.full(4, 1e-40, np.float32)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        fed = tf.compat.v1.placeholder(tf.float32)
        result = tf.debugging.check_numerics(fed * 3, "refused")
        call = one_thread.prepared(session, callable_options(feed=[fed.name], fetch=[result.name]))
        threads = one_thread._runtime().get_threads()
        np.testing.assert_array_equal(call(tiny)[0], session.run(result, {fed: tiny}))
        with pytest.raises(tf.errors.InvalidArgumentError, match="refused"):
            call(tiny * np.nan)
    assert (tiny * 3).all() and one_thread._runtime().get_threads() == threads > 1


def test_tuning_is_announced_and_can_be_turned_off(run):
    source = SMALL.format(more="")
    tuned, exact = run(source, "--fast"), run(source, "--fast", "--exact")
    assert "train.py:13: this step now runs with XLA" in tuned.stderr
    assert [(step["rewrites"], step["location"]) for step in tuned.steps] == [([XLA], "train.py:13")]
    assert (exact.steps, exact.stderr) == ([], "")
    assert list(map(float, tuned.stdout.split())) == pytest.approx(list(map(float, exact.stdout.split())), rel=1e-5)


@pytest.mark.slow
def test_a_monitored_session_trains_the_same_from_its_queues(run, tmp_path):
    source = """
        import sys
        import numpy as np
        import tensorflow as tf
        from tf1compat.fast.tuning import trial

        trial._gain, trial._MOST_SECONDS_ON_ONE_THREAD = lambda old, new: 2.0, 60
        tf.set_random_seed(1)
        rows = np.random.RandomState(0).randn(330, 128).astype(np.float32)
        row, label = tf.train.slice_input_producer([rows, np.arange(330) % 3], 8, shuffle=False)
        rows, labels = tf.train.batch([row, label], 64, allow_smaller_final_batch=True)
        hidden = tf.nn.dropout(tf.layers.dense(rows, 256, tf.tanh), 0.8)
        loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 3))
        count = tf.train.get_or_create_global_step()
        step = tf.train.MomentumOptimizer(tf.train.exponential_decay(0.1, count, 5, 0.9), 0.5).minimize(loss, count)
        with tf.train.MonitoredTrainingSession(checkpoint_dir=sys.argv[1], save_summaries_steps=0) as sess:
            while not sess.should_stop():
                print(sess.run([step, loss])[1])
        print(tf.train.load_variable(sys.argv[1], "global_step"))
    """
    tuned, plain = run(source, "--fast", arguments=["tuned"]), run(source, arguments=["plain"])
    assert [step["rewrites"] for step in tuned.steps] == [[XLA, ALONE]], tuned.steps
    assert plain.stdout.split()[-1] == "42"
    assert list(map(float, tuned.stdout.split())) == pytest.approx(list(map(float, plain.stdout.split())), rel=1e-4)
    for folder in "tuned", "plain":
        assert b"tf1compat" not in (tmp_path / folder / "model.ckpt-42.meta").read_bytes()


def test_a_rewrite_that_gives_other_values_is_refused(run):
    sabotage = """
def slightly_off(function, compiled=xla.compiled):
    return compiled(lambda *inputs: [y * 1.02 if y.dtype.is_floating else y for y in function(*inputs)])
xla.compiled = slightly_off
"""
    done = run(SMALL.format(more=sabotage), "--fast")
    ((rewrites, refused),) = [(step["rewrites"], step["refused"]) for step in done.steps]
    assert rewrites == [] and "this step now runs" not in done.stderr
    assert refused[XLA].startswith("it gave other values for")


@pytest.mark.parametrize(
    ("sensitivity", "error", "differs"),
    [(1, 0.004, False), (1, 0.01, True), (2e4, 0.01, False), (2e4, 0.03, True), (1e6, 0.06, True), (1e6, np.nan, True)],
)
def test_a_result_may_stray_only_as_far_as_rounding_moves_it(sensitivity, error, differs):
    weights = np.ones(1000, np.float32)

    def results_from(variables):
        return {"gradient": 1 + sensitivity * (variables["weights"] - weights)}

    original = agreement.Original({"gradient": weights}, {"weights": weights}, results_from)
    assert original.first_difference({"gradient": weights + error}) == ("gradient" if differs else None)


def test_exact_needs_fast(cli, script):
    done = cli("run", "--exact", script("print(1)"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "--exact needs --fast" in done.stderr
