"""The old APIs: what old code gets when it imports TensorFlow, contrib, Keras and the libraries of its time."""

from tf1compat.legacy.installation import install

__all__ = ["install"]
