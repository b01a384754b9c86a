"""MonitoredTrainingSession runs the queues, the checkpoints and the summaries. The loop is left to hooks."""

import tensorflow as tf

import common

layers = tf.contrib.layers


class Printer(tf.train.SessionRunHook):
    def begin(self):
        self.count = 0

    def before_run(self, context):
        self.count += 1
        return tf.train.SessionRunArgs(loss)

    def after_run(self, context, values):
        if self.count % 2 == 0:
            print("step %d: loss %.4f" % (self.count, values.results))


images, labels = common.batches("train.tfrecords", 8)
_, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(7), images[..., 0], dtype=tf.float32)
logits = layers.fully_connected(layers.layer_norm(state), 3, activation_fn=None)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
step = tf.train.get_or_create_global_step()
train_op = layers.optimize_loss(loss, step, 0.02, "Adam", clip_gradients=0.5, summaries=["loss"])

hooks = [tf.train.StopAtStepHook(last_step=8), tf.train.NanTensorHook(loss), Printer()]
with tf.train.MonitoredTrainingSession(checkpoint_dir="old", hooks=hooks, save_checkpoint_steps=4) as sess:
    while not sess.should_stop():
        sess.run(train_op)
