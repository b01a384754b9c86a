"""Lets a saved graph that holds one of contrib's ops be imported, by making the op a call to a function."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.framework import importer

from tf1compat.hooks import wrap

_HOME = "tf1compat.legacy.contrib"
#: Each op's function, and the type and rank of each input. The type T is the node's attribute.
_OPS: dict[str, tuple[str, list[tuple[Any, int | None]]]] = {
    "GatherTree": ("seq2seq.beam_search:gather_tree", [("T", 3), ("T", 3), (tf.int32, 1), ("T", 0)]),
    "Resampler": ("warping:resampler", [("T", 4), ("T", None)]),
    "ResamplerGrad": ("warping:resampler_gradients", [("T", 4), ("T", None), ("T", None)]),
    "ImageProjectiveTransform": ("image:transform", [("dtype", 4), (tf.float32, 2)]),
    "BytesInUse": ("memory_stats:BytesInUse", []),
    "BytesLimit": ("memory_stats:BytesLimit", []),
    "MaxBytesInUse": ("memory_stats:MaxBytesInUse", []),
}
_KEPT_ATTRIBUTES = ("_class", "_output_shapes")


def _function_for(node: tf.NodeDef) -> Any:
    target, inputs = _OPS[node.op]
    function = pkgutil.resolve_name(f"{_HOME}.{target}")
    options = {"interpolation": node.attr["interpolation"].s.decode()} if "interpolation" in node.attr else {}
    specs = [
        tf.TensorSpec(None if rank is None else [None] * rank, node.attr[kind].type if isinstance(kind, str) else kind)
        for kind, rank in inputs
    ]

    def contrib_op(*tensors: tf.Tensor) -> Any:
        return function(*tensors, **options)

    return tf.function(contrib_op, autograph=False).get_concrete_function(*specs)


def _with_functions(graph_def: tf.GraphDef) -> tf.GraphDef:
    changed = tf.GraphDef()
    changed.CopyFrom(graph_def)
    for node in changed.node:
        if node.op in _OPS:
            function = _function_for(node)
            changed.library.function.extend([function.function_def, *function.graph.as_graph_def().library.function])
            node.op = function.function_def.signature.name
            for name in set(node.attr) - set(_KEPT_ATTRIBUTES):
                del node.attr[name]
    return changed


def restore() -> None:
    @wrap(importer, "_import_graph_def_internal")
    def import_graph_def(original: Callable[..., Any], graph_def: Any, *args: Any, **options: Any) -> Any:
        if isinstance(graph_def, tf.GraphDef) and any(node.op in _OPS for node in graph_def.node):
            graph_def = _with_functions(graph_def)
        return original(graph_def, *args, **options)
