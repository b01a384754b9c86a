"""Examples per second of the modules that `migrate` writes, beside tf.data vectorised by hand.

Run it with plain Python, on a quiet machine: python tests/benchmarks/migrated.py
"""

import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

BATCH, ROUNDS, SECONDS = 100, 3, 1.0
OLD = """
import tensorflow as tf
_, record = tf.{reader}.read(tf.train.string_input_producer(["{name}"]))
{decoder}
with tf.Session() as sess:
    sess.run(tf.train.batch([x, y], {batch}))
"""
OLD_PARTS = {
    "mnist": (
        "TFRecordReader()",
        "schema = dict(x=tf.FixedLenFeature([], tf.string), y=tf.FixedLenFeature([], tf.int64))\n"
        "f = tf.parse_single_example(record, schema)\n"
        "x, y = tf.to_float(tf.reshape(tf.decode_raw(f['x'], tf.uint8), [784])) * (1 / 255) - 0.5, tf.to_int32(f['y'])",
    ),
    "cifar": (
        "FixedLengthRecordReader(3073)",
        "raw = tf.decode_raw(record, tf.uint8)\n"
        "x, y = tf.to_float(tf.transpose(tf.reshape(raw[1:], [3, 32, 32]), [1, 2, 0])), raw[0]",
    ),
    "csv": (
        "TextLineReader()",
        "columns = tf.decode_csv(record, [[0.0]] * 11)\nx, y = tf.stack(columns[:10]), columns[10]",
    ),
}


def mnist(records):
    schema = {"x": tf.io.FixedLenFeature([], tf.string), "y": tf.io.FixedLenFeature([], tf.int64)}
    parsed = tf.io.parse_example(records, schema)
    pixels = tf.reshape(tf.io.decode_raw(parsed["x"], tf.uint8), [-1, 784])
    return tf.cast(pixels, tf.float32) * (1 / 255) - 0.5, tf.cast(parsed["y"], tf.int32)


def cifar(records):
    raw = tf.io.decode_raw(records, tf.uint8)
    return tf.cast(tf.transpose(tf.reshape(raw[:, 1:], [-1, 3, 32, 32]), [0, 2, 3, 1]), tf.float32), raw[:, 0]


def csv(lines):
    columns = tf.io.decode_csv(lines, [[0.0]] * 11)
    return tf.stack(columns[:10], 1), columns[10]


def by_hand(name):
    if name == "cifar":
        records = tf.data.FixedLengthRecordDataset(name, 3073)
    else:
        records = (tf.data.TFRecordDataset if name == "mnist" else tf.data.TextLineDataset)(name)
    decode = {"mnist": mnist, "cifar": cifar, "csv": csv}[name]
    return records.repeat().batch(BATCH).map(decode, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def write_data():
    random = np.random.default_rng(0)
    with tf.io.TFRecordWriter("mnist") as writer:
        for number, row in enumerate(random.integers(0, 256, (30_000, 784), np.uint8)):
            example = tf.train.Example()
            example.features.feature["x"].bytes_list.value.append(row.tobytes())
            example.features.feature["y"].int64_list.value.append(number % 10)
            writer.write(example.SerializeToString())
    random.integers(0, 256, (20_000, 3073), np.uint8).tofile("cifar")
    np.savetxt("csv", random.random((50_000, 11)), "%.3f", ",")


def migrated(name):
    reader, decoder = OLD_PARTS[name]
    with open("old.py", "w") as script:
        script.write(OLD.format(reader=reader, name=name, decoder=decoder, batch=BATCH))
    command = [sys.executable, "-m", "tf1compat", "migrate", "--no-verify", "-o", f"{name}_input.py", "old.py"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return tf.autograph.experimental.do_not_convert(runpy.run_path(f"{name}_input.py")["make_dataset"])()


def rates(dataset):
    """Examples per second of wall time, and of CPU time."""
    batches, count = iter(dataset), 0
    for _ in range(50):
        next(batches)
    wall, cpu = time.perf_counter(), time.process_time()
    while time.perf_counter() - wall < SECONDS:
        next(batches)
        count += BATCH
    return count / (time.perf_counter() - wall), count / (time.process_time() - cpu)


def main():
    print(
        "| Workload | By hand, per second | Migrated, per second | Ratio | Ratio by CPU time |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data()
        for name in OLD_PARTS:
            theirs, ours = by_hand(name), migrated(name)
            rounds = [(*rates(theirs), *rates(ours)) for _ in range(ROUNDS)]
            hand, hand_cpu, written, written_cpu = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {hand:,.0f} | {written:,.0f} | {written / hand:.2f} | {written_cpu / hand_cpu:.2f} |")


if __name__ == "__main__":
    main()
