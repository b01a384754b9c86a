"""Writes a lookup table, from the same file or keys."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.state import State, table_initializer

_TEXT_COLUMNS = {-1: "tf.lookup.TextFileIndex.LINE_NUMBER", -2: "tf.lookup.TextFileIndex.WHOLE_LINE"}


def source_of(table: Op, default: np.ndarray | None, state: State, module: Module) -> str:
    """The call that makes a table. `default` is None where any will do."""
    if default is None:
        finds = (op for op in ops.users(table) if ops.kind(op) == "LookupTableFind")
        zero = np.zeros([], table.get_attr("value_dtype").as_numpy_dtype)
        default = next((tf.get_static_value(ops.origin(op.inputs[2])) for op in finds), zero)
    return call("tf.lookup.StaticHashTable", _initializer(table, state, module), default_value=literals.array(default))


def _initializer(table: Op, state: State, module: Module) -> str:
    filler = table_initializer(table)
    dtypes = [literals.dtype(table.get_attr(name)) for name in ("key_dtype", "value_dtype")]
    values = state.evaluate(list(filler.inputs[1:]))
    if ops.kind(filler) != "InitializeTableFromTextFile":
        columns = [
            literals.array(column) if literals.is_small(column) else module.stored(preferred_name, column)
            for preferred_name, column in zip(("table_keys", "table_values"), values, strict=True)
        ]
        return call("tf.lookup.KeyValueTensorInitializer", *columns, *dtypes)
    key, value = (_TEXT_COLUMNS.get(n, str(n)) for n in map(filler.get_attr, ("key_index", "value_index")))
    size, delimiter = filler.get_attr("vocab_size"), filler.get_attr("delimiter")
    return call(
        "tf.lookup.TextFileInitializer",
        *(literals.array(values[0]), dtypes[0], key, dtypes[1], value),
        vocab_size=size if size > 0 else None,
        delimiter=None if delimiter == b"\t" else literals.text(delimiter),
        value_index_offset=filler.node_def.attr["offset"].i or None,
    )
