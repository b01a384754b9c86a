"""`contrib.learn`'s shortcuts for running a graph in a session of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow.compat.v1 as tf

Values = dict[Any, Any]


def run_feeds(
    output_dict: Values, feed_dicts: Iterable[Values | None], restore_checkpoint_path: str | None = None
) -> list[Values]:
    graph = tf.nest.flatten(output_dict)[0].graph
    with graph.as_default(), tf.Session() as session:
        if restore_checkpoint_path:
            tf.train.Saver().restore(session, restore_checkpoint_path)
        else:
            session.run(tf.global_variables_initializer())
        session.run([tf.local_variables_initializer(), tf.tables_initializer()])
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        try:
            return [session.run(output_dict, feed) for feed in feed_dicts]
        finally:
            coordinator.request_stop()
            coordinator.join(threads)


def run_n(
    output_dict: Values, feed_dict: Values | None = None, restore_checkpoint_path: str | None = None, n: int = 1
) -> list[Values]:
    return run_feeds(output_dict, [feed_dict] * n, restore_checkpoint_path)


def infer(restore_checkpoint_path: str | None, output_dict: Values, feed_dict: Values | None = None) -> Values:
    return run_feeds(output_dict, [feed_dict], restore_checkpoint_path)[0]
