"""The training of mnist_training/old.py, with its order pinned so that every run gives the same losses."""

import network
import old
import tensorflow as tf

old.write_split("train", *network.splits()["train"])
# One thread, a seed, and a queue that must be full before it gives anything.
images, labels = tf.train.shuffle_batch(old.read_one("train", 2), 50, capacity=501, min_after_dequeue=500, seed=1)
loss = network.training(images, labels)

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    losses = list(network.until_the_end(sess, loss))
    coord.request_stop()
    coord.join(threads)
print("losses:", *(f"{value:.3f}" for value in losses[::8]))
