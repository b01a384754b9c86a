"""`run` against the real interpreter: the same program must behave the same under both."""

import os
import signal
import subprocess
import sys
import zipapp

import pytest

PORTRAIT = """
    "The docstring."
    import os, pickle, sys
    import sibling

    class Kept: pass

    print(__name__, __doc__, __file__, __package__, __spec__ and __spec__.name, sys.argv, sys.path[0])
    print(sorted(globals()), sibling.VALUE, sys.stdin.read(), pickle.loads(pickle.dumps(Kept)) is Kept)
"""
ENDINGS = {
    "status": "raise SystemExit(7)",
    "message": "import sys; sys.exit('no data')",
    "error": "def f():\n    return {}['key']\nf()",
    "chained": "try:\n    import absent\nexcept ImportError as error:\n    raise ValueError(1) from error",
    "in an import": "import broken",
    "syntax": "x = 1\ndef f(:\n",
    "hook": "import sys\nsys.excepthook = lambda kind, error, _: print('hooked', error)\n1 / 0",
    "exit handlers and threads": (
        "import atexit, threading\natexit.register(print, 'last')\nthreading.Timer(0.1, print, ['late']).start()"
    ),
    "interrupt": "import atexit\natexit.register(print, 'last')\nraise KeyboardInterrupt",
}


def python(folder, *words, stdin=""):
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, input=stdin, capture_output=True, text=True, timeout=120
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "words", [["app/main.py", "--help", "--", "-m"], ["-m", "tool", "x"], ["-m", "tool.__main__"], ["app"], ["app.pyz"]]
)
def test_starts_as_python_does(words, script, tmp_path):
    for name in ("app/main.py", "app/__main__.py", "tool/__main__.py"):
        script(PORTRAIT, name)
    for name in ("app/sibling.py", "sibling.py", "tool/__init__.py"):
        script(f"VALUE = {name!r}", name)
    zipapp.create_archive(tmp_path / "app", tmp_path / "app.pyz")
    expected = python(tmp_path, *words, stdin="typed")
    assert expected[0] == 0
    assert python(tmp_path, "-m", "tf1compat", "run", *words, stdin="typed") == expected


@pytest.mark.parametrize("ending", ENDINGS)
def test_ends_as_python_does(ending, script, tmp_path):
    script("x = 1\nraise OSError('in broken')", "broken.py")
    name = script(ENDINGS[ending])
    assert python(tmp_path, "-m", "tf1compat", "run", name) == python(tmp_path, name)


def test_ctrl_c_ends_the_process_by_its_signal(script, tmp_path):
    name = script("import time\nprint('ready', flush=True)\ntime.sleep(100)")
    command = [sys.executable, "-m", "tf1compat", "run", name]
    handle_interrupts = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=handle_interrupts, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert b"KeyboardInterrupt" in process.stderr.read()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no SCRIPT was given"),
        (["absent.py"], "cannot read absent.py: No such file"),
        (["."], "no __main__.py"),
        (["-m", "absent"], "no module named absent"),
        (["-m", "json.absent"], "no module named json.absent"),
        (["notes.ipynb"], "cannot read notes.ipynb: No such file"),
        (["--python2", "--python3", "x.py"], "not allowed with"),
    ],
)
def test_nothing_to_run_is_bad_input(words, cause, cli):
    done = cli("run", *words)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_cold_start_is_silent_and_leaves_the_imports_to_the_script(script, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    name = script("""
        import sys
        print(len(sys.argv) + 1, "numpy" in sys.modules, "tensorflow" in sys.modules)
        import tensorflow as tf
        tf.logging.set_verbosity(tf.logging.INFO)
        tf.train.string_input_producer(["a"])
        tf.Session().run(tf.zeros(1))
        tf.layers.dense(tf.zeros([1, 1]), 1)
        tf.logging.info("mine")
    """)
    assert python(tmp_path, "-m", "tf1compat", "run", name) == (0, "2 False False\n", "INFO:tensorflow:mine\n")


def test_verbose_lets_deprecations_through(cli, script):
    done = cli("run", "--verbose", script("import tensorflow as tf\ntf.train.string_input_producer(['a'])"))
    assert "is deprecated" in done.stderr


def test_adapted_source_is_never_written(script, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    script("print 'old'", "helper.py")
    name = script("import helper")
    assert python(tmp_path, "-m", "tf1compat", "run", name) == (0, "old\n", "")
    assert sorted(os.listdir(tmp_path)) == ["helper.py", "train.py"]
    assert (tmp_path / "helper.py").read_text() == "print 'old'"
