"""`install()` outside `run`, and the layer in child processes."""

import socket
import subprocess
import sys

import pytest

INSTALL = "from tf1compat.hooks import when_imported; from tf1compat.legacy import install"


def output_of(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_install_is_safe_to_repeat_and_precedes_other_callbacks(script, tmp_path):
    source = f"""
        {INSTALL}
        when_imported("tensorflow", lambda tf: print("waited", tf.executing_eagerly()))
        install(); install()
        import numpy as np, tensorflow as tf, time
        install()
        when_imported("tensorflow", lambda tf: print("at once", tf.__version__[0]))
        print(tf.Session().run(tf.mul(2, 3)), np.float(1), time.clock() > 0)
        try:
            install(eager=True)
        except ValueError as error:
            print(error.args[1])
    """
    lines = output_of(tmp_path, script(source))
    assert lines[:3] == ["waited False", "at once 2", "6 1.0 True"]
    assert lines[3].startswith("Restart Python")


def test_install_covers_later_cells(script, tmp_path):
    pytest.importorskip("IPython")
    source = f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        cells = [
            "{INSTALL}; install()",
            "import numpy as np, collections; ones = np.ones(1, 'f') * np.sqrt(2)",
            "print 7 / 2, list(xrange(2))",
            "7 / 2, np.ones(1, np.int8).tostring(), collections.Sized.__name__, (np.e ** ones).dtype.name",
        ]
        print([shell.run_cell(cell).result for cell in cells][-1])
    """
    lines = output_of(tmp_path, script(source))
    assert (lines[0], lines[-1]) == ("3 [0, 1]", r"(3.5, b'\x01', 'Sized', 'float32')")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_children_have_the_layer(method, script, tmp_path):
    script("def half(n):\n    return n / 2", "helper.py")
    source = f"""
        import multiprocessing, numpy as np
        import helper

        def work(n):
            return helper.half(n), np.uint8(n).tostring(), `n`

        if __name__ == "__main__":
            print multiprocessing.get_context("{method}").Pool(1).map(work, [3])
    """
    assert output_of(tmp_path, "-m", "tf1compat", "run", script(source)) == [r"[(1, '\x03', '3')]"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems did not fork by default")
def test_a_pool_needs_no_main_guard(script, tmp_path):
    source = """
        import multiprocessing
        def work(n):
            return n + offset
        offset = 2
        print(multiprocessing.Pool(1).map_async(work, [3]).get(60))
    """
    assert output_of(tmp_path, "-m", "tf1compat", "run", script(source)) == ["[5]"]


def test_scripts_started_as_commands_have_the_layer(script, tmp_path):
    script("import sys\nprint 'child', sys.argv[1:]", "child.py")
    source = """
        import os, subprocess, sys
        subprocess.check_call([sys.executable, "-u", "child.py", "a b"])
        os.system("X=1 python child.py 'c d'")
        subprocess.Popen(["echo", "python", "child.py"]).wait()
    """
    lines = output_of(tmp_path, "-m", "tf1compat", "run", script(source))
    assert lines == ["child ['a b']", "child ['c d']", "python child.py"]


def test_a_worker_trains_variables_held_by_a_parameter_server(script, cli):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [listener.getsockname()[1] for listener in (first, second)]
    source = """
        import subprocess, sys
        import tensorflow as tf

        job, *ports = sys.argv[1:]
        cluster = tf.train.ClusterSpec({"ps": ["127.0.0.1:" + ports[0]], "worker": ["127.0.0.1:" + ports[1]]})
        server = tf.train.Server(cluster, job_name=job, task_index=0)
        if job == "ps":
            sys.exit(sys.stdin.read())
        ps = subprocess.Popen([sys.executable, __file__, "ps", *ports], stdin=subprocess.PIPE)
        with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device="/job:worker/task:0")):
            x = tf.train.batch(tf.train.slice_input_producer([[1.0, 2.0]], shuffle=False), 2)
            w, step = tf.Variable(0.0), tf.contrib.framework.get_or_create_global_step()
            train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.sub(w * x, 3 * x) ** 2), step)
        with tf.train.MonitoredTrainingSession(server.target) as session:
            for _ in range(30):
                session.run(train)
            print(w.device, round(float(session.run(w)), 3))
        ps.kill()
    """
    done = cli("run", script(source), "worker", *ports, env={"no_proxy": "127.0.0.1"}, timeout=200)
    assert done.stdout == "/job:ps/task:0 3.0\n", done.stderr
