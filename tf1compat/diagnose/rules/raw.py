"""Bytes that do not fit the dtype of `decode_raw`, or the shape after it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import counted
from tf1compat.diagnose.datafiles import Record
from tf1compat.diagnose.features import key_behind
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import behind, where
from tf1compat.diagnose.rules.pictures import MODES, described
from tf1compat.diagnose.rules.shapes import demand
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph.ops import Op
from tf1compat.records import content

_OF_WIDTH = {1: ["uint8"], 2: ["uint16", "float16"], 4: ["float32", "int32"], 8: ["float64", "int64"]}


def _subject(culprit: Culprit, decoder: Op) -> tuple[str, bytes, int]:
    """The start of a headline, the bytes at fault, and how many copies of them the op was given."""
    strings = culprit.value_of(decoder.inputs[0]).ravel()
    key = key_behind(decoder.inputs[0])
    inside = f" in {key!r}" if key else ""
    return f"{where(culprit.op)}: {culprit.origin} has {len(strings[0])} bytes{inside}", strings[0], len(strings)


def _encoded(data: bytes) -> str | None:
    """The advice for bytes that are an encoded image, if they are."""
    if name := content.picture_format(data):
        decoder = f"decode_{name.lower()}" if name in ("JPEG", "PNG") else "decode_image"
        return f"They are {described(data)}, not raw pixels. Use tf.image.{decoder} in place of tf.decode_raw."
    return None


def unequal_in_batch(culprit: Culprit) -> Iterator[Finding]:
    """`decode_raw` was given a batch of strings of different lengths."""
    if culprit.op.type == "DecodeRaw" and len(culprit.batch) > 1:
        sizes = [len(data) for data in culprit.value_of(culprit.op.inputs[0]).ravel()]
        usual, key = statistics.mode(sizes), key_behind(culprit.op.inputs[0])
        for origin, size in zip(culprit.batch, sizes, strict=False):
            if size != usual:
                yield fault(
                    f"{where(culprit.op)}: {origin} has {size} bytes{f' in {key!r}' if key else ''}, "
                    f"where decode_raw needs {usual}, as in the rest of its batch",
                    "It is of another size, or has other channels. Resize and convert each picture before writing it.",
                )


def not_whole_values(culprit: Culprit) -> Iterator[Finding]:
    """A string's length is not a multiple of the size of `decode_raw`'s dtype."""
    if culprit.op.type == "DecodeRaw":
        subject, data, _ = _subject(culprit, culprit.op)
        dtype = culprit.op.get_attr("out_type")
        if len(data) % dtype.size:
            yield fault(
                f"{subject}, which is not a multiple of {dtype.size}, the size of the {dtype.name} in tf.decode_raw",
                _encoded(data) or f"Decode with the dtype that was written, probably tf.{content.raw_dtype([data])}.",
            )


def wrong_size(culprit: Culprit) -> Iterator[Finding]:
    """`decode_raw` gives another number of values than the shape after it needs."""
    decoders = behind([culprit.misfit[0].op], {"DecodeRaw"}) if culprit.misfit else []
    if not culprit.misfit or len(decoders) != 1:
        return
    (decoder,), (tensor, shape) = decoders, culprit.misfit
    subject, data, copies = _subject(culprit, decoder)
    dtype = decoder.get_attr("out_type")
    values = len(data) // dtype.size
    found, needed = culprit.value_of(tensor).size // copies, math.prod(n for n in shape if n >= 0)
    if -1 not in shape:
        needed //= copies
    if found == needed or not needed:
        return
    amount = f"a multiple of {needed}" if -1 in shape and copies == 1 else needed
    needs = f"{demand(culprit)} needs {amount}"
    if found != values:
        fixed = isinstance(culprit.origin, Record) and culprit.origin.kind == "fixed"
        yield fault(
            f"{subject}, of which {found} values are left after slicing, where {needs}",
            f"Make {'record_bytes, ' if fixed else ''}the slices and the shape agree.",
        )
        return
    sound = None
    if culprit.passing_value_of:
        sound = len(culprit.passing_value_of(decoder.inputs[0]).ravel()[0])
    yield fault(
        f"{subject}, which is {values} {dtype.name} values, where {needs}",
        f"Records before it have {sound} bytes, and fit." if sound not in (None, len(data)) else "",
        _encoded(data) or _cause(data, dtype.as_numpy_dtype, shape, needed, sound is not None, culprit),
    )


def _cause(data: bytes, dtype: type, shape: tuple[int, ...], needed: int, is_odd: bool, culprit: Culprit) -> str:
    """Guess whether the dtype, the channels or the image's size is wrong. `is_odd` says that earlier records fit."""
    used = np.dtype(dtype)
    values, looks = len(data) // used.itemsize, content.raw_dtype([data])
    if not data:
        return "Nothing was written for it. Leave such records out when writing."
    by_type = by_channels = None
    if not len(data) % needed and (names := _OF_WIDTH.get(len(data) // needed)):
        name = looks if looks in names else " or tf.".join(names)
        by_type = (
            f"That is {len(data) // needed} bytes a value, so it was probably written as {name.replace('tf.', '')}. "
            f"Use tf.decode_raw(..., tf.{name}) in place of tf.{used.name}, and tf.cast afterwards."
        )
    channels = shape[-1] if len(shape) > 2 and shape[-1] in MODES else 1
    pixels = needed // channels
    if len(shape) > 1 and pixels and not values % pixels and values // pixels in MODES:
        by_channels = (
            f"That is {counted(values // pixels, 'channel')} in place of {channels}, so the picture is probably "
            f"{MODES[values // pixels]}. Convert each picture before writing it, as with "
            f"image.convert({'L' if channels == 1 else MODES[channels]!r}), or change the shape."
        )
    if by_channels and (is_odd or not by_type or np.dtype(looks).itemsize != len(data) // needed):
        return by_channels
    if by_type:
        return by_type
    if isinstance(culprit.origin, Record) and culprit.origin.kind == "fixed":
        return "Make record_bytes and the shape agree."
    side = math.isqrt(values // channels)
    guess = f", perhaps {side}x{side}" if len(shape) > 1 and side * side * channels == values else ""
    return f"It was written at another size{guess}. Resize before writing, or reshape to the size that was written."
