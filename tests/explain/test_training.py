"""`explain --training`. That each trap is foreseen where `compare` catches it is held by tests/guide."""

import ast
import re

import pytest

NETWORK = """
    import tensorflow as tf
    def block(x, name):
        with tf.variable_scope(name):
            gain = tf.get_variable("gain", [3], initializer=tf.ones_initializer())
            scaled = x * gain
            return tf.tanh(scaled)
    def network(x):
        x = block(x, "block1")
        x = block(x, "block2")
        x = block(x, "block3")
        x = tf.nn.leaky_relu(x)  # [bold] \x1b[31m
        return x
"""
OLD = """
    import numpy as np
    import tensorflow as tf
    from layers_of_mine import network
    x = tf.placeholder(tf.float32, [None, 3])
    output = network(x)
    loss = tf.reduce_mean(tf.square(output))
    optimizer = tf.train.{optimizer}
    train_op = optimizer.minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(3):
            _, value = sess.run([train_op, loss], {{x: np.ones((2, 3))}})
            print("own output", value)
"""


@pytest.fixture
def old(script):
    script(NETWORK, "layers_of_mine.py")
    return lambda optimizer: script(OLD.format(optimizer=optimizer))


def rows_of(text):
    """The old and the new half of each line of the tables."""
    return [[" ".join(cell.split()) for cell in line.split("│")[1:3]] for line in text.splitlines() if "│" in line]


def test_model_optimizer_and_loop_are_beside_their_old_lines_with_only_their_traps(cli, old):
    done = cli("explain", "--training", old("RMSPropOptimizer(0.1, decay=0.5)"))
    assert done.returncode == 0, done.stderr
    rows = rows_of(done.stdout)

    def beside(new):
        return next(left for left, right in rows if new in right)

    assert beside("self.add_weight(").startswith("4 gain = tf.get_variable")
    assert beside("tf.tanh(").startswith(("5 scaled", "6 return tf.tanh"))
    assert beside("tf.nn.leaky_relu(").startswith("11 x = tf.nn.leaky_relu")
    assert beside("tf.reduce_mean(").startswith("6 loss")
    assert beside("self.optimizer = ").startswith("7 optimizer")
    assert beside("tape.gradient(").startswith("8 train_op")
    assert next(left for left, right in rows if right.startswith("for _ in")).startswith("11 for step")
    assert beside("own output").startswith("13 print")
    # Three calls became one loop, which stands for them all.
    loop = next(index for index, (_, right) in enumerate(rows) if right.startswith("for block in"))
    assert [left.split()[0] for left, _ in rows[loop + 1 : loop + 4]] == ["8", "9", "10"]

    traps = " ".join(done.stdout.partition("Traps in")[2].partition("Left out")[0].split())
    assert re.findall(r"- (\S+:\d+): ", traps) == ["layers_of_mine.py:11", *["train.py:8"] * 3]
    assert all(words in traps for words in ("slope is 0.2", "epsilon is 1e-10", "starts at 1", "decay is 0.5"))
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout
    assert "origins" not in done.stdout
    assert "own output" in done.stderr


def test_a_step_with_no_new_form_still_gets_its_traps(cli, old):
    done = cli("explain", "--training", "--format", "html", old("AdagradDAOptimizer(0.1, tf.constant(1, tf.int64))"))
    assert done.returncode == 3, done.stderr
    assert "AdagradDA" in done.stderr
    assert "declines it" in done.stdout
    assert "slope is 0.2" in done.stdout
    assert 'class="panes"' not in done.stdout


@pytest.mark.parametrize("option", ["--format=svg", "--pipeline=1"])
def test_options_for_pipelines_are_refused(cli, old, option):
    done = cli("explain", "--training", option, old("AdamOptimizer()"))
    assert (done.returncode, done.stdout) == (2, "")
    assert option.partition("=")[0] in done.stderr


@pytest.mark.slow
def test_the_new_code_is_what_migrate_writes(cli, old, tmp_path):
    name = old("AdamOptimizer(0.1)")
    shown = "".join(right for _, right in rows_of(cli("explain", "--training", name).stdout))
    assert cli("migrate", "--training", "--no-verify", "-o", "new", name).returncode == 0

    def words(source):
        return re.sub(r"\W", "", source)

    for file in "model.py", "trainer.py":
        source = (tmp_path / "new" / file).read_text()
        classes = [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
        assert classes
        assert all(words(ast.get_source_segment(source, node)) in words(shown) for node in classes)
