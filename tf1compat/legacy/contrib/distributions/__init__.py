"""`tf.contrib.distributions`, on `tf.distributions` and on TensorFlow Probability."""
