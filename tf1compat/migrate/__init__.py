"""Writes a lifted pipeline as TensorFlow 2 source, and proves the result against the script's queues."""
