import pytest


@pytest.fixture
def graph(tmp_path, monkeypatch):
    """An empty folder to work in, and a default graph that is built as TensorFlow 1 built them."""
    import tensorflow as tf

    from tf1compat.graph.internals import old_control_flow

    monkeypatch.chdir(tmp_path)
    with tf.Graph().as_default() as made, old_control_flow():
        yield made
