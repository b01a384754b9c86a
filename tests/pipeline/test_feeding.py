"""Pipelines that depend on what the script feeds: its own threads, a batch size, a choice of queue."""

import json
import textwrap

PRELUDE = """
import threading
import numpy as np
import tensorflow as tf

def in_thread(work):
    threading.Thread(target=work, daemon=True).start()
"""


def compared(cli, script, tmp_path, body):
    """The verdicts of `compare`, which must all be good."""
    done = cli("compare", "--report", "report.json", script(PRELUDE + textwrap.dedent(body)))
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((tmp_path / "report.json").read_text())["pipelines"]


def test_queues_that_the_scripts_own_code_fills(cli, script, tmp_path):
    verdicts = compared(
        cli,
        script,
        tmp_path,
        """
        sess = tf.Session()

        # An endless thread that fills one array again and again, ahead of a decoder and a padded batch.
        wave, name = tf.placeholder(tf.float32), tf.placeholder(tf.string, [None])
        waves = tf.PaddingFIFOQueue(4, [tf.float32, tf.string], [[None], []])
        put = waves.enqueue_many([tf.reshape(wave, [2, -1]) * 2, name])
        padded = waves.dequeue_many(3)
        def endless():
            values = np.zeros(8, np.float32)
            while True:
                values += 1
                sess.run(put, {wave: values[: 2 + int(values[0]) % 4 * 2], name: ["caf\\u00e9", b"nul\\0"]})
        in_thread(endless)

        # A new op for each number, and then the end.
        numbers = tf.FIFOQueue(20, tf.int32, [[]])
        doubled = tf.train.batch([numbers.dequeue() * 2], 2, allow_smaller_final_batch=True)
        for number in range(7):
            sess.run(numbers.enqueue(number))
        sess.run(numbers.close())

        # A thread in a QueueRunner's place.
        rows = tf.RandomShuffleQueue(9, 3, tf.int32, [[]])
        move = rows.enqueue(tf.train.range_input_producer(12, 1).dequeue())
        shuffled = rows.dequeue_many(4)
        in_thread(lambda: [sess.run(move) for _ in range(12)])

        # A generator behind a py_func.
        counting = iter(np.arange(10))
        generated = tf.train.batch([tf.py_func(lambda: next(counting), [], tf.int64)], 5, shapes=[[]])

        tf.train.start_queue_runners(sess)
        sess.run([padded, doubled, shuffled, generated])
        """,
    )
    assert [verdict["examples"] for verdict in verdicts] == [1998, 7, 12, 10]
    assert "the first 1,000 calls" in verdicts[0]["details"][-2]
    assert "all 7 calls" in verdicts[1]["details"][-2]


def test_one_queue_feeds_another_through_python_and_the_batch_size_is_fed(cli, script, tmp_path):
    indices, examples = compared(
        cli,
        script,
        tmp_path,
        """
        picks = tf.train.range_input_producer(30).dequeue_many(12)
        size, values = tf.placeholder(tf.int32), tf.placeholder(tf.int32, [None])
        queue = tf.FIFOQueue(100, tf.int32, [[]])
        put = queue.enqueue_many(values)
        batch = tf.train.batch_join([[queue.dequeue() + 1] for _ in range(2)], size)
        with tf.Session() as sess:
            tf.train.start_queue_runners(sess)
            sess.run(put, {values: sess.run(picks) * 10})
            sess.run(batch, {size: 4})
        """,
    )
    assert indices["examples"] >= 30
    assert (examples["examples"], examples["evidence"]["batches"]) == (12, 3)
    assert any("taken to be 4" in line for line in examples["details"])


def test_each_queue_that_the_script_picks_from_is_a_pipeline(cli, script, tmp_path):
    verdicts = compared(
        cli,
        script,
        tmp_path,
        """
        queues = [tf.train.range_input_producer(rows, 1, shuffle=False) for rows in (6, 10)]
        which = tf.placeholder(tf.int32, [])
        batch = tf.QueueBase.from_list(which, queues).dequeue_many(2, name="batch")
        tf.Session().run(batch, {which: 0})
        """,
    )
    assert [(verdict["name"], verdict["examples"]) for verdict in verdicts] == [("batch[0]", 6), ("batch[1]", 10)]
