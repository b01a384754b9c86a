"""Small data and old-style graphs for the tests of lifting, the engines and the cross-check."""

import contextlib
import itertools

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.batches import Sparse, to_batch
from tf1compat.engines import datasets, queues
from tf1compat.engines.feeder import Feeder
from tf1compat.graph import internals

v1 = tf.compat.v1
FEATURES = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


@contextlib.contextmanager
def old_graph():
    with tf.Graph().as_default() as graph, internals.old_control_flow():
        yield graph


def pixels(number):
    return np.random.RandomState(number).randint(0, 256, (6, 5, 3)).astype(np.uint8)


def example(number):
    message = tf.train.Example()
    feature = message.features.feature
    feature["image"].bytes_list.value.append(pixels(number).tobytes())
    feature["label"].int64_list.value.append(number)
    feature["words"].int64_list.value.extend(range(number + 1, number + 1 + number % 4))
    return message.SerializeToString()


def shards(folder, *counts, compression=None):
    """Files whose examples are labelled 0, 1, 2... right through."""
    numbers, names = itertools.count(), []
    for count in counts:
        names.append(str(folder / f"part-{len(names)}.tfrecords"))
        with tf.io.TFRecordWriter(names[-1], compression) as writer:
            for number in itertools.islice(numbers, count):
                writer.write(example(number))
    return names


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    image = tf.reshape(tf.io.decode_raw(parsed["image"], tf.uint8), [6, 5, 3])
    return tf.cast(image, tf.float32) / 128.0 - 1.0, tf.cast(parsed["label"], tf.int32)


def records(names, epochs=1, shuffle=False, seed=None):
    return v1.TFRecordReader().read(v1.train.string_input_producer(names, epochs, shuffle, seed))[1]


def plain(values):
    """A batch as nested lists with its dtypes, which `==` compares exactly."""
    return [
        [(part.dtype.name, part.shape, part.tolist()) for part in (column if isinstance(column, Sparse) else [column])]
        for column in to_batch(values)
    ]


def from_queues(description, most=500):
    with contextlib.closing(queues.batches(description)) as batches:
        return [plain(batch) for batch in itertools.islice(batches, most)]


def from_dataset(description, most=500):
    return [plain(tf.nest.flatten(element)) for element in datasets.dataset(description).take(most)]


def from_feeder(description, most=500):
    with contextlib.closing(Feeder(description)) as feeder:
        return [plain(batch) for batch in itertools.islice(iter(feeder.take, None), most)]
