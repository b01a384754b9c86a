"""Python 2's behaviour, for code that `adapting.python2_meaning` has adapted.

Python 2 had one type for bytes and text. Here literals are `str`, binary reads and TensorFlow's strings are `bytes`,
and wherever the two meet the bytes are read as UTF-8.
"""

# ruff: noqa: F401
from typing import Any

from tf1compat.hooks import when_imported
from tf1compat.legacy.python2.builtins import (
    builtin,
    characters_if_bytes,
    chr,
    exception,
    filter,
    hash,
    input,
    isinstance,
    item,
    map,
    max,
    min,
    ord,
    range,
    round,
    sorted,
    type_of,
    zip,
)
from tf1compat.legacy.python2.builtins import bytearray as make_bytearray
from tf1compat.legacy.python2.classes import adapt_class
from tf1compat.legacy.python2.dictionaries import Dict as make_dict
from tf1compat.legacy.python2.dictionaries import dict_comprehension, dict_display
from tf1compat.legacy.python2.files import open
from tf1compat.legacy.python2.files import open as make_file
from tf1compat.legacy.python2.lists import List, listed
from tf1compat.legacy.python2.methods import with_method
from tf1compat.legacy.python2.operators import add, addend, compare, divide, divide_in_doubt, divide_in_place, modulo
from tf1compat.legacy.python2.sets import Set as make_set
from tf1compat.legacy.python2.text import make_str, make_unicode, print, print_to
from tf1compat.legacy.python2.text import make_str as make_bytes


def _represent_as_builtins(yaml: Any) -> None:
    """PyYAML goes by an object's exact type, and would write ours as Python objects."""
    for representer in (yaml.representer.SafeRepresenter, yaml.representer.Representer):
        for ours, builtin_type in ((make_dict, dict), (make_set, set), (List, list)):
            representer.add_representer(ours, representer.yaml_representers[builtin_type])


when_imported("yaml", _represent_as_builtins)
