"""Large arrays stay out of the copies of a graph."""

import numpy as np
import tensorflow as tf

import tf1compat
from tests.graphs import old_graph, v1
from tf1compat.engines import queues
from tf1compat.pipeline.variants import variant


def test_a_copy_gives_the_rows_of_a_large_array_without_holding_it():
    table = np.random.default_rng(0).integers(0, 256, (8, 1 << 17), np.uint8)
    with old_graph():
        rows = v1.train.slice_input_producer([tf.cast(table, tf.float32)], 1, shuffle=False)
        old = tf1compat.lift(v1.train.batch(rows, 4))._description
    copy = variant(variant(old, epochs=3), epochs=2)
    assert copy.graph.as_graph_def().ByteSize() < 20_000
    assert np.array_equal(np.concatenate([rows for (rows,) in queues.batches(copy)]), np.tile(table, (2, 1)))
