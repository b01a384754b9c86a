"""Names that 1.15 no longer had, or could run only on a GPU, so that it has no answer to record."""

import pytest


@pytest.fixture
def printed(cli, script):
    def run(source):
        done = cli("run", script(source))
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), done.stderr

    return run


def test_datasets_of_1_2_take_their_own_arguments(printed):
    lines, _ = printed("""
        import tensorflow as tf
        rows = tf.contrib.data.Dataset.range(4).map(tf.square, num_threads=2, output_buffer_size=3)
        rows = rows.map(tf.negative, 2, 3).batch(4)
        print(tf.Session().run(rows.make_one_shot_iterator().get_next()).tolist())
    """)
    assert lines == ["[0, -1, -4, -9]"]


def test_cudnn_model_of_1_3_saves_and_restores_its_buffer(printed):
    lines, _ = printed("""
        import tensorflow as tf
        from tensorflow.contrib import cudnn_rnn
        model = cudnn_rnn.CudnnRNNRelu(1, 1, 1)
        buffer = tf.Variable(tf.to_float(tf.range(1, model.params_size() + 1)))
        outputs, _ = model(tf.ones([2, 1, 1]), tf.zeros([1, 1, 1]), buffer)
        saveable = cudnn_rnn.RNNParamsSaveable(model.params_to_canonical, model.canonical_to_params, buffer)
        saver = tf.train.Saver([saveable])
        with tf.Session() as session:
            session.run(buffer.initializer)
            saver.save(session, "./model")
        with tf.Session() as session:
            saver.restore(session, "./model")
            print(session.run(outputs).ravel().tolist())
    """)
    # Each step is 1 * input + 2 * output + 3 + 4.
    assert lines == ["[8.0, 24.0]"]


def test_a_bundle_loads_with_its_assets(printed):
    lines, _ = printed("""
        import tensorflow as tf
        from tensorflow.contrib.session_bundle import exporter, gc, session_bundle
        open("words.txt", "w").write("kept")
        path, text = tf.constant("words.txt"), tf.Variable("", name="text")
        load = tf.assign(text, tf.read_file(path)).op
        with tf.Session() as session:
            session.run(text.initializer)
            bundle = exporter.Exporter(tf.train.Saver())
            bundle.init(init_op=load, assets_collection=[path])
            for step in (1, 2):
                folder = bundle.export("served", tf.constant(step), session, gc.largest_export_versions(1))
        tf.gfile.Remove("words.txt")
        print(session_bundle.load_session_bundle_from_path(folder)[0].run("text:0"), tf.gfile.ListDirectory("served"))
    """)
    assert lines == ["b'kept' ['00000002']"]


def test_an_optimizer_for_tpu_shards_steps_without_them(printed):
    lines, _ = printed("""
        import tensorflow as tf
        weight = tf.Variable(3.0)
        step = tf.contrib.tpu.CrossShardOptimizer(tf.train.GradientDescentOptimizer(0.25)).minimize(weight * weight)
        with tf.Session() as session:
            session.run(weight.initializer), session.run(step)
            print(session.run(weight))
    """)
    assert lines == ["1.5"]


def test_mirroring_over_absent_gpus_is_told(printed):
    lines, errors = printed("""
        import tensorflow as tf
        print(tf.contrib.distribute.MirroredStrategy(num_gpus=64).num_replicas_in_sync < 64)
    """)
    assert lines == ["True"]
    assert "train.py:2: this MirroredStrategy asks for 64 GPUs" in errors


def test_a_name_that_is_left_out_raises_its_advice(cli, script):
    source = """
        from tensorflow.contrib import quantize
        print("imported")
        quantize.create_training_graph()
    """
    done = cli("run", script(source))
    assert (done.returncode, done.stdout) == (1, "imported\n")
    assert "quantize.create_training_graph is not restored. It rewrote a graph to train" in done.stderr
