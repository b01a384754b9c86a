"""Libraries that old scripts import. The real ones are tried by the slow tests, where they are installed."""

import importlib.util

import pytest

from tf1compat.legacy import ownership

V1 = "import tensorflow.compat.v1 as tf\n"
CONTRIB = "from tensorflow.contrib import rnn\n"


@pytest.mark.parametrize(
    ("name", "source", "is_old"),
    [
        ("__init__.py", V1 + "tf.disable_v2_behavior()\n", True),
        ("cells.py", V1 + CONTRIB, True),
        ("cells.py", V1, False),
        ("tool.py", V1 + "tf.disable_v2_behavior()\n", False),
        ("cells_test.py", V1 + CONTRIB, False),
        ("examples/cells.py", V1 + CONTRIB, False),
        ("math.py", 'import tensorflow.compat.v2 as tf\n"""\nimport tensorflow as tf\nwith tf.Session():"""', False),
    ],
)
def test_which_half_converted_files_make_a_library_old(tmp_path, script, name, source, is_old):
    assert ownership._uses_tensorflow_1(tmp_path / script(source, f"library/{name}")) == is_old


def test_the_projector_needs_no_tensorboard(cli, script, tmp_path):
    source = """
        import tensorflow as tf
        from tensorboard.plugins import projector
        from tensorboard.plugins.projector import ProjectorConfig
        config = ProjectorConfig()
        config.embeddings.add(tensor_name="table", metadata_path="words.tsv")
        projector.visualize_embeddings(tf.summary.FileWriter("out"), config)
    """
    done = cli("run", script(source))
    assert done.returncode == 0, done.stderr
    assert 'metadata_path: "words.tsv"' in (tmp_path / "out" / "projector_config.pbtxt").read_text()


NETWORK = """
import numpy as np
import tensorflow as tf
images = tf.constant(np.linspace(-1, 1, 8 * 36).reshape(8, 6, 6, 1), tf.float32)
{}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for variable in tf.trainable_variables():
        shape = variable.shape.as_list()
        variable.load(0.3 * np.cos(np.arange(np.prod(shape))).reshape(shape))
    print(session.run(out).sum(), tf.trainable_variables()[-1].op.name)
"""
TFLEARN = """
import tflearn
words = tflearn.embedding(tf.placeholder_with_default([[1, 2, 3], [2, 1, 0]], [None, 3]), 4, 3)
parts = [tflearn.lstm(words, 3), tflearn.gru(words, 3)]
parts.append(tflearn.bidirectional_rnn(words, tflearn.BasicLSTMCell(2), tflearn.BasicLSTMCell(2)))
out = tf.concat(parts, 1)
from tflearn.data_utils import VocabularyProcessor
assert next(VocabularyProcessor(3).fit_transform(["a b"])).tolist() == [1, 2, 0]
"""
TENSORLAYER = """
from tensorlayer import layers
net = layers.BatchNormLayer(layers.Conv2d(layers.InputLayer(images), 3, (3, 3), act=tf.nn.relu), is_train=True)
out = layers.DenseLayer(layers.FlattenLayer(layers.MaxPool2d(net)), 2).outputs
"""
SONNET = """
import sonnet as snt
net = snt.nets.MLP([4, 2])(snt.BatchFlatten()(snt.BatchNorm()(snt.Conv2D(3, 3)(images), True)))
cell = snt.LSTM(3)
out, _ = tf.nn.dynamic_rnn(cell, net[:, :, None], initial_state=cell.initial_state(8))
"""


# The sums and names are what TensorFlow 1.15.5 gave with tflearn 0.5.0, TensorLayer 1.11.1 and Sonnet 1.36.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "source", "total", "last_variable"),
    [
        ("tflearn", TFLEARN, -0.5679, "BiRNN/bidirectional_rnn/bw/BasicLSTMCell/Linear/Bias"),
        ("tensorlayer", TENSORLAYER, 21.2298, "dense/b"),
        ("sonnet", SONNET, -2.9764, "lstm/b_gates"),
    ],
    ids=["tflearn", "tensorlayer", "sonnet"],
)
def test_a_network_gives_what_it_did(cli, script, library, source, total, last_variable):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed; docs/running.md says how")
    done = cli("run", script(NETWORK.format(source)), timeout=600)
    assert done.returncode == 0, done.stderr
    found, name = done.stdout.split()[-2:]
    assert (float(found), name) == (pytest.approx(total, abs=5e-4), last_variable)
