"""Small data and pipelines, and two ways to diagnose them that put no hook into the test process."""

import io
import os
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from PIL import Image

from tf1compat._messages import render
from tf1compat.diagnose import failures
from tf1compat.diagnose.examination import Examination
from tf1compat.diagnose.observations import Failure, ops_after_dequeues
from tf1compat.diagnose.uses import History, Use
from tf1compat.hooks.sessions import Run
from tf1compat.records import framing

LABEL = {"label": tf.FixedLenFeature([], tf.int64)}


def feature(value):
    if isinstance(value, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
    values = np.ravel(value)
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.tolist()))


def example(**fields):
    features = tf.train.Features(feature={key: feature(value) for key, value in fields.items()})
    return tf.train.Example(features=features).SerializeToString()


def file(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


def records(payloads, name="train.tfrecords", compression=None):
    out = io.BytesIO()
    framing.write_records(out, payloads, compression)
    return file(name, out.getvalue())


def labelled(labels=range(8), name="train.tfrecords", compression=None):
    return records([example(label=label) for label in labels], name, compression)


def edited(name, change):
    return file(name, change(Path(name).read_bytes()))


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def picture(mode="RGB", size=(4, 4), kind="PNG"):
    out = io.BytesIO()
    Image.fromarray(noise(size[1], size[0], 3)).convert(mode).save(out, kind)
    return out.getvalue()


def read(files, reader=None, **options):
    files = tf.convert_to_tensor([files] if isinstance(files, str) else files)
    return (reader or tf.TFRecordReader()).read(tf.train.string_input_producer(files, **{"shuffle": False, **options}))[
        1
    ]


def parsed(files, spec=LABEL, reader=None, **options):
    values = tf.parse_single_example(read(files, reader, **options), spec)
    return [values[key] for key in spec]


def batch(tensors, size=2, **options):
    return tf.train.batch(tensors if isinstance(tensors, list) else [tensors], size, **options)


def text_of(finding):
    return render(("note: " if finding.is_note else "") + finding.headline, *finding.details).replace(os.getcwd(), ".")


def diagnosis(tensors, initialise=True, steps=12):
    """Run the real queues. Returns what is said about the first error, or None if there is none."""
    graph, coordinator, failed = tf.get_default_graph(), tf.train.Coordinator(), []

    class Listener:
        def __init__(self, root):
            self.root, self.should_stop = root, coordinator.should_stop

        def request_stop(self, error):
            if not coordinator.should_stop():
                failed.append(Failure(graph, (self.root,), error, in_runner=True))
            coordinator.request_stop()

    with tf.Session() as session:
        if initialise:
            session.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
        for runner in graph.get_collection(tf.GraphKeys.QUEUE_RUNNERS):
            runner._run = lambda sess, op, _, run=runner._run: run(sess, op, Listener(op))
        threads = tf.train.start_queue_runners(session, coordinator)
        try:
            for _ in range(steps):
                session.run(tensors)
        except tf.errors.OutOfRangeError as error:
            if not failed:
                return text_of(failures.explain_end(error, error.op, Run(session, [], [error.op], {})))
        except tf.errors.OpError as error:
            failed.append(Failure(graph, (error.op,), error, in_runner=False))
        finally:
            coordinator.request_stop()
            coordinator.join(threads)
    return text_of(failures.explain(failed[0])) if failed else None


def examined(*calls, repeat=3, fed=()):
    """What doctor says about a loop that makes these `sess.run` calls, each on a line of its own."""
    found, uses = [], []
    examination = Examination(tf.get_default_graph(), found.append)
    for line, call in enumerate(calls, 1):
        flat = tf.nest.flatten(call, expand_composites=True)
        fetched = [item for item in flat if not isinstance(item, tf.Operation)]
        step = Run(None, fetched, [item for item in flat if isinstance(item, tf.Operation)], {})
        uses.append(
            Use(
                examination.input_graph,
                f"loop:{line}",
                frozenset(ops_after_dequeues(step)),
                tuple(fetched),
                frozenset(fed),
            )
        )
        examination.of_use(uses[-1])
    examination.of_history(History(examination.input_graph, uses * repeat, set(examination.input_graph.wiring.runners)))
    return list(dict.fromkeys(map(text_of, found)))


def training_on(*tensors):
    weight = tf.Variable(1.0)
    loss = sum(tf.reduce_sum(tf.cast(tensor, tf.float32)) * weight for tensor in tensors)
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss)


def assert_says(text, *words):
    assert text is not None
    assert not [word for word in words if word not in text], text


def assert_fault(found, *words):
    faults = [text for text in found if not text.startswith("tf1compat: note:")]
    assert len(faults) == 1, found
    assert_says(faults[0], *words)


def assert_note(found, *words):
    assert len(found) == 1, found
    assert_says(found[0], "tf1compat: note:", *words)
