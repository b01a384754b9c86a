"""The `doctor` command: its bounds, its exit status, and what it leaves alone."""

import re
from pathlib import Path

import pytest

from tests.diagnose.scripts import prepare
from tests.diagnose.tools import assert_says
from tf1compat.diagnose import rules


@pytest.fixture
def doctor(cli, tmp_path):
    return lambda body, *options: cli("doctor", *options, prepare(tmp_path, body), timeout=60)


def test_an_endless_script_is_stopped_and_its_checkpoints_kept(doctor, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "checkpoint").write_text("precious")
    body = """
        tf.gfile.DeleteRecursively("model")
        batch, saver = inputs(), tf.train.Saver([tf.Variable(0)])
        sess = start()[0]
        try:
            while True:
                print("step", sess.run(batch))
                saver.save(sess, "model/new")
        finally:
            os.mkdir("unwound")
    """
    done = doctor(body, "--steps", "3")
    assert done.returncode == 0
    assert done.stderr.count("step [") == 3
    assert done.stdout.startswith("tf1compat: no fault found\n")
    assert [path.read_text() for path in (tmp_path / "model").iterdir()] == ["precious"]
    assert not (tmp_path / "unwound").exists()


def test_a_fault_exits_1(doctor):
    done = doctor("""
        out = tf.python_io.TFRecordWriter("new")
        out.write(b"x")
        batch = inputs("new", num_epochs=1)
        try:
            start()[0].run(batch)
        except tf.errors.OutOfRangeError:
            out.close()
    """)
    assert done.returncode == 1
    assert_says(done.stdout, "TFRecordWriter from train.py:17 is not closed")


def test_notes_exit_0_and_data_may_go_at_the_end(doctor):
    done = doctor("""
        flushed = tf.python_io.TFRecordWriter("copy")
        for record in list(tf.python_io.tf_record_iterator("train.tfrecords"))[:7]:
            flushed.write(record)
        flushed.flush()
        batch, endless = inputs("copy", num_epochs=1), inputs()
        sess = start()[0]
        sess.run(batch)
        sess.close()
        os.remove("copy")
    """)
    assert done.returncode == 0
    assert done.stdout.count("tf1compat: note:") == 2
    assert_says(done.stdout, "last 3 of 7", "still alive", "2 queues")


def test_a_script_that_writes_records_is_not_stopped_halfway(doctor, tmp_path):
    body = """
        batch = inputs()
        sess = start()[0]
        with tf.python_io.TFRecordWriter("out") as out:
            for _ in range(10):
                out.write(sess.run(batch).tobytes())
    """
    assert doctor(body, "--steps", "2").returncode == 0
    assert (tmp_path / "out").stat().st_size == 10 * (32 + 16)


def test_a_script_that_fails_for_its_own_reasons_is_undecided(doctor):
    done = doctor("1 / 0")
    assert done.returncode == 3
    assert_says(done.stdout, "undecided", "ZeroDivisionError")


def test_a_script_can_restore_what_it_saved(doctor, tmp_path):
    done = doctor("""
        batch, saver = inputs(), tf.train.Saver([tf.Variable(0)])
        sess = start()[0]
        sess.run(batch)
        saver.restore(sess, saver.save(sess, "./model"))
    """)
    assert done.returncode == 0
    assert_says(done.stdout, "ran to its end")
    assert not [*tmp_path.glob("model*"), *tmp_path.glob("checkpoint")]


def test_no_steps_is_bad_usage(doctor):
    assert doctor("", "--steps", "0").returncode == 2


def test_every_rule_module_is_in_a_family():
    families = [value for name, value in vars(rules).items() if name.isupper()]
    used = {rule.__name__ for family in families for rule in family}
    source = "".join(path.read_text() for path in Path(rules.__file__).parent.glob("*.py"))
    written = set(
        re.findall(
            r"^def ([a-z]\w+)\((?:source|culprit|failure|error|use|history|ending): \S+\) -> Iterator", source, re.M
        )
    )
    assert written == used
