"""The library calls that are written back as the script made them, and not as the ops that they expand to."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

#: In these, every function that TensorFlow 2 kept unchanged.
_NAMESPACES = ["image", "strings", "sparse", "signal", "random", "sets"]
#: Functions with one name in both versions. Their parameters are matched by name.
_SAME_NAME = """
    io.parse_single_example io.parse_example io.parse_single_sequence_example io.parse_sequence_example
    io.decode_raw io.decode_csv io.parse_tensor
    cond case switch_case while_loop map_fn
    boolean_mask sequence_mask one_hot clip_by_value clip_by_norm repeat meshgrid eye linspace tensordot einsum
    sort argsort searchsorted norm nn.l2_normalize nn.moments nn.softmax math.count_nonzero math.reduce_std
    math.reduce_variance math.top_k math.bincount image.crop_and_resize image.sample_distorted_bounding_box
    image.draw_bounding_boxes sparse.concat sparse.add sparse.split strings.length strings.substr strings.reduce_join
    debugging.Assert debugging.assert_equal debugging.assert_none_equal debugging.assert_less
    debugging.assert_less_equal debugging.assert_greater debugging.assert_greater_equal debugging.assert_positive
    debugging.assert_negative debugging.assert_non_negative debugging.assert_non_positive debugging.assert_near
    debugging.assert_rank debugging.assert_rank_at_least debugging.assert_rank_in
"""
_RENAMED = {"random.multinomial": "random.categorical"}
_RENAMED_PARAMETERS = {
    "bytes": "input_bytes",
    "box_ind": "box_indices",
    "concat_dim": "axis",
    "dim": "axis",
    "fn1": "true_fn",
    "fn2": "false_fn",
    "keep_dims": "keepdims",
    "output_dtype": "dtype",
    "reduction_indices": "axis",
}
#: The function that does the same to a whole batch, given that only its first argument varies.
_ON_BATCHES = {
    "io.parse_single_example": "io.parse_example",
    **{name: name for name in ("io.decode_raw", "io.decode_csv", "image.convert_image_dtype", "clip_by_value")},
    **{name: name for name in ("image.flip_left_right", "image.flip_up_down", "strings.length", "strings.substr")},
    **{name: name for name in ("strings.strip", "strings.lower", "strings.upper", "strings.regex_replace")},
    **{name: name for name in ("strings.regex_full_match", "strings.to_hash_bucket_fast", "strings.as_string")},
}


@dataclass(frozen=True, eq=False)
class Composite:
    old: Callable[..., Any]
    #: Its name in TensorFlow 2, after `tf.`.
    name: str
    renames: Mapping[str, str] = field(default_factory=dict)

    @property
    def batch_name(self) -> str | None:
        return _ON_BATCHES.get(self.name)

    @functools.cached_property
    def old_signature(self) -> inspect.Signature:
        return inspect.signature(self.old)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(_find(tf, self.name))


def _find(root: Any, dotted: str) -> Any:
    return operator.attrgetter(dotted)(root)


def composites() -> Iterator[Composite]:
    names = {name: name for name in _SAME_NAME.split()} | _RENAMED
    for space in _NAMESPACES:
        old, new = getattr(tf.compat.v1, space), getattr(tf, space)
        for name in dir(new):
            function = getattr(new, name)
            if inspect.isfunction(function) and function is getattr(old, name, None) and "seed" not in name:
                names[f"{space}.{name}"] = f"{space}.{name}"
    seen = set()
    for old_name, name in names.items():
        function = _find(tf.compat.v1, old_name)
        if function not in seen:
            seen.add(function)
            yield Composite(function, name, _RENAMED_PARAMETERS)
