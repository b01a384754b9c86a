"""What a 170 MB array in `slice_input_producer` costs up to the first step. An old script, which runs on 1.15 too."""

import resource
import time

import numpy as np
import tensorflow as tf

pictures = np.random.RandomState(0).rand(55000, 784).astype(np.float32)
began = time.process_time()
example = tf.train.slice_input_producer([pictures, np.arange(55000) % 10])
images, labels = tf.train.batch(example, 100, num_threads=2)
step = tf.train.AdamOptimizer().minimize(tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(images, 10)))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    session.run(step)
    seconds = time.process_time() - began
    coordinator.request_stop()
    coordinator.join(threads)
print(f"{seconds:.1f} CPU seconds, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB")
