"""Time and memory of `compare` on MNIST-sized examples, beside simply draining the queues. Prints Markdown."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tf1compat import records

SCRIPT = """
import tensorflow as tf
record = tf.TFRecordReader().read(tf.train.string_input_producer(["data.tfrecords"], 1))[1]
spec = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
parsed = tf.parse_single_example(record, spec)
image = tf.cast(tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [784]), tf.float32) / 255
batch = tf.train.shuffle_batch([image, parsed["label"]], 100, 2000, 1000, num_threads=2)
"""
#: 172 MB of floats, as constants of the graph.
ARRAY = """
import numpy as np
import tensorflow as tf
images = np.random.RandomState(0).rand(55000, 784).astype(np.float32)
batch = tf.train.batch(tf.train.slice_input_producer([images, np.arange(55000) % 10], 1), 100)
"""
DRAIN = """
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    tf.train.start_queue_runners(sess)
    try:
        while True:
            sess.run(batch)
    except tf.errors.OutOfRangeError:
        pass
"""
#: tf.data divides where a session multiplies by the reciprocal, so this is equal only within tolerance.
PORT = """
import tensorflow as tf
def decode(records):
    spec = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    parsed = tf.io.parse_example(records, spec)
    return tf.cast(tf.io.decode_raw(parsed["image"], tf.uint8), tf.float32) / 255, parsed["label"]
def make_dataset():
    return tf.data.TFRecordDataset("data.tfrecords").shuffle(2000).batch(100).map(decode)
"""
WAYS = {
    "draining the queues": ["-m", "tf1compat", "run", "old.py"],
    "`compare`, bit for bit": ["-m", "tf1compat", "compare", "old.py"],
    "`compare --against`, within tolerance": ["-m", "tf1compat", "compare", "--against", "port.py", "old.py"],
}


def report(folder, data, job, *command):
    """Print a row. The peak is that of the largest process."""
    began = time.time()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    figures = time.time() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"| {data} | {job} | " + " | ".join(f"{figure:,.0f}" for figure in figures) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf115", metavar="PYTHON", help="also drain the array's queues on TensorFlow 1.15")
    args = parser.parse_args()
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name, source in {"old.py": SCRIPT + DRAIN, "array_old.py": ARRAY + DRAIN, "port.py": PORT}.items():
            Path(folder, name).write_text(source)
        print("| Input | Job | Seconds | CPU seconds | Peak MB |\n|---|---|--:|--:|--:|")
        for count in (60_000, 600_000):
            with records.Writer(Path(folder, "data.tfrecords")) as writer:
                for number in range(count):
                    writer.write({"image": random.bytes(784), "label": number % 10})
            for job, words in WAYS.items():
                report(folder, f"{count:,} records", job, sys.executable, *words)
        if args.tf115:
            report(folder, "172 MB array", "draining the queues on 1.15", os.path.abspath(args.tf115), "array_old.py")
        report(folder, "172 MB array", "`compare`", sys.executable, "-m", "tf1compat", "compare", "array_old.py")


if __name__ == "__main__":
    main()
