"""`contrib.gan`, which left TensorFlow after 1.14."""
