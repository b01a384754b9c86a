"""Draws a script's own pipeline, each stage beside its tf.data counterpart."""
