"""Picture files as people have them, made into what TensorFlow decodes to the picture that they see."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tf1compat._messages import BadInput
from tf1compat.records import content

MAX_PIXELS = 2**27
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM")
# The modes from which TensorFlow's decoders make that many channels just as Pillow does.
_KEPT_MODES = {
    ("JPEG", 1): {"L"},
    ("JPEG", 3): {"L", "RGB"},
    ("PNG", 1): {"L", "I;16"},
    ("PNG", 3): {"L", "I;16", "LA", "P", "RGB", "RGBA"},
    ("PNG", 4): {"RGBA"},
}


class Unreadable(BadInput):
    """The bytes are no picture, or a broken one."""


@dataclass(frozen=True)
class Treatment:
    """The form in which the user wants each picture stored."""

    channels: int = 3
    resize: tuple[int, int] | None = None  # height, width
    raw: bool = False

    def __post_init__(self) -> None:
        if self.channels not in _MODES:
            raise BadInput(f"a picture has 1, 3 or 4 channels, not {self.channels}")
        if self.resize and not (min(self.resize) > 0 and self.resize[0] * self.resize[1] <= MAX_PIXELS):
            raise BadInput(
                f"cannot resize to {self.resize[0]}x{self.resize[1]}", f"The limit is {MAX_PIXELS:,} pixels."
            )


class Picture(NamedTuple):
    """A picture as it is stored."""

    data: bytes
    shape: tuple[int, int, int]
    losses: list[str]  # what the file holds and the record does not
    reencoded_because: str | None = None


def prepare(data: bytes, name: str, treatment: Treatment) -> Picture:
    """Decode in full, so that a broken file shows now and not in training, and keep the bytes if they will do."""
    image = opened(data, name)
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    losses = []
    # The further frames of a camera's MPO file are previews of the first.
    if kind != "JPEG" and getattr(image, "is_animated", False):
        losses.append("only the first page or frame is used")
    if _orientation(image) != 1:
        reason = "rotated by EXIF"
    elif image.mode not in _KEPT_MODES.get((kind, treatment.channels), ()):
        reason = f"{image.mode} {kind}" if kind in ("JPEG", "PNG") else kind
    else:
        reason = None
    if not (reason or treatment.raw) and treatment.resize in (None, (image.height, image.width)):
        return Picture(data, (image.height, image.width, treatment.channels), losses)

    if image.mode.startswith("I"):
        losses.append("only the top 8 bits of each pixel are kept (`convert numpy` keeps all)")
    image = upright(image, treatment.channels)
    if treatment.resize:
        image = image.resize(treatment.resize[::-1], Image.Resampling.BICUBIC)
    shape = image.height, image.width, treatment.channels
    if treatment.raw:
        return Picture(image.tobytes(), shape, losses)
    if treatment.resize:
        return Picture(encoded(image, "JPEG" if kind == "JPEG" and treatment.channels != 4 else "PNG"), shape, losses)
    return Picture(encoded(image, "PNG"), shape, losses, reason)


def opened(data: bytes, name: str) -> Image.Image:
    """Decode a picture, or raise Unreadable with the cause."""
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it is {image.width}x{image.height}, past the limit of {MAX_PIXELS:,} pixels")
        if image.format == "PNG":
            # Decoding skips the checksums of the pixel data, on which TensorFlow insists.
            image.verify()
            image = Image.open(io.BytesIO(data))
        image.load()
        if image.mode in ("I", "F") and not _has_known_range(image):
            raise ValueError("its 32-bit pixels have no standard range; store them with `convert numpy`")
    except UnidentifiedImageError:
        found = content.of_file(data[:4096]) if data else "nothing"
        cause = f"it holds {found}" if found and not content.picture_format(data) else "its format is broken or unknown"
        raise Unreadable(f"{name} is not a readable picture: {cause}") from None
    except Exception as error:  # Pillow's decoders raise all sorts on a broken file.
        raise Unreadable(f"{name} is not a readable picture: {error}") from None
    return image


def upright(image: Image.Image, channels: int) -> Image.Image:
    """Return 8-bit pixels with that many channels. Transparency is dropped unless there are four."""
    tags = getattr(image, "tag_v2", {})  # of a TIFF file
    if _orientation(image) != 1:
        image = ImageOps.exif_transpose(image) or image
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit values at 255, and at this depth ignores the tag that makes zero white.
        bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
        pixels = (np.asarray(image) >> (bits - 8)).astype(np.uint8)
        image = Image.fromarray(255 - pixels if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else pixels)
    if image.mode == "P":
        image = image.convert("RGBA")
    elif image.mode == "LAB":
        image = image.convert("RGB")
    image = image.convert(_MODES[channels])
    image.info = {}
    return image


def encoded(image: Image.Image, kind: str) -> bytes:
    """The bytes of a JPEG or PNG file."""
    out = io.BytesIO()
    image.save(out, kind, **({"quality": 95} if kind == "JPEG" else {}))
    return out.getvalue()


def _has_known_range(image: Image.Image) -> bool:
    """Whether 32-bit pixels are really 16-bit ones, which Pillow widens in PGM and in some PNG files."""
    return image.mode == "I" and image.format in ("PNG", "PPM")


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation, from 1, which is upright, to 8."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Viewers too ignore EXIF data that is broken.
        return 1
    return next((turn for turn in range(2, 9) if turn == orientation), 1)
