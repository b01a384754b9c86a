"""TensorFlow names and behaviour that `compat.v1` lacks."""
