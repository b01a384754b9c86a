"""A command that only looks at a script leaves an earlier run's files as they were, and the script none the wiser."""

import os
import signal
import time

import pytest

from tf1compat.program.guard import journal

EARLIER_RUN = {
    "model/checkpoint": 'model_checkpoint_path: "net-1"\n',
    "model/net-1.index": "index",
    "model/net-1.data-00000-of-00001": "values",
    "model/net-1.meta": "graph",
    "model/graph.pbtxt": "text graph",
    "model/flags.json": "{}",
    "model/eval/events.out.tfevents.1.host": "events",
    "weights.h5": "weights",
    "data/labels.txt": "cat",
}
IMPORTS = "import glob, os, pathlib, shutil, subprocess, sys\n"


@pytest.fixture
def look(cli, script, tmp_path, tmp_path_factory):
    """Run doctor on a script beside an earlier run. Returns the process, with the paths that differ in `changed`."""
    home = tmp_path_factory.mktemp("home")

    def state():
        paths = (path for path in tmp_path.rglob("*") if "__pycache__" not in path.parts)
        return {
            (str(path.relative_to(tmp_path)), path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns))
            for path in paths
        }

    def run(source):
        for name, text in EARLIER_RUN.items():
            script(text, name)
        script(IMPORTS + source)
        before = state()
        done = cli("doctor", "train.py", env={"HOME": str(home)})
        done.changed = lambda: sorted({name for name, _ in before ^ state()})
        done.home = home
        return done

    return run


@pytest.mark.parametrize(
    "source",
    [
        "shutil.rmtree('model'); assert not os.path.exists('model'); os.makedirs('model/eval')",
        "for path in sorted(pathlib.Path('model').rglob('*'), reverse=True):\n"
        "    path.rmdir() if path.is_dir() else path.unlink()\nos.rmdir('model')",
        "os.rename('model', 'model.old'); os.mkdir('model'); open('model/checkpoint', 'w').write('new')",
        "shutil.copytree('model', 'best'); os.remove('best/flags.json'); shutil.move('weights.h5', 'model/net-1.meta')",
        "open('weights.h5', 'a').write('more'); assert open('weights.h5').read() == 'weightsmore'",
        "os.rename('weights.h5', 'notes'); open('notes', 'w').close(); os.symlink('net-1.index', 'model/last.ckpt')",
        "os.system('cp weights.h5 model/net-1.index; echo gone > model/checkpoint')",
        "subprocess.check_call([sys.executable, '-c', 'import shutil; shutil.rmtree(\"model\")'])",
    ],
)
def test_what_python_does_is_undone(look, source):
    done = look(source)
    assert (done.returncode, done.changed()) == (0, []), done.stderr
    assert not list(done.home.iterdir())


def test_what_tensorflow_does_is_undone_and_can_be_read_back(look):
    done = look("""
import tensorflow as tf
weight = tf.Variable(7.0)
sess = tf.InteractiveSession()
sess.run(weight.initializer)
for saver in tf.train.Saver(max_to_keep=1), tf.train.Saver(sharded=True), tf.train.Saver(write_version=1):
    for step in 1, 2:
        saver.restore(sess, saver.save(sess, "model/net", step))
tf.train.Checkpoint(weight=weight).save("model/net")
tf.train.Saver().save(sess, "ram://bucket/net")
assert not tf.gfile.Exists("ram://bucket/net.index")
tf.summary.FileWriter("model/eval", sess.graph).close()
tf.train.write_graph(sess.graph_def, "model", "graph.pbtxt")
tf.saved_model.simple_save(sess, "export/1", {"in": weight.value()}, {"out": weight.value()})
sess.run(tf.write_file("weights.h5", "other"))
tf.gfile.Rename("model/graph.pbtxt", "model/net-1.meta", overwrite=True)
from tensorflow.python.eager import context
with context.eager_mode():
    tf.train.Checkpoint(weight=tf.compat.v2.Variable(1.0)).write("eager/net")
import h5py
h5py.File("new.h5", "w").close()
tf.gfile.DeleteRecursively("model/eval")
""")
    assert (done.returncode, done.changed()) == (0, []), done.stderr
    assert "nothing is written to ram://bucket" in done.stderr


def test_data_stays_and_changed_files_are_named(look):
    done = look("""
import tarfile
open("data/labels.txt", "w").write("dog")
open("data/new.txt", "w").write("new")
with tarfile.open("data/pretrained.tar", "w") as archive:
    archive.add("weights.h5")
tarfile.open("data/pretrained.tar").extractall("data")
""")
    assert done.changed() == ["data/labels.txt", "data/new.txt", "data/pretrained.tar", "data/weights.h5"]
    assert "1 other file, as a real run would\n  train.py:4: data/labels.txt\n" in done.stderr


@pytest.mark.parametrize(
    "call",
    ["os.system('rm -rf data')", "subprocess.check_call(['/bin/rm', '-r', 'data'])", "os.popen('find data -delete')"],
)
def test_a_shell_command_that_deletes_is_skipped(look, call):
    done = look(f"{call}\nos.mkdir('data')")
    assert (done.returncode, done.changed()) == (0, []), done.stderr
    assert "train.py:2: skipped a shell command that deletes" in done.stderr


def test_files_are_put_back_after_a_kill(look):
    done = look("shutil.rmtree('model'); os.kill(os.getpid(), 9)")
    assert done.returncode == -signal.SIGKILL
    # Another process does the undoing, and removes the journal last.
    for _ in range(1200):
        if any(done.home.iterdir()):
            time.sleep(0.05)
    assert done.changed() == []


def test_a_file_that_another_command_will_undo_is_no_original(tmp_path):
    mine, theirs = (tmp_path / f".tf1compat-originals-{name}" for name in "ab")
    theirs.mkdir()
    journal.add(str(theirs), journal.Entry("kept", "/model/checkpoint"))
    assert not journal.is_held_by_another(str(mine), "/model/checkpoint")
    (theirs / "pid").write_text(str(os.getpid()))
    assert journal.is_held_by_another(str(mine), "/model/checkpoint")
    assert not journal.is_held_by_another(str(mine), "/model/graph.pbtxt")
