"""`tf1compat migrate` from end to end: the proof, the refusals, and the three ways to call the module."""

import re
import textwrap

import numpy as np
import pytest
import tensorflow as tf

from tests.migrate.tools import load

OLD = """
    import numpy as np
    import tensorflow as tf
    {preamble}
    x, y = tf.train.slice_input_producer(
        [np.arange(200, dtype=np.float32).reshape(100, 2), np.arange(100)], num_epochs=1, shuffle=False)
    {decoder}
    inputs, labels = tf.train.batch([x, y], 30)
    {more}
    with tf.train.MonitoredSession() as sess:
        sess.run(labels)
"""
TABLE = "y = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64([1]), np.int64([5])), 0).lookup(y)"
FED = "fed = tf.FIFOQueue(3, tf.int32); fed.enqueue(tf.placeholder(tf.int32)); fed.dequeue()"


@pytest.fixture
def old(script):
    return lambda decoder="x = x / 2", preamble="", more="": script(
        OLD.format(decoder=decoder, preamble=preamble, more=more)
    )


def recipe(stdout, place):
    return textwrap.dedent(re.search(rf"^tf1compat: {place}.*\n((?:  .*\n)+)", stdout, re.MULTILINE)[1])


def written(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != "train.py")


def test_verifies_then_names_the_lines_it_replaces(cli, old, tmp_path):
    done = cli("migrate", "-o", "ported.py", old())
    assert done.returncode == 0, done.stderr
    assert "1 pipeline, verified" in done.stdout
    assert "same batches in the same order (90 examples in 3 batches)" in done.stdout
    assert "train.py: 4-7\n" in done.stdout
    assert written(tmp_path) == ["ported.py", "ported_data.npz"]
    assert len((tmp_path / "ported.py").read_text()) < 1500


@pytest.mark.parametrize(("decoder", "total"), [("", sum(range(90))), (TABLE, 5)], ids=["plain", "table"])
def test_the_session_recipe_runs(cli, old, script, decoder, total):
    lines = recipe(cli("migrate", "--no-verify", "-o", "ported.py", old(decoder)).stdout, "in the old Session")
    loop = """
        total = 0
        with tf.train.MonitoredSession() as sess:
            while not sess.should_stop():
                total += sess.run(labels).sum()
        print(total)
    """
    done = cli("run", script(f"import tensorflow as tf\n{lines}{textwrap.dedent(loop)}", "new.py"))
    assert done.stdout == f"{total}\n", done.stderr


def test_the_eager_and_keras_recipes_run(cli, old, tmp_path):
    done = cli("migrate", "--no-verify", "-o", "ported.py", old())
    assert "NOT verified" in done.stdout
    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(tf.keras.optimizers.SGD(0.0), "mae")
    names = {"make_dataset": load(tmp_path / "ported.py").make_dataset, "model": model}
    for place in ("in an eager loop", "with Keras"):
        exec(recipe(done.stdout, place).removeprefix("from ported import make_dataset\n"), names)
    assert names["labels"].numpy().tolist() == list(range(60, 90))
    assert model.history.history["loss"] == pytest.approx([np.arange(90).mean()])


def test_a_port_that_differs_is_not_written(cli, old, tmp_path):
    # The copy of this function runs in another process, whose environment lacks the variable.
    preamble = "import os; os.environ['SHIFT'] = '1'"
    decoder = "y = tf.reshape(tf.py_func(lambda n: n + int(os.environ.get('SHIFT', 0)), [y], tf.int64), [])"
    done = cli("migrate", "-o", "ported.py", old(decoder, preamble))
    assert done.returncode == 3
    assert "could not be proved, so nothing was written" in done.stderr
    assert written(tmp_path) == []


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"more": FED}, ["train.py:8", "fed from Python", "--pipeline 1"]),
        (
            {
                "preamble": "log = open('train.py')",
                "decoder": "y = tf.reshape(tf.py_func(lambda n: n + len([log]), [y], tf.int64), [])",
            },
            ["train.py:6", "py_func cannot be copied", "log"],
        ),
        (
            {"decoder": "x = tf.scan(lambda total, value: total + value, x)"},
            ["train.py:6", "cannot be written as source"],
        ),
    ],
    ids=["fed queue", "open file", "scan"],
)
def test_what_cannot_be_translated_is_named(cli, old, tmp_path, parts, words):
    done = cli("migrate", "-o", "ported.py", old(**parts))
    assert done.returncode == 3, done.stderr
    assert all(word in done.stderr for word in words), done.stderr
    assert written(tmp_path) == []


def test_one_pipeline_can_be_chosen(cli, old, tmp_path):
    assert cli("migrate", "--no-verify", "--pipeline", "1", "-o", "ported.py", old(more=FED)).returncode == 0
    assert len(list(load(tmp_path / "ported.py").make_dataset())) == 3


@pytest.mark.parametrize("existing", ["ported.py", "ported_data.npz"])
def test_overwrites_only_when_told(cli, old, tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    done = cli("migrate", "--no-verify", "-o", "ported.py", old())
    assert (done.returncode, written(tmp_path), (tmp_path / existing).read_text()) == (2, [existing], "mine")
    assert cli("migrate", "--no-verify", "--force", "-o", "ported.py", "train.py").returncode == 0
    assert (tmp_path / existing).read_bytes() != b"mine"


@pytest.mark.parametrize("output", ["train.py", "helper.py"])
def test_never_overwrites_the_scripts_own_source(cli, old, script, tmp_path, output):
    script("SIZE = 3", "helper.py")
    old(preamble="import helper")
    before = (tmp_path / output).read_text()
    done = cli("migrate", "--force", "-o", output, "train.py")
    assert (done.returncode, (tmp_path / output).read_text()) == (2, before)
    assert "part of the script" in done.stderr


@pytest.mark.parametrize("output", ["ported.txt", "missing/ported.py"])
def test_a_bad_output_is_refused_before_the_script_runs(cli, script, tmp_path, output):
    done = cli("migrate", "-o", output, script("open('ran', 'w')"))
    assert (done.returncode, written(tmp_path)) == (2, [])
    assert output in done.stderr
