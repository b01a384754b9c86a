"""Two LSTM layers in dynamic_rnn on padded sequences, an embedding with sparse Adam updates, and clipping."""

import json
import os

import numpy as np
import tensorflow as tf
from quarters import load_weights

BATCH_SIZE = 8
STEPS = 20
VOCABULARY = 61


def write_data(path, count, seed):
    """Sequences of 3 to 8 words. Each label draws on its own third of the vocabulary, and word 0 pads."""
    rng = np.random.RandomState(seed)
    with tf.python_io.TFRecordWriter(path) as writer:
        for _ in range(count):
            label = int(rng.randint(3))
            words = 1 + 20 * label + rng.randint(0, 20, rng.randint(3, 9))
            feature = {
                "words": tf.train.Feature(int64_list=tf.train.Int64List(value=words.tolist())),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            }
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())


def inputs(path):
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([path], shuffle=False))
    features = tf.parse_single_example(
        record, {"words": tf.VarLenFeature(tf.int64), "label": tf.FixedLenFeature([], tf.int64)}
    )
    words = features["words"].values
    return tf.train.batch([words, tf.size(words), features["label"]], BATCH_SIZE, num_threads=1, dynamic_pad=True)


class Classifier:
    def __init__(self, words, lengths, labels):
        embedding = tf.get_variable("embedding", [VOCABULARY, 6])
        embedded = tf.nn.embedding_lookup(embedding, words)
        cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(10), tf.nn.rnn_cell.LSTMCell(8)])
        outputs, state = tf.nn.dynamic_rnn(cell, embedded, sequence_length=lengths, dtype=tf.float32)
        # The mean relies on the outputs being zero past each length, and the state on its being held there.
        mean = tf.reduce_sum(outputs, 1) / tf.cast(tf.expand_dims(lengths, 1), tf.float32)
        self.logits = tf.layers.dense(tf.concat([mean, state[-1].h], 1), 3, name="classes")
        self.loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=self.logits))


def main():
    write_data("train.tfrecords", 100, 0)
    global_step = tf.train.get_or_create_global_step()
    words, lengths, labels = inputs("train.tfrecords")
    loss = Classifier(words, lengths, labels).loss
    variables = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 0.25)
    train_op = tf.train.AdamOptimizer(0.03).apply_gradients(
        zip(gradients, variables, strict=True), global_step=global_step
    )
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for _ in range(STEPS):
            _, value = sess.run([train_op, loss])
            losses.append(float(value))
        coord.request_stop()
        coord.join(threads)
        os.makedirs("ckpt", exist_ok=True)
        saver.save(sess, "ckpt/model", global_step=global_step)
    print("RESULT", json.dumps(losses))


if __name__ == "__main__":
    main()
