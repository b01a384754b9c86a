"""Old Keras on today's tf-keras: TensorFlow 1.15's `tf.keras`, and Keras 1.x to 2.3 as a package of its own."""
