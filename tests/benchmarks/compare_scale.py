"""Time and memory of `compare` on shuffled MNIST-sized examples. Prints Markdown."""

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
tf.train.shuffle_batch([image, parsed["label"]], 100, 2000, 1000, num_threads=2)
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
WAYS = {"bit for bit": [], "within tolerance": ["--against", "port.py"]}


def cost(folder, *words):
    """Seconds, and peak megabytes."""
    began = time.time()
    process = subprocess.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words} failed")
    return time.time() - began, usage.ru_maxrss / 1024


def main():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "old.py").write_text(SCRIPT)
        Path(folder, "port.py").write_text(PORT)
        _, floor = cost(folder, "-c", "import tensorflow as tf; tf.zeros(1)")
        print("| Examples | Equal | Seconds | MB above TensorFlow's own |\n|--:|---|--:|--:|")
        for count in (60_000, 600_000):
            with records.Writer(Path(folder, "data.tfrecords")) as writer:
                for number in range(count):
                    writer.write({"image": random.bytes(784), "label": number % 10})
            for way, options in WAYS.items():
                seconds, peak = cost(folder, "-m", "tf1compat", "compare", *options, "old.py")
                print(f"| {count:,} | {way} | {seconds:.0f} | {peak - floor:.0f} |", flush=True)


if __name__ == "__main__":
    main()
