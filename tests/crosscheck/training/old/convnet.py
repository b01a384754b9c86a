"""A slim network with most kinds of layer, fed by queues, and evaluated through `is_training`."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
random = np.random.RandomState(0)
rows = [random.normal(size=(64, 6, 6, 2)).astype("float32"), random.randint(0, 4, 64)]
images, labels = tf.train.shuffle_batch(tf.train.slice_input_producer(rows), 8, 32, 8)
is_training = tf.placeholder(tf.bool, [], "is_training")

penalty = slim.l2_regularizer(0.01)
norm = {"normalizer_fn": slim.batch_norm, "normalizer_params": {"is_training": is_training}}
net = slim.conv2d(images, 4, 3, weights_regularizer=penalty, **norm)
net = tf.nn.lrn(slim.max_pool2d(net, 3, padding="SAME"), 2, alpha=0.1, beta=0.75)
net = tf.nn.conv2d_transpose(net, tf.get_variable("up", [3, 3, 3, 4]), [8, 5, 5, 3], [1, 2, 2, 1])
net = tf.image.resize_images(tf.nn.leaky_relu(net), [4, 4])
net = slim.dropout(slim.fully_connected(slim.flatten(net), 12), 0.8, is_training=is_training)
logits = slim.fully_connected(net, 4, activation_fn=None)
tf.losses.sparse_softmax_cross_entropy(labels, logits)
train = slim.learning.create_train_op(tf.losses.get_total_loss(), tf.train.MomentumOptimizer(0.05, 0.9))

with tf.train.Supervisor().managed_session() as session:
    for _ in range(20):
        session.run(train, {is_training: True})
    session.run(logits, {is_training: False})
