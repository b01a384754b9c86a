"""What some bytes really are, judged by content alone."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence

import numpy as np

_PICTURES = {
    "JPEG": rb"\xff\xd8\xff[\xc0-\xfe]",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\0\0\0\0....[\x0c\x28\x34\x38\x6c\x7c]\0\0\0",
    "WebP": rb"RIFF....WEBP",
    "TIFF": rb"II\*\0|MM\0\*",
}
_PICTURE = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _PICTURES.items()), re.DOTALL)
PICTURE_FORMATS = tuple(_PICTURES)

_FILES = {
    "a zip or .npz archive": rb"PK\x03\x04",
    "a NumPy .npy array": rb"\x93NUMPY",
    "HDF5 data": rb"\x89HDF\r\n",
    "a tar archive": rb".{257}ustar",
    "bzip2 data": rb"BZh[1-9]1AY&SY",
    "xz data": rb"\xfd7zXZ\0",
    "Zstandard data": rb"\x28\xb5\x2f\xfd",
    "a Parquet table": rb"PAR1",
    "a PDF document": rb"%PDF-",
    "MNIST idx data": rb"\0\0\x08[\x01\x03](?!\0{4})...",
    "a Python pickle": rb"\x80[\x02\x03][}\](c][q\x00-\x7f]|\x80[\x04\x05]\x95.{4}\0{4}",
    "a Git LFS pointer, in place of the data": rb"version https://git-lfs",
    "an HTML page": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)",
    "UTF-16 text": rb"\xff\xfe([^\0]\0){3}|\xfe\xff(\0[^\0]){3}",
}
_CONTROL_CHARACTER = re.compile(rb"[\0-\x08\x0e-\x1f\x7f]")
_STRAY_CHARACTER = re.compile("[\x01-\x08\x0e-\x1f\x7f\udc80-\udcff]")
# A record's first four bytes are its length, which can be any characters at all.
_SHORTEST_TEXT_FILE = 5


def picture_format(data: bytes) -> str | None:
    """Return 'JPEG', 'PNG', 'GIF', 'BMP', 'WebP', 'TIFF' or None."""
    match = _PICTURE.match(data)
    return match.lastgroup if match else None


def is_text(data: bytes, *, cut: bool = False) -> bool:
    """Whether `data` is printable UTF-8. If it was `cut` from something longer, it may end inside a character."""
    try:
        codecs.utf_8_decode(data, "strict", not cut)
    except UnicodeDecodeError:
        return False
    return not _CONTROL_CHARACTER.search(data)


def of_file(start: bytes) -> str | None:
    """Name a file from its first few kilobytes, such as 'a PNG picture' or 'text'; None if unknown."""
    if picture := picture_format(start):
        return f"a {picture} picture"
    for name, pattern in _FILES.items():
        if re.match(pattern, start, re.DOTALL):
            return name
    return "text" if len(start) >= _SHORTEST_TEXT_FILE and is_text(start, cut=True) else None


def of_values(values: Sequence[bytes]) -> str:
    """Guess what the values of one bytes feature hold: picture formats joined by ' or ', 'text', or a dtype's name."""
    filled = [value for value in values if value]
    formats = list(filter(None, map(picture_format, filled)))
    if len(formats) > len(filled) / 2:
        return " or ".join(sorted(set(formats)))
    if all(is_text(value) for value in filled) or _are_untidy_text(filled):
        return "text"
    return raw_dtype(filled)


def _are_untidy_text(values: Sequence[bytes]) -> bool:
    """Whether these are strings of differing lengths with a stray control character or another encoding's accents."""
    text = b"".join(value[: 1 << 16] for value in values).decode(errors="surrogateescape")
    is_uneven = len(set(map(len, values))) > 1
    return is_uneven and "\0" not in text and len(_STRAY_CHARACTER.findall(text)) < len(text) / 10


def raw_dtype(values: Sequence[bytes]) -> str:
    """Guess the little-endian dtype of raw array bytes. 'uint8' is the answer when nothing wider fits."""
    data = b"".join(value[: 1 << 16] for value in values)
    width = int(np.gcd.reduce([len(value) for value in values] or [0]))
    if width % 4 or not data.strip(b"\0"):
        return "uint8"
    words = np.frombuffer(data, "<u4")
    if width % 8 == 0:
        if _are_small(np.frombuffer(data, "<i8"), 2**31):
            return "int64"
        # A float64 that float32 could hold has an almost empty low word; so it passes for two float32 values.
        if not (words[::2] & 0x1FFFFFFF).any() and _are_ordinary(np.frombuffer(data, "<f8")):
            return "float64"
    if _are_small(np.frombuffer(data, "<i4"), 2**23):
        return "int32"
    # Pixels of a flat area, read as floats, would look ordinary too; but there all the bytes are alike.
    if _bytes_are_alike(data):
        return "uint8"
    if _are_ordinary(np.frombuffer(data, "<f4")):
        return "float32"
    return "float64" if width % 8 == 0 and _are_ordinary(np.frombuffer(data, "<f8")) else "uint8"


def _are_small(integers: np.ndarray, limit: int) -> bool:
    return bool(integers.min() > -limit and integers.max() < limit)


def _are_ordinary(floats: np.ndarray) -> bool:
    """Whether nearly all are of the sizes that measurements have, as few random bit patterns are."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(floats[np.isfinite(floats) & (floats != 0)])
    return bool(sizes.size and np.mean((sizes > 1e-12) & (sizes < 1e12)) > 0.97)


def _bytes_are_alike(data: bytes) -> bool:
    """Whether the four places of a word hold much the same bytes; in floats one of them is the exponent."""
    places = np.frombuffer(data, np.uint8).reshape(-1, 4)
    return bool(np.ptp(places.mean(axis=0)) < 2 and np.ptp(places.std(axis=0)) < 2)
