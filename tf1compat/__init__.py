"""Run TensorFlow 1 queue-runner code unchanged, cross-check it against tf.data, and migrate it.

Importing this package changes nothing and does not import TensorFlow.
"""

__version__ = "0.1.0"
