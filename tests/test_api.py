"""The public Python surface."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tf1compat
from tests.graphs import decode, old_graph, pixels, records, shards, v1
from tf1compat import Pipeline
from tf1compat.cli import COMMANDS


def both(pipeline):
    old, new = list(pipeline.queue_batches()), list(pipeline.dataset().as_numpy_iterator())
    np.testing.assert_equal(new, old)
    return old


def test_neither_importing_nor_help_loads_tensorflow():
    program = f"""
import contextlib, sys, tf1compat, tf1compat.cli
for words in [["--version"], *([name, "--help"] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        tf1compat.cli.main(words)
sys.exit("tensorflow" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"tf1compat {tf1compat.__version__}\n")
    assert done.stdout.count("usage: tf1compat") == len(COMMANDS)


def test_a_dict_keeps_its_keys_on_both_engines(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2.5\n3,\n")
    (tmp_path / "b.csv").write_text("x,y\n5,6\n")
    lines = Pipeline.text_lines(tmp_path / "*.csv", skip_header_lines=1, epochs=2)
    batches = both(lines.map(lambda line: dict(zip("xy", tf.io.decode_csv(line, [[0], [-1.0]]), strict=True))).batch(4))
    np.testing.assert_equal(batches, [{"x": [1, 3, 5, 1], "y": [2.5, -1, 6, 2.5]}])


def test_a_lifted_pipeline_can_be_built_on(tmp_path):
    with old_graph():
        lifted = tf1compat.lift(list(decode(records(shards(tmp_path, 5)))))
    batches = both(lifted.map(lambda image, label: label * 2).batch(2, keep_remainder=True))
    assert [batch.tolist() for batch in batches] == [[0, 2], [4, 6], [8]]
    assert "read tfrecord" in repr(lifted)


def test_lift_reads_variables_from_a_session():
    with old_graph():
        start = v1.placeholder(tf.int32, [3])
        data = v1.Variable(start, trainable=False)
        (number,) = v1.train.slice_input_producer([data], 1, shuffle=False)
        with pytest.raises(tf1compat.Error, match="not known until"):
            tf1compat.lift(number)
        with v1.Session() as session:
            session.run(data.initializer, {start: [7, 8, 9]})
            lifted = tf1compat.lift(number, session=session)
    assert both(lifted) == [7, 8, 9]


def test_the_queue_engine_raises_the_true_error_and_always_joins(tmp_path):
    before = set(threading.enumerate())
    source = Pipeline.tfrecords(shards(tmp_path, 9), epochs=None).map(decode)
    with pytest.raises(tf.errors.InvalidArgumentError, match="indices"):
        list(source.map(lambda _, label: tf.gather([0, 1, 2], label)).batch(2, threads=2).queue_batches())
    endless = source.batch(2, threads=3).queue_batches()
    next(endless)
    assert set(threading.enumerate()) > before
    endless.close()
    assert set(threading.enumerate()) <= before
    assert tf.executing_eagerly()


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda names: Pipeline.tfrecords([]), "empty"),
        (lambda names: Pipeline.tfrecords("none-*"), "no file matches none-"),
        (lambda names: next(Pipeline.tfrecords("none").queue_batches()), "does not exist"),
        (lambda names: Pipeline.tfrecords("none").dataset(), "does not exist"),
        (lambda names: Pipeline.tfrecords(names, epochs=0), "epochs must be"),
        (lambda names: Pipeline.tfrecords(names, compression="zip"), "GZIP"),
        (lambda names: Pipeline.tfrecords(names).shuffle_batch(2, min_after_dequeue=5, capacity=5), "capacity"),
        (
            lambda names: Pipeline.tfrecords(names).map(lambda r: tf.io.decode_raw(r, tf.uint8)).batch(2).dataset(),
            "cannot batch",
        ),
        (lambda names: Pipeline.from_records(names), "no .schema.json"),
        (lambda names: tf1compat.lift(tf.constant(1)), "graph tensors"),
        (lambda names: tf1compat.compare(tf.data.Dataset.range(1)), "takes a Pipeline"),
    ],
)
def test_bad_input_gets_a_clear_error(tmp_path, build, words):
    with pytest.raises(tf1compat.Error, match=words):
        build(shards(tmp_path, 3))


def test_converted_records_need_no_feature_dict(tmp_path):
    rows = [
        {"grid": np.full((2, 2), n, np.int16), "ragged": np.arange(n + 1.0), "name": f"row {n}", "n": n}
        for n in range(3)
    ]
    with tf1compat.records.Writer(tmp_path / "rows.tfrecords") as writer:
        for row in rows:
            writer.write(row)
    for found, row in zip(both(Pipeline.from_records(tmp_path / "rows.tfrecords")), rows, strict=True):
        np.testing.assert_equal(found, row | {"name": row["name"].encode()})
        assert (found["grid"].dtype, found["ragged"].dtype) == (np.int16, np.float64)


def test_converted_pictures_and_missing_cells(tmp_path, cli):
    for number, folder in enumerate(["cat", "dog"]):
        (tmp_path / "pets" / folder).mkdir(parents=True)
        Image.fromarray(pixels(number)).save(tmp_path / "pets" / folder / "one.png")
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,\n")
    assert cli("convert", "images", "pets", "-o", "pets.tfrecords").returncode == 0
    assert cli("convert", "csv", "table.csv", "-o", "table.tfrecords").returncode == 0
    (pets,) = both(Pipeline.from_records(tmp_path / "pets.tfrecords").batch(2))
    np.testing.assert_equal(pets, {"image": [pixels(0), pixels(1)], "label": [0, 1]})
    (table,) = Pipeline.from_records(tmp_path / "table.tfrecords").batch(2).dataset()
    assert tf.sparse.to_dense(table["b"], -1).numpy().tolist() == [[2], [-1]]


def test_compare_takes_a_script(tmp_path, script):
    name = script("import tensorflow as tf\ntf.train.range_input_producer(6, 1, False).dequeue_many(2)")
    verdict = tf1compat.compare(tmp_path / name)
    assert verdict
    assert (verdict.verdict, verdict.examples) == ("same batches in the same order", 6)


def test_install_with_fast_is_safe_to_repeat(tmp_path):
    program = """
import threading, tf1compat
tf1compat.install(fast=True)
tf1compat.install(fast=True)
import tensorflow as tf
tf1compat.install()
batch = tf.train.range_input_producer(6, shuffle=False).dequeue_many(4)
sess = tf.Session()
print(tf.train.start_queue_runners(sess), sess.run(batch), sess.run(batch))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert (done.stdout, done.returncode) == ("[] [0 1 2 3] [4 5 0 1]\n", 0), done.stderr


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    _, *examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)  # The first would install() in this process.
    monkeypatch.chdir(tmp_path)
    exec("".join(examples), {})
    assert "skip_header_lines=1" in capsys.readouterr().out
