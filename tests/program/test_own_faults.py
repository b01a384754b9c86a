import pytest

SCRIPT = """
    import tensorflow as tf
    from tf1compat.crosscheck.verdict import Verdict

    del Verdict.__init__
    batch = tf.train.batch(tf.train.slice_input_producer([[1, 2]], shuffle=False), 2)
    tf.train.MonitoredSession().run(batch)
"""


@pytest.mark.parametrize("asked", ["", "1"])
def test_a_fault_of_ours_is_no_verdict(cli, script, asked):
    done = cli("compare", script(SCRIPT), env={"TF1COMPAT_TRACEBACK": asked})
    assert done.returncode == 3
    assert "a fault of tf1compat's own: TypeError" in done.stderr
    assert ("Traceback" in done.stderr) == bool(asked)
