"""Python 2's behaviour, for code that `source.python2_meaning` has adapted.

Python 2 had one type for bytes and text. Here literals are `str`, binary reads and TensorFlow's strings are `bytes`,
and wherever the two meet the bytes are read as UTF-8.
"""

# ruff: noqa: F401
from tf1compat.legacy.python2.builtins import (
    builtin,
    exception,
    filter,
    input,
    isinstance,
    map,
    ord,
    range,
    round,
    sorted,
    zip,
)
from tf1compat.legacy.python2.classes import adapt_class
from tf1compat.legacy.python2.files import open
from tf1compat.legacy.python2.files import open as make_file
from tf1compat.legacy.python2.methods import with_method
from tf1compat.legacy.python2.operators import add, addend, compare, divide, divide_in_place, modulo
from tf1compat.legacy.python2.text import make_str, make_unicode, print, print_to
from tf1compat.legacy.python2.text import make_str as make_bytes
