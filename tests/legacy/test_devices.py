"""Code for a GPU, on a machine without one."""

NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


def test_towers_and_their_reader_run_with_one_notice(cli, script):
    script("4\n6\n", "rows.txt")
    name = script("""
        import tensorflow as tf
        with tf.device("/gpu:0"):
            line = tf.TextLineReader().read(tf.train.string_input_producer(["rows.txt"]))[1]
            targets = tf.unstack(tf.train.batch([tf.string_to_number(line)], 2))
            weight = tf.Variable(0.0)
        gradients = []
        for tower in range(2):
            with tf.device("/gpu:%d" % tower):
                gradients += tf.gradients(tf.square(weight - targets[tower]), weight)
        step = tf.train.GradientDescentOptimizer(0.25).apply_gradients([(tf.add_n(gradients), weight)])
        config = tf.ConfigProto(allow_soft_placement=False)
        with tf.train.MonitoredTrainingSession(config=config) as session:
            session.run(step)
            print(session.run(weight), config.allow_soft_placement, step.device)
    """)
    done = cli("run", name, env=NO_GPU)
    assert done.stdout == "5.0 False /device:GPU:0\n", done.stderr
    assert done.stderr.count("tf1compat:") == 1
    assert "train.py:3: this is pinned to /gpu:0" in done.stderr


def test_channels_first_gives_the_values_and_gradients_of_channels_last(cli, script):
    name = script("""
        import numpy as np
        import tensorflow as tf

        def network(x, layout):
            axes = lambda *values: list(values) if layout == "NHWC" else [values[n] for n in (0, 3, 1, 2)]
            kernel = tf.constant(np.sin(np.arange(96)).reshape(3, 2, 4, 4), tf.float32)
            x = tf.nn.conv2d(x, kernel, axes(1, 2, 1, 1), axes([0, 0], [1, 2], [1, 0], [0, 0]), data_format=layout)
            x = tf.nn.max_pool(x, axes(1, 2, 1, 1), axes(1, 2, 1, 1), "SAME", data_format=layout)
            shape = tf.stack(axes(tf.shape(x)[0], 4, 6, 4))
            x = tf.nn.conv2d_transpose(x, kernel, shape, axes(1, 2, 1, 1), data_format=layout)
            x = tf.nn.avg_pool(x, axes(1, 1, 3, 1), axes(1, 1, 1, 1), "SAME", data_format=layout)
            x = tf.nn.depthwise_conv2d(x, kernel[..., :1], [1] * 4, "SAME", data_format=layout)
            return tf.depth_to_space(x, 2, data_format=layout, name=layout)

        x = tf.placeholder(tf.float32, [None, 7, 6, 4])
        last, first = network(x, "NHWC"), network(tf.transpose(x, [0, 3, 1, 2]), "NCHW")
        fetches = [[y, tf.gradients(y * y, x)[0]] for y in (last, tf.transpose(first, [0, 2, 3, 1]))]
        expected, got = tf.Session().run(fetches, {x: np.cos(np.arange(336)).reshape(2, 7, 6, 4)})
        print(first.name, first.shape, [np.allclose(*pair, 1e-4, 1e-3) for pair in zip(expected, got)])
    """)
    done = cli("run", name, env=NO_GPU)
    assert done.stdout == "NCHW:0 (?, 1, 8, 12) [True, True]\n", done.stderr
    assert done.stderr.count("tf1compat:") == 1
    assert "train.py:7: the layout NCHW" in done.stderr
