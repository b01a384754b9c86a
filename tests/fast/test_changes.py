"""What a script changes under a running pipeline: `--fast` follows, or goes back to the queues."""

import json
import textwrap

import pytest

PRELUDE = """
import collections, os
import numpy as np
import tensorflow as tf

def start():
    global sess, coord
    sess, coord = tf.Session(), tf.train.Coordinator()
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    tf.train.start_queue_runners(sess, coord)

def numbers(count, epochs=None, shuffle=False, **options):
    return tf.train.range_input_producer(count, epochs, shuffle, **options).dequeue()

def take(batch, times=1000, feeds=None):
    found = []
    try:
        for _ in range(times):
            found += sess.run(batch, feeds).tolist()
    except tf.errors.OutOfRangeError:
        pass
    return found

def save(name, word, count):
    with open("next", "w") as file:
        file.write((word + "\\n") * count)
    os.replace("next", name)

def tally(words):
    return sorted(collections.Counter(word.decode() for word in words).items())
"""

#: Each with what TensorFlow 1.15.5 prints, and the engine that it ends on.
CASES = {
    "a fed batch size": (
        """
        size = tf.placeholder_with_default(2, [])
        batch = tf.train.batch([numbers(12, 1)], size)
        start()
        print(take(batch, 1), take(batch, 1, {size: 5}), sess.run([batch, size])[1], take(batch, 1, {size: 4}))
        """,
        "[0, 1] [2, 3, 4, 5, 6] 2 []",
        "tf.data",
    ),
    "a fed size, and then the real queue": (
        """
        size = tf.placeholder_with_default(2, [])
        batch = tf.train.batch([numbers(12, 1)], size + 1)
        start()
        print(take(batch, 1, {size: 3}), sess.run(batch.op), take(batch))
        """,
        "[0, 1, 2, 3] None [7, 8, 9]",
        "queue",
    ),
    "a fed size of padded batches": (
        """
        size = tf.placeholder_with_default(2, [])
        batch = tf.train.batch([tf.range(numbers(3) + 1)], size, dynamic_pad=True)
        start()
        print(take(batch, 1), take(batch, 1, {size: 1}))
        """,
        "[[0, 0], [0, 1]] [[0, 1, 2]]",
        "queue",
    ),
    "a variable that is loaded": (
        """
        gain = tf.Variable(1)
        batch = tf.train.batch([numbers(100) * gain], 2, capacity=4)
        start()
        print(take(batch, 1), gain.load(10, sess), take(batch, 20)[-2:])
        """,
        "[0, 1] None [400, 410]",
        "queue",
    ),
    "a variable that is restored to the value that it has": (
        """
        batch = tf.train.batch([numbers(100) * tf.Variable(3)], 2)
        saver = tf.train.Saver()
        start()
        saver.restore(sess, saver.save(sess, "./model"))
        print(take(batch, 2))
        """,
        "[0, 3, 6, 9]",
        "tf.data",
    ),
    "a variable under a finite shuffle": (
        """
        gain = tf.Variable(0)
        batch = tf.train.shuffle_batch([numbers(50, 1) * 0 + gain], 2, 4, 1)
        start()
        take(batch, 1), gain.load(1, sess)
        print(sum(take(batch)) > 40)
        """,
        "True",
        "queue",
    ),
    "the epoch counter, read and reset under a shuffle": (
        """
        batch = tf.train.shuffle_batch([numbers(50, 3, True, capacity=2)], 5, 8, 2)
        (epochs,) = tf.local_variables()
        start()
        seen = take(batch, 13)
        print(sess.run(epochs), sess.run(epochs.initializer), end=" ")
        print(set(collections.Counter(seen + take(batch)).values()), sess.run(epochs))
        """,
        "2 None {5} 3",
        "tf.data",
    ),
    "a reset that comes too late": (
        """
        batch = tf.train.batch([numbers(4, 2)], 2)
        start()
        print(len(take(batch)), sess.run(tf.local_variables_initializer()), take(batch))
        """,
        "8 None []",
        "tf.data",
    ),
    "a file that is replaced twice, under a shuffle": (
        """
        save("lines", "a", 40)
        key, line = tf.TextLineReader().read(tf.train.string_input_producer(["lines"], 4))
        batch = tf.train.shuffle_batch([tf.strings.join([tf.strings.substr(key, 0, 6), line])], 2, 6, 2)
        start()
        seen = take(batch, 10)
        save("lines", "bb", 60)
        seen += take(batch, 20)
        save("lines", "c", 10)
        print(tally(seen + take(batch)))
        """,
        "[('lines:a', 40), ('lines:bb', 60), ('lines:c', 20)]",
        "tf.data",
    ),
    "a file that the decoder opens": (
        """
        save("one", "a", 1)
        batch = tf.train.batch([tf.read_file(tf.train.slice_input_producer([["one"]], 60)[0])], 2, capacity=2)
        start()
        first = take(batch, 5)
        save("one", "b", 1)
        rest = take(batch)
        print(first[0], rest[-1], len(rest))
        """,
        "b'a\\n' b'b\\n' 50",
        "tf.data",
    ),
    "a reader's count after the end": (
        """
        save("lines", "a", 7)
        reader = tf.TextLineReader()
        batch = tf.train.shuffle_batch([reader.read(tf.train.string_input_producer(["lines"], 2))[1]], 4, 9, 2)
        start()
        print(len(take(batch)), sess.run([reader.num_records_produced(), reader.num_work_units_completed()]) == [14, 2])
        """,
        "12 True",
        "tf.data",
    ),
    "StopIteration in a py_func": (
        """
        def until_five(number):
            if number == 5:
                raise StopIteration
            return number

        kept = tf.py_func(until_five, [numbers(9, 2)], tf.int32)
        batch = tf.train.batch([kept], 2, shapes=[[]], allow_smaller_final_batch=True)
        start()
        print(take(batch))
        """,
        "[0, 1, 2, 3, 4]",
        "tf.data",
    ),
}


def source_of(body):
    return PRELUDE + textwrap.dedent(body) + "coord.request_stop()\ncoord.join()\n"


@pytest.mark.parametrize("name", CASES)
def test_the_script_sees_what_its_queues_would_give(name, cli, script, tmp_path):
    body, expected, engine = CASES[name]
    done = cli("run", "--fast", "--report", "report.json", script(source_of(body)))
    assert (done.returncode, done.stdout.strip()) == (0, expected), done.stderr
    (pipeline,) = json.loads((tmp_path / "report.json").read_text())["pipelines"]
    assert pipeline["engine"] == engine, pipeline["reason"]
    assert ("stays on its queues" in done.stderr) == (engine == "queue")


def test_a_change_that_cannot_be_followed_stops_the_script(cli, script):
    body = """
        save("lines", "a", 40)
        line = tf.TextLineReader().read(tf.train.string_input_producer(["lines"], 4))[1]
        batch = tf.train.maybe_batch([line], tf.equal(line, "a"), 2)
        start()
        take(batch, 1), save("lines", "b", 40), take(batch)
    """
    done = cli("run", "--fast", script(source_of(textwrap.dedent(body))))
    assert done.returncode == 1
    assert "lines has changed" in done.stderr
