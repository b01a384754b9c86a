"""What a parse op asks of each record."""

from __future__ import annotations

from typing import NamedTuple

import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

PARSERS = ("ParseExampleV2", "ParseSequenceExampleV2")
_KINDS = {"string": "bytes", "int64": "int64", "float32": "float"}


class ParsedFeature(NamedTuple):
    """One entry of a parser's `features` dict, and the tensor that it gives."""

    key: str
    kind: str  # as in records.protos
    #: None for a VarLenFeature. A first size of None allows any number of steps.
    shape: tuple[int | None, ...] | None
    required: bool
    is_list: bool
    tensor: tf.Tensor


def parsed_features(parser: Op) -> list[ParsedFeature]:
    """The dense and sparse features that a parse op asks for, read from its inputs and attributes."""
    inputs, outputs = list(parser.inputs), list(parser.outputs)

    def keys(position: int) -> list[str]:
        found = tf.get_static_value(inputs[position])
        if found is None:
            raise Unsupported("the feature names are computed")
        return [key.decode(errors="replace") for key in found]

    def section(first_key: int, shapes_name: str, required: list[bool], is_list: bool) -> list[ParsedFeature]:
        """The features of one group of keys: an Example's, a context's or the feature lists'."""
        sparse, dense, ragged = keys(first_key), keys(first_key + 1), keys(first_key + 2)
        shapes = [tuple(tf.TensorShape(shape).as_list()) for shape in parser.get_attr(shapes_name)]
        rows = [(key, None, False, outputs[len(sparse) + index]) for index, key in enumerate(sparse)]
        dense_rows = zip(dense, shapes, required, outputs[3 * len(sparse) :], strict=False)
        del outputs[: 3 * len(sparse) + len(dense) + 2 * len(ragged)]
        return [
            ParsedFeature(key, _KINDS[tensor.dtype.name], shape, needed and None not in (shape or ()), is_list, tensor)
            for key, shape, needed, tensor in [*rows, *dense_rows]
        ]

    if parser.type == "ParseExampleV2":
        return section(2, "dense_shapes", [default.shape.num_elements() == 0 for default in inputs[5:]], False)
    context = section(2, "context_dense_shapes", [default.shape.num_elements() == 0 for default in inputs[9:]], False)
    optional = tf.get_static_value(inputs[8])
    return context + section(5, "feature_list_dense_shapes", [not missing for missing in optional], True)


def key_behind(tensor: tf.Tensor) -> str | None:
    """The name of the feature that a tensor is made from. Of several, the only one of the tensor's dtype."""
    # Past any switch, since the feature that chooses a branch, as slim's image/format does, is not the one meant.
    tensor = ops.origin(tensor)
    members = ops.ancestors([tensor.op], stop_at={*ops.ELEMENT_SOURCES, "ParseExample", "ParseSequenceExample"})
    used = {tensor.name} | {t.name for op in members if op.type not in PARSERS for t in op.inputs}
    found = [w for op in members if op.type in PARSERS for w in parsed_features(op) if w.tensor.name in used]
    found = [w for w in found if w.tensor.dtype == tensor.dtype] if len(found) > 1 else found
    return found[0].key if len(found) == 1 else None
