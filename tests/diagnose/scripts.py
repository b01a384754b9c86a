"""Scripts for the tests that need a process of their own."""

import re
import textwrap

from tests.diagnose.tools import labelled

START = """
import os, sys, threading, time
import tensorflow as tf
import tf1compat.diagnose.hang_detector
tf1compat.diagnose.hang_detector.TICK_SECONDS = 0.1

def inputs(name="train.tfrecords", **options):
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([name], **options))
    return tf.train.batch([tf.parse_single_example(record, {"label": tf.FixedLenFeature([], tf.int64)})["label"]], 4)

def start(**options):
    sess = tf.Session(**options)
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    coord = tf.train.Coordinator()
    return sess, coord, tf.train.start_queue_runners(sess, coord)
"""


def prepare(folder, body):
    labelled(name=str(folder / "train.tfrecords"))
    (folder / "train.py").write_text(START + textwrap.dedent(body))
    return "train.py"


def messages(text):
    return "\n".join(re.findall(r"^tf1compat:.*(?:\n .*)*", text, re.MULTILINE))
