"""Writes ops and recorded calls as readable TensorFlow 2 source. Start at `assembly`."""
