"""The library calls that are written back as the script made them, and not as the ops that they expand to."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

#: Every TensorFlow 2 function of these. An old script reaches those that did not change.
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
    """A library function whose calls are recorded, and its counterpart in TensorFlow 2."""

    old: Callable[..., Any]
    #: Its name in TensorFlow 2, after `tf.`.
    name: str

    @property
    def batch_name(self) -> str | None:
        """The name of the function that does the same to a whole batch, if there is one."""
        return _ON_BATCHES.get(self.name)

    def parameter(self, old: str) -> str:
        """Today's name for a parameter."""
        new = _RENAMED_PARAMETERS.get(old, old)
        return new if new in self.signature.parameters else old

    @functools.cached_property
    def old_signature(self) -> inspect.Signature:
        return inspect.signature(self.old)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """The signature of the TensorFlow 2 function."""
        return inspect.signature(_find(tf, self.name))


def _find(root: object, dotted: str) -> Any:
    return operator.attrgetter(dotted)(root)


def composites() -> Iterator[Composite]:
    """Every function to record, in both versions, since libraries such as slim call TensorFlow 2's directly."""
    names = _SAME_NAME.split()
    functions = {_find(root, name): name for name in names for root in (tf.compat.v1, tf)}
    functions |= {_find(tf.compat.v1, old): new for old, new in _RENAMED.items()}
    for space in _NAMESPACES:
        for name, function in inspect.getmembers(getattr(tf, space), inspect.isfunction):
            if "seed" not in name and "generator" not in name:
                functions.setdefault(function, f"{space}.{name}")
    return (Composite(function, name) for function, name in functions.items())
