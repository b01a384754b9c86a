"""Adam on tf.layers. Two of the batch norms are fused, and the one of rank 2 is not."""

import stripes
import tensorflow as tf

layers = tf.layers
net, classes = stripes.pictures()
for width in (4, 8):
    net = layers.conv2d(net, width, 3, 1, "same", use_bias=False)
    net = layers.max_pooling2d(tf.nn.relu(layers.batch_normalization(net, -1, 0.9, training=True)), 2, 2)
net = layers.batch_normalization(layers.dense(layers.flatten(net), 16, use_bias=False), training=True)
cost = tf.losses.sparse_softmax_cross_entropy(classes, layers.dense(tf.nn.relu(net), 4, name="logits"))
with tf.control_dependencies(tf.get_collection("update_ops")):
    update = tf.train.AdamOptimizer(0.01).minimize(cost, tf.train.create_global_step())
stripes.repeat(cost, update)
