"""`tf.gfile` under Python 2 read pictures in mode "r", so scripts of the time never wrote "rb"."""

from __future__ import annotations

import tensorflow.compat.v1 as tf

from tf1compat.legacy.python2.text import text_if_possible


class _ReadsAnything:
    mode: str

    def _prepare_value(self, val: bytes) -> str | bytes:
        return val if "b" in self.mode else text_if_possible(val)


class GFile(_ReadsAnything, tf.gfile.GFile):
    pass


class FastGFile(_ReadsAnything, tf.gfile.FastGFile):
    pass
