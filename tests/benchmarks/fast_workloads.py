"""Input pipelines in TensorFlow 1 style, timed. Runs on real 1.15 too. See fast.py.

Usage: fast_workloads.py STYLE [WORKLOAD...], in a scratch folder. Prints JSON.
"""

import io
import json
import os
import resource
import sys
import time

import numpy as np
import tensorflow as tf
from PIL import Image

SPEC = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
#: Each file is listed this many times over, to see whether memory grows with the data.
COPIES = int(os.environ.get("COPIES", 1))


def write_data():
    random = np.random.RandomState(0)

    def write(name, count, image):
        with tf.python_io.TFRecordWriter(name) as writer:
            for number in range(count):
                example = tf.train.Example()
                example.features.feature["image"].bytes_list.value.append(image())
                example.features.feature["label"].int64_list.value.append(number % 10)
                writer.write(example.SerializeToString())

    def jpeg():
        out = io.BytesIO()
        Image.frombytes("RGB", (24, 24), random.bytes(24 * 24 * 3)).resize((256, 256), Image.BICUBIC).save(out, "JPEG")
        return out.getvalue()

    write("mnist", 60000, lambda: random.bytes(784))
    write("raw256", 500, lambda: random.bytes(256 * 256 * 3))
    write("jpeg", 500, jpeg)
    with open("cifar", "wb") as out:
        out.write(random.bytes(50000 * 3073))
    np.savetxt("csv", random.rand(100000, 11), "%.3f", ",")


def parse(records):
    return (tf.parse_example if records.shape.ndims else tf.parse_single_example)(records, SPEC)


def reshape(values, records, shape):
    return tf.reshape(values, [-1] * records.shape.ndims + shape)


def raw(shape):
    def decode(records):
        parsed = parse(records)
        image = reshape(tf.decode_raw(parsed["image"], tf.uint8), records, shape)
        return tf.cast(image, tf.float32) / 255 - 0.5, parsed["label"]

    return decode


def cifar(records):
    values = tf.decode_raw(records, tf.uint8)
    planes = reshape(values[..., 1:], records, [3, 32, 32])
    return tf.cast(tf.transpose(planes, [0, 2, 3, 1] if records.shape.ndims else [1, 2, 0]), tf.float32), values[..., 0]


def csv(lines):
    *columns, label = tf.decode_csv(lines, [[0.0]] * 11)
    return tf.stack(columns, -1), label


def jpeg(record):
    parsed = parse(record)
    image = tf.image.random_flip_left_right(tf.random_crop(tf.image.decode_jpeg(parsed["image"], 3), [224, 224, 3]))
    return tf.cast(image, tf.float32), parsed["label"]


def train(images, labels):
    logits = tf.layers.dense(tf.layers.dense(images, 128, tf.nn.relu), 10)
    return tf.train.GradientDescentOptimizer(0.1).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))


TFRECORDS = tf.TFRecordReader, tf.data.TFRecordDataset
FIXED = (lambda: tf.FixedLengthRecordReader(3073)), lambda names: tf.data.FixedLengthRecordDataset(names, 3073)
#: name: file, (reader, dataset), decoder, batch size, shuffle pool, model
WORKLOADS = {
    "mnist": ("mnist", TFRECORDS, raw([784]), 100, 0, None),
    "cifar": ("cifar", FIXED, cifar, 100, 0, None),
    "csv": ("csv", (tf.TextLineReader, tf.data.TextLineDataset), csv, 100, 0, None),
    "raw256": ("raw256", TFRECORDS, raw([256, 256, 3]), 32, 0, None),
    "jpeg": ("jpeg", TFRECORDS, jpeg, 32, 0, None),
    "mnist, shuffled, training": ("mnist", TFRECORDS, raw([784]), 100, 1000, train),
}


def batches(style, name, readers, decode, size, pool, epochs):
    if style in ("queue1", "queue4", "once"):
        element = decode(readers[0]().read(tf.train.string_input_producer([name] * COPIES, epochs))[1])
        options = {"num_threads": 4 if style == "queue4" else 1, "capacity": pool + 10 * size}
        if pool:
            return tf.train.shuffle_batch(element, size, min_after_dequeue=pool, **options)
        return tf.train.batch(element, size, **options)
    records = readers[1](name).repeat()
    records = records.shuffle(pool + 10 * size) if pool else records
    if style == "tutorial":
        dataset = records.map(decode).batch(size).prefetch(1)
    elif decode is jpeg:
        dataset = records.map(decode, -1).batch(size).prefetch(-1)
    else:
        dataset = records.batch(size).map(decode, -1).prefetch(-1)
    return tf.data.make_one_shot_iterator(dataset).get_next()


def measure(style, name, readers, decode, size, pool, model):
    with tf.Graph().as_default():
        batch = batches(style, name, readers, decode, size, pool, 1 if style == "once" else None)
        step = model(*batch) if model else batch
        began = time.time()
        if style == "once":
            with tf.train.MonitoredSession() as session:
                while not session.should_stop():
                    session.run(step)
            return {"peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            coordinator = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(session, coordinator)
            session.run(step)
            first_batch = time.time() - began
            for seconds in (0.5, 2):
                steps, began = 0, time.time()
                while time.time() - began < seconds:
                    session.run(step)
                    steps += 1
            rate = steps * size / (time.time() - began)
            coordinator.request_stop()
            coordinator.join(threads)
    return {"rate": rate, "first_batch": first_batch}


if __name__ == "__main__":
    if not os.path.exists("csv"):
        write_data()
    print(json.dumps({name: measure(sys.argv[1], *WORKLOADS[name]) for name in sys.argv[2:] or WORKLOADS}))
