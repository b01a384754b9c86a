"""Write, read and convert TFRecord files, without TensorFlow."""
