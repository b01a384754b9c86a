"""A queue of small pictures, and a loop to train on it."""

import contextlib

import numpy as np
import tensorflow as tf


def pictures():
    """Batches of 16 noisy pictures, 8 by 8, whose label is the place of a bright stripe."""
    random = np.random.RandomState(0)
    places = random.randint(0, 4, 96)
    pixels = random.normal(0, 0.4, (96, 8, 8, 1)) + (np.arange(8) // 2 == places[:, None])[:, :, None, None]
    return tf.train.batch(tf.train.slice_input_producer([np.float32(pixels), places], shuffle=False), 16)


@contextlib.contextmanager
def started():
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.start_queue_runners(session)
        yield session


def repeat(*fetches):
    with started() as session:
        for _ in range(20):
            session.run(fetches)
