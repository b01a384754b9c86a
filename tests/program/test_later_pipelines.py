import pytest

SCRIPT = """
    import tensorflow as tf

    def inputs(rows, name):
        row = tf.train.slice_input_producer([rows], shuffle=False)
        return tf.train.batch(row, 2, name=name)

    def validate():
        with tf.Graph().as_default():
            batch = inputs([5, 6], "validation")
            with tf.train.MonitoredSession() as sess:
                sess.run(batch)

    def final_test():
        return inputs([7, 8], "held_out")

    batch = inputs([1, 2, 3, 4], "training")
    with tf.train.MonitoredSession() as sess:
        for step in range(100):
            sess.run(batch)
            if step == 2:
                validate()
"""


@pytest.mark.parametrize(
    ("options", "reached", "unreached"),
    [
        ([], ["training"], ["train.py:14, where final_test()", "train.py:21, where validate()"]),
        (["--after-steps", "5"], ["training", "validation"], ["train.py:14, where final_test()"]),
        (["--call", "validate", "--call", "final_test()"], ["training", "validation", "held_out"], []),
    ],
)
def test_later_pipelines_are_reached_or_named(cli, script, options, reached, unreached):
    done = cli("explain", *options, script(SCRIPT))
    assert done.returncode == 0, done.stderr
    assert [name for name in ("training", "validation", "held_out") if name in done.stdout] == reached
    named = [line.split(": ")[1] for line in done.stderr.splitlines() if "Not reached" in line]
    assert named == [f"{place} builds a pipeline." for place in unreached]


@pytest.mark.parametrize(("call", "said"), [("missing()", "raised NameError"), ("inputs(", "expected a call")])
def test_a_wrong_call_is_refused(cli, script, call, said):
    done = cli("explain", "--call", call, script(SCRIPT))
    assert done.returncode == 2
    assert said in done.stderr
