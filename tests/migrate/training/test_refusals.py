"""What can't be written, or proved, is named and leaves nothing behind."""

import ast

import numpy as np
import pytest

from tf1compat.migrate.training.evaluations import difference
from tf1compat.migrate.training.main_module import _drop_unread

SCRIPT = """
import subprocess
import tensorflow as tf
tf.app.flags.DEFINE_boolean("doubled", False, "")
x = tf.placeholder(tf.float32, [4, 3])
weights = tf.Variable(tf.ones([3, 3]))
hidden = tf.matmul(x * 2 if tf.app.flags.FLAGS.doubled else x, weights)
loss = tf.reduce_sum(tf.square({output}))
train = tf.train.{optimizer}(0.01).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        sess.run({fetch}, {{x: [[1, 2, step]] * 4}})
        {more}
"""
PLAIN = {"output": "hidden", "optimizer": "AdamOptimizer", "fetch": "train", "more": "pass"}


def migrate(cli, script, *options, **changes):
    return cli("migrate", "--training", *options, "-o", "new", script(SCRIPT.format(**PLAIN | changes)), timeout=600)


@pytest.mark.parametrize(
    ("changes", "status", "message"),
    [
        ({"output": "tf.scan(tf.add, hidden)"}, 3, "train.py:7: the model has a tf.while_loop over a TensorArray"),
        ({"optimizer": "ProximalAdagradOptimizer"}, 3, "train.py:8: ProximalAdagradOptimizer has no Keras form"),
        ({"fetch": "loss"}, 2, "took no training step"),
    ],
)
def test_what_has_no_new_form_is_named(cli, script, tmp_path, changes, status, message):
    result = migrate(cli, script, **changes)
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (status, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["train.py"]


def test_a_line_that_is_left_out_is_listed_and_a_built_in_flag_is_named(cli, script, tmp_path):
    result = migrate(cli, script, "--no-verify", more="step == 9 and subprocess.call(['sync'])")
    assert result.returncode == 0, result.stderr
    for text in (result.stdout, (tmp_path / "new/README.md").read_text()):
        assert "train.py:13: not carried over: it uses `subprocess.call`" in text
        assert "refuses other values: --doubled" in text
    assert "# TODO: train.py:13" in (tmp_path / "new/train.py").read_text()


@pytest.mark.slow
def test_nothing_uses_the_result_of_a_function_that_has_lost_it(cli, script, tmp_path):
    source = """
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [1, 3])
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(tf.layers.dense(x, 2)))
        def run_epoch(sess):
            sess.run(train, {x: [[1, 2, 3]]})
            return len(sess.graph.get_operations())
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for epoch in range(3):
                size = run_epoch(sess)
                print("%d ops" % size)
    """
    result = cli("migrate", "--training", "--no-verify", "-o", "new", script(source), timeout=600)
    assert "it needs the result of `run_epoch`" in result.stdout and "it needs `size`" in result.stdout
    written = (tmp_path / "new/train.py").read_text()
    assert "        run_epoch()\n" in written and "%d ops" not in written


def test_an_unread_variable_goes_and_its_effect_stays():
    tree = ast.parse(
        "class A:\n size = 1\n def f(self): pass\ndef train(file):\n a = time.time()\n b = file.readline()"
    )
    _drop_unread(tree)
    expected = "class A:\n size = 1\n def f(self): pass\ndef train(file):\n file.readline()"
    assert ast.unparse(tree) == ast.unparse(ast.parse(expected))


def test_a_variable_is_kept_only_by_a_read_that_can_see_it():
    source = "def train():\n b = 1\n def f():\n  {}\n  print(b)\n def g(a):\n  print(a)\n for {} in 'ab': f(), g(1)"
    tree = ast.parse(source.format("a = 2", "step"))
    _drop_unread(tree)
    assert ast.unparse(tree) == ast.unparse(ast.parse(source.format("", "_")))


def test_a_folder_is_replaced_only_if_it_was_written_here_and_on_request(cli, script, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/model.py").write_text("mine")
    assert "is not a program that migrate wrote" in migrate(cli, script, "--force").stderr
    (tmp_path / "new/old_names.json").write_text("{}")
    assert "--force" in migrate(cli, script).stderr
    assert (tmp_path / "new/model.py").read_text() == "mine"


@pytest.mark.slow
def test_a_loop_that_would_feed_other_settings_is_not_saved(cli, script, tmp_path):
    source = """
        import os
        import tensorflow as tf
        rate = tf.placeholder(tf.float32, [])
        x = tf.placeholder(tf.float32, [2, 3])
        loss = tf.reduce_sum(tf.square(tf.layers.dense(x, 2) - 1))
        train = tf.train.GradientDescentOptimizer(rate).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(3):
                sess.run(train, {rate: 0.01 + os.getpid() % 1000 * 1e-5, x: [[1, 2, step]] * 2})
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 3
    assert "in training call 1 its loop gave" in result.stderr
    assert not (tmp_path / "new").exists()


def test_results_differ_by_value_shape_or_count_and_not_by_rounding():
    old = [np.array([1.0, 200.0]), np.array(3)]
    assert difference(old, [np.array([1.0001, 200.0]), np.array(3)]) is None
    assert difference(old, [np.array([2.0, 200.0]), np.array(3)]) == "2.0 where the script gives 1.0"
    assert difference(old, [old[0], np.array(4)]) == "4 where the script gives 3"
    assert "shape" in difference(old, [np.array([[1.0, 200.0]]), old[1]])
    assert "1 results" in difference(old, old[:1])


@pytest.mark.slow
def test_gradients_through_weights_that_were_just_updated_are_named(cli, script, tmp_path):
    source = """
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [2, 3])
        score = tf.layers.dense(tf.layers.dense(x, 4, name="maker"), 1, name="judge")
        optimizer = tf.train.GradientDescentOptimizer(0.1)
        judging = optimizer.minimize(tf.reduce_sum(tf.square(score)), var_list=tf.trainable_variables("judge"))
        loss = tf.reduce_sum(tf.square(score - 1))
        with tf.control_dependencies([judging]):
            making = optimizer.minimize(loss, var_list=tf.trainable_variables("maker"))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for step in range(3):
                sess.run(making, {x: [[1, 2, step]] * 2})
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 3
    assert "gradients through judge/kernel after it has updated it (train.py:5)" in result.stderr
    assert not (tmp_path / "new").exists()
