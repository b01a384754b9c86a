def test_a_first_step_in_the_workers_of_a_pool_gets_one_verdict(cli, script):
    old = """
        import multiprocessing
        import tensorflow as tf

        def trial(size):
            batch = tf.train.batch([tf.train.range_input_producer(12, 1, shuffle=False).dequeue()], size)
            with tf.train.MonitoredSession() as sess:
                return sess.run(batch).tolist()

        print(multiprocessing.get_context("fork").Pool(2).map(trial, [4, 4]))
        """
    done = cli("compare", script(old))
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("same batches in the same order (12 examples") == 1
