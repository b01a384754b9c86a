"""The verdicts of `compare --training`. The default run has a sample of the cases, and `-m slow` all."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import tf1compat

HERE = Path(__file__).resolve().parent
KNOWN = runpy.run_path(HERE / "cases.py")


def swept(folder, *chosen):
    done = subprocess.run([sys.executable, HERE / "sweep.py", *chosen], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-3000:]
    return [json.loads(line) for line in done.stdout.splitlines()]


def unexpected(results):
    return [result for result in results if not KNOWN["is_as_expected"](result)]


def test_a_sample_of_ports_and_every_kind_of_broken_one(tmp_path):
    results = swept(tmp_path, "autoencoder:1", "layers_batchnorm_adam:3", "quiet broken")
    assert len(results) == 2 + len(KNOWN["BROKEN"])
    assert not unexpected(results)
    for result in results[2:]:
        assert KNOWN["BROKEN"][result["options"]["fault"]][1] in result["text"]


@pytest.mark.slow
@pytest.mark.parametrize("key", KNOWN["CASES"])
def test_every_case(tmp_path, key):
    results = swept(tmp_path, key)
    assert len(results) == len(KNOWN["CASES"][key])
    assert not unexpected(results)


@pytest.fixture
def port(script):
    def write(**options):
        source = f"""
            import sys
            sys.path.append({str(HERE / "ports")!r})
            import quiet

            def make():
                return quiet.port("adam", **{options!r})
        """
        return script(source, "port.py") + ":make"

    return write


def test_a_difference_is_printed_reported_and_plotted(cli, port, tmp_path):
    outputs = "--report", "report.json", "--picture", "errors.png"
    done = cli("compare", "--training", "--against", port(epsilon=1e-3), *outputs, HERE / "old/quiet.py", "adam")
    assert done.returncode == 1, done.stderr
    assert "The gradients agree, and the update does not" in done.stdout or "The update differs" in done.stdout
    assert "hidden/kernel = variables[0]" in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["version"], report["training"]["status"]) == (1, 1)
    assert len(report["training"]["evidence"]["losses"]["new"]) == 20
    colours = {colour for _, colour in Image.open(tmp_path / "errors.png").getcolors(1 << 20)}
    assert (0xC4, 0x16, 0x1C) in colours


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs --against FILE:FUNCTION"),
        (["--against", "missing.py:make"], "no such file"),
        (["--against", "port.py:make", "--match", "kernel"], "--match takes OLD=NEW"),
        (["--against", "port.py:make", "--tolerance", "2"], "a share of a step"),
    ],
)
def test_bad_usage_is_refused_before_the_script_runs(cli, script, words, message):
    done = cli("compare", "--training", *words, script("raise SystemExit(9)"))
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "message"), [("hangs", "did not finish a step in 20 s"), ("exits", "process ended")])
def test_a_port_that_never_answers_is_rejected(cli, port, fault, message):
    done = cli("compare", "--training", "--timeout", 20, "--against", port(fault=fault), HERE / "old/quiet.py", "adam")
    assert done.returncode == 1 and message in done.stdout
    assert ("ports/quiet.py:" in done.stdout) == (fault == "hangs")


@pytest.mark.slow
def test_a_test_suite_gets_the_verdict(port, tmp_path):
    verdict = tf1compat.compare(HERE / "old/quiet.py", tmp_path / port(epsilon=1e-7), args=["adam"], training=True)
    assert not verdict and verdict.evidence["cause"] == "epsilon"


def test_the_manual_lists_every_trap():
    traps = runpy.run_path(HERE.parents[2] / "tf1compat/training/traps.py")["TRAPS"]
    manual = (HERE.parents[2] / "docs/training.md").read_text(encoding="utf-8")
    assert [name for name in traps if f"`{name}`" not in manual] == []


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "status"), [(1e-7, 0), (1.0, 1)])
def test_a_bias_that_no_loss_depends_on_is_excused_only_if_its_gradient_is_as_small_as_rounding(
    cli, script, slope, status
):
    old = f"""
        import numpy as np
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [4, 3])
        kernel, bias = tf.Variable(tf.ones([3, 2]), name="kernel"), tf.Variable(tf.zeros([2]), name="bias")
        loss = tf.reduce_mean(tf.square(tf.matmul(x, kernel) + {slope} * (bias - tf.stop_gradient(bias)) - 5))
        train = tf.train.AdamOptimizer(0.01, epsilon=1e-7).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(30):
                sess.run(train, {{x: np.sin(np.arange(12.0) + step).reshape(4, 3)}})
    """
    new = """
        import keras
        import tensorflow as tf
        def make():
            kernel, bias, adam = tf.Variable(tf.ones([3, 2])), tf.Variable(tf.zeros([2])), keras.optimizers.Adam(0.01)
            def step(x):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(tf.square(x @ kernel + 0 * bias - 5))
                adam.apply(tape.gradient(loss, [kernel, bias]), [kernel, bias])
                return loss
            return step, {"kernel": kernel, "bias": bias}
    """
    done = cli("compare", "--training", "--against", script(new, "port.py") + ":make", script(old), timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("Not checked: the updates of bias" in done.stdout) == (status == 0)


@pytest.mark.slow
def test_a_shared_mask_too_faint_to_show_in_the_distributions_is_undecided(cli, script):
    old = """
        import numpy as np
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [4, 3])
        kernel = tf.Variable(tf.ones([3, 2]), name="kernel")
        loss = tf.reduce_mean(tf.square(tf.matmul(x, kernel) + 0.003 * tf.random_normal([4, 2]) - 1))
        train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(30):
                sess.run(train, {x: np.sin(np.arange(12.0) + step).reshape(4, 3)})
    """
    new = """
        import tensorflow as tf
        def make():
            kernel = tf.Variable(tf.ones([3, 2]))
            def step(x):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(tf.square(x @ kernel + 0.003 * tf.random.normal([1, 2]) - 1))
                kernel.assign_sub(0.01 * tape.gradient(loss, kernel))
                return loss
            return step, {"kernel": kernel}
    """
    done = cli("compare", "--training", "--against", script(new, "port.py") + ":make", script(old), timeout=600)
    assert done.returncode == 3, done.stdout + done.stderr
    assert "draws 8 random numbers in the script and 2 in the port" in done.stdout
