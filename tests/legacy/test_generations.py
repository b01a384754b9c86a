"""Which TensorFlow a program is taken for, and what follows from it."""

import ast

import pytest

from tf1compat.legacy.adapting import generations
from tf1compat.legacy.tf.checkpoints import saved_names


def evidence(*files):
    return generations.evidence_in([ast.parse("import tensorflow as tf\n" + file) for file in files])


@pytest.mark.parametrize(
    ("files", "is_0"),
    [
        (["tf.pack(x)"], True),
        (["tf.get_variable('w')", "tf.concat(1, xs)"], True),
        (["tf.nn.softmax_cross_entropy_with_logits(logits, labels)"], True),
        (["tf.initialize_all_variables()"], False),
        (["tf.pack(x)", "tf.concat(xs, 1)"], False),
        (["tf.mul(x, x)\ntf.layers.dense(x, 1)"], False),
        (["try:\n    summary = tf.scalar_summary\nexcept AttributeError:\n    pass"], False),
        (["if 'concat_v2' in dir(tf):\n    tf.concat_v2(xs, 1)"], False),
    ],
)
def test_a_program_for_0x(files, is_0):
    assert evidence(*files).is_0 == is_0


@pytest.mark.parametrize(
    "line", ["tf.nn.dropout(x, self.keep_prob)", "tf.reduce_sum(x, keep_dims=True)", "tf.summary.scalar('a', x)"]
)
def test_what_the_converter_never_leaves(line):
    assert evidence("tf.compat.v1.Session()").bare_names is not None
    assert evidence("tf.compat.v1.Session()", line).bare_names is None


@pytest.mark.parametrize(
    ("share", "more", "largest", "told"),
    [("1 - (0.8)", "", "1.25", False), ("0.2", "", "1.25", True), ("0.8", "tf.placeholder", "1.25", False)],
)
def test_dropout_in_a_converted_program(share, more, largest, told, cli, script):
    script(f"import tensorflow as tf\ndropped = tf.nn.dropout(tf.ones([500]), {share})", "model.py")
    name = script(f"import tensorflow as tf, model\nprint(tf.compat.v1.Session().run(model.dropped).max())\n{more}")
    done = cli("run", name)
    assert done.stdout.strip() == largest, done.stderr
    assert ("model.py:2: the second argument of tf.nn.dropout" in done.stderr) == told


def test_a_program_of_mixed_age_gets_weights_for_each_direction_and_old_type_tests(cli, script):
    name = script("""
        import tensorflow as tf
        cell, x = tf.nn.rnn_cell.LSTMCell(4, None, True), tf.concat([tf.ones([2, 3])], 1)
        tf.nn.bidirectional_rnn(cell, cell, [x], dtype=tf.float32)
        print(len(tf.trainable_variables()), type(x) is tf.Tensor, type(x).__name__, type(1), type("A", (), {}))
        print(isinstance(tf.get_variable("w", [], use_resource=True), tf.Variable), isinstance(x, tf.Variable))
    """)
    assert cli("run", name).stdout == "10 True Tensor <class 'int'> <class '__main__.A'>\nTrue False\n"


@pytest.mark.parametrize(
    ("wanted", "saved", "found"),
    [
        (["rnn/gru_cell/gates/kernel", "w"], ["rnn/gru_cell/gates/weights", "w"], "rnn/gru_cell/gates/weights"),
        (["rnn/lstm_cell/bias/Adam_1"], ["RNN/LSTMCell/B/Adam", "RNN/LSTMCell/B/Adam_1"], "RNN/LSTMCell/B/Adam_1"),
        (["rnn/lstm_cell/bias"], ["RNN/LSTMCell/B", "rnn/lstm_cell/biases"], None),
        (["conv1/kernel"], ["conv1/weights"], None),
        (["rnn/lstm_cell/bias", "absent"], ["RNN/LSTMCell/B"], None),
    ],
)
def test_a_saved_name_is_used_only_if_it_is_an_rnns_and_certain(wanted, saved, found):
    assert saved_names(wanted, saved) == (found and {wanted[0]: found})


def test_a_cell_shows_its_arguments_to_getargspec_as_in_1_0(cli, script):
    source = """
        import inspect, tensorflow as tf
        print(inspect.getargspec(tf.contrib.rnn.GRUCell.__init__).args[:3])
    """
    assert cli("run", script(source)).stdout == "['self', 'num_units', 'activation']\n"
