"""The parts of `tf.contrib` that neither tf-slim nor TensorFlow kept. Arguments and variable names are 1.15's."""
