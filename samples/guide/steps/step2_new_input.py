"""The old model, fed by the module that `tf1compat migrate -o inputs.py step1_queues.py` wrote."""

import network
import tensorflow as tf
from inputs import make_dataset

images, labels = tf.compat.v1.data.make_one_shot_iterator(make_dataset()).get_next()
loss = network.training(images, labels)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    losses = list(network.until_the_end(sess, loss))
print("losses:", *(f"{value:.3f}" for value in losses[::8]))
