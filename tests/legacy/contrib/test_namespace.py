def test_a_modules_dict_holds_the_names_that_have_not_been_used(cli, script):
    old = """
        import inspect
        import tensorflow as tf

        cells = [x for x in tf.contrib.rnn.__dict__.values() if inspect.isclass(x)]
        print(sorted(cell.__name__ for cell in cells))
        """
    done = cli("run", script(old))
    assert done.returncode == 0, done.stderr
    assert "'GRUCell'" in done.stdout
    assert "'LSTMBlockCell'" in done.stdout
