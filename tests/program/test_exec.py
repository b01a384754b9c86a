import sys

import pytest


def test_every_way_to_start_python_gets_old_code_running(cli, script):
    script("import sys\nprint sys.argv[1:], 7 / 2", "old.py")
    script("print(7 / 2)", "either.py")
    script("# tf1compat: modern\nimport sys\nprint('tf1compat.legacy.importer' in sys.modules)", "modern.py")
    script("print('the usual hook')", "hooks/sitecustomize.py")
    lines = """
        python old.py 'a b' -m
        python3 -uBm old --flag
        python -W ignore -mold
        python -c 'import old' c
        python2 either.py
        python either.py
        python modern.py
        python -c 'import sys; print({"numpy", "wrapt"} & set(sys.modules))'
        PYTHONPATH=$PYTHONPATH:hooks python -c pass
        exit 7
    """
    done = cli("exec", "--", "sh", script(lines, "train.sh"))
    printed = ["['a b', '-m'] 3", "['--flag'] 3", "[] 3", "['c'] 3", "3", "3.5", "False", "set()", "the usual hook"]
    assert (done.returncode, done.stdout.splitlines(), done.stderr) == (7, printed, "")


def test_a_kernel_takes_old_cells(cli, tmp_path):
    start = "from IPython import InteractiveShell; InteractiveShell.instance().run_cell('print 7 / 2').raise_error()"
    done = cli("exec", "--", sys.executable, "-c", start, env={"IPYTHONDIR": str(tmp_path)})
    assert (done.returncode, done.stdout) == (0, "3\n"), done.stderr


@pytest.mark.slow
def test_importing_tensorflow_brings_the_old_api(cli):
    source = "import tensorflow as tf; print(tf.Session().run(tf.constant(7)))"
    done = cli("exec", "--fast", "--", "python", "-c", source, env={"TF_ENABLE_ONEDNN_OPTS": "1"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "7\n", "")


@pytest.mark.parametrize(("words", "said"), [([], "no COMMAND"), (["--", "./train.sh"], "exec -- sh ./train.sh")])
def test_a_command_that_cannot_start_is_refused(cli, script, words, said):
    script("exit 0", "train.sh")
    done = cli("exec", *words)
    assert done.returncode == 2
    assert said in done.stderr
