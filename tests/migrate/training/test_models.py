"""Parts of a model that need more than an op's new name."""

import subprocess
import sys

import pytest
import tensorflow as tf

SCRIPT = """
import numpy as np
import tensorflow as tf
def network(x, is_training):
    hidden = tf.layers.dense(x, 8)
    {layer}
    return tf.layers.dense(hidden, 2)
x = tf.placeholder(tf.float32, [4, 3])
loss = tf.reduce_mean(tf.square(network(x, True) - 1))
train = tf.train.RMSPropOptimizer(0.01, momentum=0.9, epsilon=1e-8).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        sess.run(train, {{x: np.sin(np.arange(12.0) + step).reshape(4, 3)}})
"""
BRANCHES = "lambda: tf.nn.dropout(hidden, 0.5), lambda: hidden"
IS_STEADY = "import keras, model, numpy; m = keras.saving.load_model('m.keras'); x = numpy.ones([4, 3])"
IS_STEADY += "; print(len({m(x).numpy().tobytes() for _ in range(9)}) == 1)"


def python(folder, *words):
    return subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("layer", "is_named"),
    [
        ("hidden = tf.nn.dropout(hidden, 0.5) if is_training else hidden", True),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("hidden = tf.layers.dropout(hidden, training=tf.convert_to_tensor(is_training))", False),
                ("hidden = tf.layers.batch_normalization(hidden, training=is_training)", False),
                ("hidden = tf.nn.dropout(hidden, 1.0)", False),
                (f"hidden = tf.cond(tf.reduce_sum(x) > 0, {BRANCHES})", True),
                (f"hidden = tf.cond(tf.placeholder_with_default(True, []), {BRANCHES})", False),
            ]
        ),
    ],
)
def test_an_export_that_would_still_act_as_in_training_is_named(cli, script, layer, is_named):
    result = cli("migrate", "--training", "--no-verify", "-o", "new", script(SCRIPT.format(layer=layer)))
    assert result.returncode == 0, result.stderr
    assert ("train.py:5: the script never turned this dropout" in result.stdout) == is_named


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "result", "shortened"),
    [
        ("cells.GRUCell(8)", "[1]", 1),
        ("cells.BasicRNNCell(8)", "[0][:, 1]", 0),
        ("cells.MultiRNNCell([cells.LSTMCell(5), cells.LSTMCell(8)])", "[1][1].h", 1),
    ],
)
def test_a_recurrent_layer_keeps_its_outputs_only_if_they_are_read(cli, script, tmp_path, cell, result, shortened):
    layer = f"hidden = tf.nn.dynamic_rnn({cell}, tf.reshape(hidden, [4, 4, 2]), [4, 0, 2, 3], dtype=tf.float32){result}"
    source = SCRIPT.format(layer=f"cells = tf.nn.rnn_cell; {layer}")
    done = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "new/model.py").read_text().count("return_sequences=False") == shortened
    python(tmp_path / "new", "train.py", "--jit", "--export", "m.keras")
    assert python(tmp_path / "new", "-c", IS_STEADY) == "True\n"


@pytest.mark.slow
def test_a_mode_that_is_a_constant_tensor_is_off_in_the_export(cli, script, tmp_path):
    layer = "hidden = tf.layers.dropout(hidden, training=tf.convert_to_tensor(is_training))"
    assert cli("migrate", "--training", "-o", "new", script(SCRIPT.format(layer=layer)), timeout=600).returncode == 0
    python(tmp_path / "new", "train.py", "--export", "m.keras")
    assert python(tmp_path / "new", "-c", IS_STEADY) == "True\n"


@pytest.mark.slow
def test_calls_that_differ_in_being_given_a_tensor_ask_for_that(cli, script, tmp_path):
    layer = "hidden = mix(mix(hidden), hidden)"
    mix = """
def mix(queries, keys=None):
    scores = tf.layers.dense(queries, 8)
    scores = tf.tanh(scores)
    scores = scores * tf.layers.dense(queries if keys is None else keys, 8)
    return tf.sigmoid(scores)
"""
    result = cli("migrate", "--training", "-o", "new", script(mix + SCRIPT.format(layer=layer)), timeout=600)
    assert result.returncode == 0, result.stderr
    assert "if keys is " in (tmp_path / "new/model.py").read_text()


@pytest.mark.slow
def test_biases_with_equal_slots_are_told_apart(cli, script):
    layer = "hidden += tf.layers.dense(tf.square(x), 8)"
    result = cli("migrate", "--training", "-o", "new", script(SCRIPT.format(layer=layer)), timeout=600)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("table", ["index_table_from_file('words.txt')", "index_table_from_tensor(['a', 'b', 'c'])"])
def test_a_lookup_table_in_the_model_is_written_and_proved(cli, script, tmp_path, table):
    (tmp_path / "words.txt").write_text("a\nb\nc\n")
    source = f"""
        import tensorflow as tf
        def network(words):
            ids = tf.contrib.lookup.{table}.lookup(words) + 1
            return tf.layers.dense(tf.nn.embedding_lookup(tf.get_variable("vectors", [4, 5]), ids), 1)
        words = tf.placeholder(tf.string, [3])
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(network(words) - 1)))
        with tf.Session() as sess:
            sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
            for step in range(3):
                sess.run(train, {{words: ["c", "unknown", "abc"[step]]}})
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 0, result.stderr
    python(tmp_path, "new/train.py", "--export", "saved")
    loaded = tf.saved_model.load(tmp_path / "saved")
    served = loaded.serve(tf.constant(["a", "b", "a"])).numpy()
    assert served[0] == served[2] != served[1]


@pytest.mark.slow
def test_a_summary_that_is_left_out_still_moves_the_average_that_it_waited_for(cli, script, tmp_path):
    source = """
        import numpy as np
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [4, 3])
        loss = tf.reduce_mean(tf.square(tf.layers.dense(x, 2) - 1))
        optimizer = tf.train.GradientDescentOptimizer(0.1)
        with tf.control_dependencies([tf.train.ExponentialMovingAverage(0.9).apply([loss])]):
            pairs = optimizer.compute_gradients(loss)
        tf.summary.scalar("loss", loss)
        tf.summary.histogram("gradient", pairs[0][0])
        train, summaries = optimizer.apply_gradients(pairs), tf.summary.merge_all()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            writer = tf.summary.FileWriter("logs")
            for step in range(3):
                feeds = {x: np.sin(np.arange(12.0) + step).reshape(4, 3)}
                sess.run(train, feeds)
                writer.add_summary(sess.run(summaries, feeds), step)
    """
    result = cli("migrate", "--training", "-o", "new", script(source), timeout=600)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "new/trainer.py").read_text().count("assign_sub(") == 2
