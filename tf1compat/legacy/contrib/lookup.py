"""`contrib.lookup`'s tables, where the vocabulary was called `mapping`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import lookup_ops


def index_table_from_tensor(mapping: Any, *args: Any, **options: Any) -> Any:
    return lookup_ops.index_table_from_tensor(mapping, *args, **options)


def string_to_index_table_from_file(*args: Any, **options: Any) -> Any:
    """Its successor has the keys' type where this has the name."""
    return lookup_ops.index_table_from_file(*args[:5], **dict(zip(["name"], args[5:], strict=False)), **options)


def string_to_index_table_from_tensor(*args: Any, **options: Any) -> Any:
    options.update(zip(["name"], args[4:], strict=False))
    return index_table_from_tensor(*args[:4], **options)


class HashTable(tf.lookup.StaticHashTable):
    """Its successor has dropped `shared_name` and `init`."""

    def __init__(self, initializer: Any, default_value: Any, shared_name: Any = None, name: Any = None) -> None:
        super().__init__(initializer, default_value, name or shared_name)

    init = property(lambda self: self.initializer)


def index_to_string_table_from_tensor(mapping: Any, default_value: str = "UNK", name: str | None = None) -> Any:
    return lookup_ops.index_to_string_table_from_tensor(mapping, default_value, name)


def string_to_index(tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None) -> tf.Tensor:
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(tensor: Any, mapping: Any, default_value: str = "UNK", name: str | None = None) -> tf.Tensor:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
