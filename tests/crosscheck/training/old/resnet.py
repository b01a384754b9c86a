"""slim's ResNet-50, on small pictures."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.slim.nets import resnet_v1

slim = tf.contrib.slim
images, labels = tf.placeholder(tf.float32, [8, 64, 64, 3], "images"), tf.placeholder(tf.int64, [8], "labels")
with slim.arg_scope(resnet_v1.resnet_arg_scope()):
    logits, _ = resnet_v1.resnet_v1_50(images, 10)
tf.losses.sparse_softmax_cross_entropy(labels, tf.reshape(logits, [8, 10]))
train = slim.learning.create_train_op(tf.losses.get_total_loss(), tf.train.MomentumOptimizer(0.001, 0.9))

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(4):
        session.run(train, {images: random.randn(8, 64, 64, 3), labels: random.randint(0, 10, 8)})
