"""Image files that do not decode, or decode to another shape than the script counts on."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.features import key_behind
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import behind, where
from tf1compat.diagnose.rules.shapes import demand
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph.ops import Op
from tf1compat.records import content

DECODERS = {
    "DecodeJpeg": "decode_jpeg",
    "DecodeAndCropJpeg": "decode_and_crop_jpeg",
    "DecodePng": "decode_png",
    "DecodeGif": "decode_gif",
    "DecodeBmp": "decode_bmp",
    "DecodeImage": "decode_image",
}
MODES = {1: "grey", 2: "grey with alpha", 3: "RGB", 4: "RGBA"}


def described(data: bytes) -> str:
    """Some bytes in words, such as 'a PNG picture of 4x6'."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as picture:
            return f"a {content.picture_format(data)} picture of {picture.width}x{picture.height}"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return datafiles.what_is(data)


def _name(culprit: Culprit, decoder: Op) -> str:
    """The file, or the feature and record, that a decoder's bytes come from."""
    for read in behind([decoder], {"ReadFile"}):
        return os.fsdecode(culprit.value_of(read.inputs[0]).ravel()[0])
    key = key_behind(decoder.inputs[0])
    return f"{key!r} in {culprit.origin}" if key else str(culprit.origin)


def undecodable(culprit: Culprit) -> Iterator[Finding]:
    """An image decoder was given something that is no image, a damaged one, or one that it can't read."""
    if culprit.op.type not in DECODERS:
        return
    data, name = culprit.value_of(culprit.op.inputs[0]).ravel()[0], _name(culprit, culprit.op)
    place, decoder, kind = where(culprit.op), DECODERS[culprit.op.type], content.picture_format(data)
    if not kind:
        is_raw = data and key_behind(culprit.op.inputs[0]) and not content.of_file(data[:4096])
        yield fault(
            f"{place}: {name} is not a JPEG, PNG, GIF or BMP image: it holds {datafiles.what_is(data)}",
            f"Its {len(data)} bytes may be raw pixels: use tf.decode_raw and tf.reshape in place of {decoder}."
            if is_raw
            else f"{decoder} goes by content and not by name. Remove it, or filter the list of files.",
        )
    elif kind in ("JPEG", "PNG") and "channels" not in culprit.message.lower().split("invalid png")[0][:60]:
        is_cut = (b"\xff\xd9" if kind == "JPEG" else b"IEND") not in data[-64:]
        yield fault(
            f"{place}: {name} is a {'truncated' if is_cut else 'corrupt'} {kind} image of {len(data)} bytes",
            f"{decoder} says: {culprit.message}",
            "Replace it, or leave it out.",
        )
    else:
        yield fault(
            f"{place}: {name} is {described(data)}, which {decoder} cannot read as it is called here",
            f"It says: {culprit.message}",
            "Convert the picture to JPEG or PNG, or leave it out.",
        )


def unexpected_picture(culprit: Culprit) -> Iterator[Finding]:
    """An image decodes, but to a size or number of channels that a later op rejects."""
    root = culprit.misfit[0].op if culprit.misfit else culprit.op
    for decoder in behind([root], DECODERS) if culprit.op.type not in DECODERS else ():
        try:
            pixels, data = culprit.value_of(decoder.outputs[0]), culprit.value_of(decoder.inputs[0]).ravel()[0]
        except Unsupported:  # It is in a branch that this picture does not take.
            continue
        mode = MODES.get(pixels.shape[-1])
        start = (
            f"{where(culprit.op)}: {_name(culprit, decoder)} is {described(data)}, and decodes to shape "
            f"{list(pixels.shape)} ({counted(pixels.shape[-1], 'channel')}, {mode})"
        )
        wanted = culprit.misfit[1] if culprit.misfit else ()
        if culprit.misfit:
            yield fault(
                f"{start}, where {demand(culprit)} needs {list(wanted)}", *_fixes(culprit, decoder, pixels, wanted)
            )
        elif "random_crop" in culprit.op.name or "crop_to_bounding_box" in culprit.op.name:
            yield fault(
                f"{start}, which is smaller than the crop", culprit.message, *_fixes(culprit, decoder, pixels, ())
            )
        elif culprit.op.type != "PyFunc":
            fixes = _fixes(culprit, decoder, pixels, ()) if pixels.shape[-1] != 3 or pixels.ndim != 3 else []
            yield fault(f"{start}, on which {culprit.op.type} fails", culprit.message, *fixes)
        return


def _fixes(culprit: Culprit, decoder: Op, pixels: np.ndarray, wanted: tuple[int, ...]) -> list[str]:
    """How to make an image fit the `wanted` shape, or the shape of the images before it."""
    name = DECODERS[decoder.type]
    if pixels.ndim == 4:
        return ["GIF and WebP decode with a dimension for frames, whatever the file's name. Convert it to JPEG or PNG."]
    sound = culprit.passing_value_of(decoder.outputs[0]).shape if culprit.passing_value_of else None
    channels = sound[-1] if sound else None
    if len(wanted) > 2 and wanted[-1] in MODES:
        channels = wanted[-1]
    if not wanted and not channels and decoder.type != "DecodeGif" and not decoder.get_attr("channels"):
        channels = 3
    if channels and channels != pixels.shape[-1]:
        return [f"Pass channels={channels} to {name} at {where(decoder)}, which converts every picture."]
    return [
        f"Pictures before it decode to {list(sound)}." if sound and sound != pixels.shape else "",
        "set_shape and reshape do not change a picture's size. Resize it first, with tf.image.resize_images "
        "or tf.image.resize_image_with_crop_or_pad.",
    ]
