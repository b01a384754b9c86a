"""Each script is run as it is, and as the program written from it. Both must end alike, and print the same."""

import contextlib
import io
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from tf1compat.codegen.training.assembly import OWN_MODULES

SCRIPTS = Path(__file__).with_name("scripts")
NAMES = sorted(path.stem for path in SCRIPTS.glob("*.py") if path.stem != "common")
IN_EVERY_RUN = ("slim_rmsprop", "validation")
CASES = [pytest.param(name, marks=[] if name in IN_EVERY_RUN else pytest.mark.slow) for name in NAMES]
#: The first and the last checkpoint, where they are not called "start" and "end".
CHECKPOINTS = {"monitored": ("model.ckpt-0", "model.ckpt-8")}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ruff.toml"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "new")
    yield tmp_path
    for name in OWN_MODULES:
        sys.modules.pop(name, None)


def train(*words):
    """Run new/train.py in this process, and return what it printed."""
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setattr(sys, "argv", ["train.py", *map(str, words)])
        runpy.run_path("new/train.py", run_name="__main__")
    return printed.getvalue()


def values_in(prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    return {name: np.asarray(reader.get_tensor(name), float) for name in reader.get_variable_to_shape_map()}


def numbers_in(log):
    return [float(number) for line in re.findall(r"(?m)^step .*", log) for number in re.findall(r"[\d.]+", line)]


@pytest.mark.parametrize("name", CASES)
def test_a_program_resumes_from_the_old_checkpoint_and_ends_where_the_script_did(cli, folder, name):
    old = cli("run", f"{name}.py")
    assert old.returncode == 0, old.stderr
    (folder / "old").rename(folder / "kept")
    result = cli("migrate", "--training", "--no-verify", "-o", "new", f"{name}.py")
    assert result.returncode == 0, result.stderr
    assert "NOT verified" in result.stdout
    first, last = (folder / "kept" / each for each in CHECKPOINTS.get(name, ("start", "end")))

    printed = train("--restore", first, "--save-v1", "got/model")

    start, end, got = map(values_in, (first, last, "got/model"))
    assert got.keys() == end.keys()
    for key in end:
        assert np.linalg.norm(got[key] - end[key]) <= 0.01 * np.linalg.norm(end[key] - start[key]) + 1e-6, key
    if name != "monitored":
        assert numbers_in(old.stdout) and numbers_in(printed) == pytest.approx(numbers_in(old.stdout), abs=2e-4)
    source = "".join(path.read_text() for path in (folder / "new").glob("*.py"))
    assert not re.search(r"compat\.v1|import tf1compat|tf_keras|tf_slim|raw_ops\.Apply|ARRAYS", source)
    # The rules are named, since ruff's defaults change, and some would judge the style of the script's own lines.
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "E4,E7,E9,F,I,B"]
    lint = subprocess.run(ruff, cwd="new", capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout


def test_the_program_takes_the_flags_that_it_can_follow_and_exports_its_network(cli, folder, capsys):
    assert cli("migrate", "--training", "--no-verify", "-o", "new", "slim_rmsprop.py").returncode == 0
    train("--steps", 0, "--save-v1", "first")

    log = train(
        "--restore", "first", "--learning_rate", 0, "--max_steps", 2, "--save-v1", "last", "--export", "m.keras"
    )

    first, last = values_in("first"), values_in("last")
    assert len(log.splitlines()) == last["global_step"] == 2
    assert np.array_equal(first["logits/weights"], last["logits/weights"])
    network = keras.saving.load_model("m.keras")
    assert network(np.zeros([5, 6, 6, 1], np.float32)).shape == (5, 3)
    assert any(np.array_equal(weight.numpy(), last["logits/weights"]) for weight in network.weights)


@pytest.mark.slow
def test_the_count_of_epochs_follows_its_flag_and_summaries_made_by_hand_are_written(cli, folder):
    result = cli("migrate", "--training", "--no-verify", "-o", "new", "habits.py")
    assert result.returncode == 0 and "by hand" not in result.stdout
    shutil.rmtree("log", ignore_errors=True)

    printed = numbers_in(train("--num_epochs", 2))

    assert printed[::2] == [2, 4, 6, 8, 10, 12]
    (events,) = Path("log").iterdir()
    summaries = [each.summary for each in tf.compat.v1.train.summary_iterator(str(events)) if each.step]
    assert [[value.tag for value in each.value] for each in summaries] == [["rate_now", "loss"]] * 6
    assert [each.value[1].simple_value for each in summaries] == pytest.approx(printed[1::2], abs=1e-4)
    # The width of 10 only happens to be the batch size.
    assert "batch_size" not in Path("new/model.py").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_program_is_proved(cli, folder, name):
    result = cli("migrate", "--training", "-o", "new", f"{name}.py", timeout=900)
    assert result.returncode == 0, result.stderr
    assert "the whole program, verified" in result.stdout
    page = (folder / "new/README.md").read_text()
    assert "The step: same training steps" in page
    assert ("It called halve at the script's steps" in page) == (name == "validation")


RESUMING = """
    import tensorflow as tf

    tf.app.flags.DEFINE_string("train_dir", "old", "")
    tf.app.flags.DEFINE_integer("width", 7, "")
    FLAGS = tf.app.flags.FLAGS
    files = tf.train.string_input_producer(tf.train.match_filenames_once("*.csv"))
    x, label = tf.train.batch(tf.decode_csv(tf.TextLineReader().read(files)[1], [[0.0], [0.0]]), 4)
    logits = tf.layers.dense(tf.layers.dense(x[:, None], FLAGS.width), 1)[:, 0]
    step = tf.train.get_or_create_global_step()
    train_op = tf.train.AdagradOptimizer(0.1).minimize(tf.losses.sigmoid_cross_entropy(label, logits), step)
    _, auc = tf.metrics.auc(label, tf.sigmoid(logits), num_thresholds=5)
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        if tf.train.latest_checkpoint(FLAGS.train_dir):
            saver.restore(sess, tf.train.latest_checkpoint(FLAGS.train_dir))
        tf.train.start_queue_runners(sess)
        for _ in range(5):
            sess.run(train_op)
            print("step %d: %.2f" % (sess.run(step), sess.run(auc)))
        saver.save(sess, FLAGS.train_dir + "/model", step)
"""


def test_a_script_that_resumes_by_hand_gives_a_program_that_does_and_its_metric_stays_out(cli, folder, script):
    (folder / "rows.csv").write_text("-1,0\n1,1\n" * 4)
    assert cli("run", script(RESUMING)).returncode == 0
    result = cli("migrate", "--training", "--no-verify", "-o", "new", "train.py")
    assert result.returncode == 0, result.stderr

    first, second = train(), train("--export", "m.keras")

    assert numbers_in(first + second)[::2] == list(range(6, 16))
    assert numbers_in(train("--train_dir", "fresh"))[0] == 1
    assert len(keras.saving.load_model("m.keras").weights) == 4
    assert cli("check", "--leaving", "new").returncode == 0


@pytest.mark.slow
def test_a_summary_of_pictures_is_written(cli, script, tmp_path):
    source = """
        import numpy as np
        import tensorflow as tf
        pictures = tf.placeholder(tf.float32, [2, 4, 4, 1])
        tf.summary.image("seen", pictures)
        loss = tf.reduce_sum(tf.square(tf.layers.conv2d(pictures, 2, 3) - 1))
        train, summaries = tf.train.GradientDescentOptimizer(0.01).minimize(loss), tf.summary.merge_all()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            writer = tf.summary.FileWriter("logs")
            for step in range(3):
                _, summary = sess.run([train, summaries], {pictures: np.arange(32.0).reshape(2, 4, 4, 1) / 32})
                writer.add_summary(summary, step)
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 0, result.stderr
    subprocess.run([sys.executable, "new/train.py"], cwd=tmp_path, check=True)
    events = (
        event for path in (tmp_path / "logs").iterdir() for event in tf.compat.v1.train.summary_iterator(str(path))
    )
    assert "seen/image/0" in {value.tag for event in events for value in event.summary.value if value.image.height == 4}


@pytest.mark.slow
def test_cells_in_dropout_wrappers_are_written_and_proved(cli, script):
    source = """
        import numpy as np
        import tensorflow as tf
        rnn = tf.nn.rnn_cell
        steps = tf.placeholder(tf.float32, [2, 4, 3])
        cells = [rnn.DropoutWrapper(rnn.BasicLSTMCell(5), output_keep_prob=0.7) for _ in range(2)]
        outputs, _ = tf.nn.dynamic_rnn(rnn.MultiRNNCell(cells), steps, dtype=tf.float32)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(outputs - 1)))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(3):
                sess.run(train, {steps: np.sin(np.arange(24.0) + step).reshape(2, 4, 3)})
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 0, result.stderr
    assert "the whole program, verified" in result.stdout
