"""Methods that libraries have removed, supplied where the object has none of its own by that name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


def _itemset(array: Any, *args: Any) -> None:
    *index, value = args
    if len(index) == 1 and not isinstance(index[0], tuple):
        array.flat[index[0]] = value
    else:
        array[index[0] if len(index) == 1 else tuple(index) or ...] = value


def _text_size(draw: Any, text: str, font: Any = None, spacing: int = 4) -> tuple[int, int]:
    return draw.textbbox((0, 0), text, font, spacing=spacing)[2:]


# Each type is named, not imported, since most scripts never load its library.
METHODS: dict[tuple[str, str], Callable[..., Any]] = {
    ("ndarray", "tostring"): lambda array, order="C": array.tobytes(order),
    ("generic", "tostring"): lambda scalar, order="C": scalar.tobytes(order),
    ("ndarray", "itemset"): _itemset,
    ("ndarray", "newbyteorder"): lambda array, order="S": array.view(array.dtype.newbyteorder(order)),
    ("ndarray", "ptp"): lambda array, axis=None: array.max(axis) - array.min(axis),
    ("array", "tostring"): lambda array: array.tobytes(),
    ("array", "fromstring"): lambda array, data: array.frombytes(data),
    ("Image", "tostring"): lambda image, *args: image.tobytes(*args),
    ("ImageDraw", "textsize"): _text_size,
    ("ImageDraw", "multiline_textsize"): _text_size,
    ("FreeTypeFont", "getsize"): lambda font, text: font.getbbox(text)[2:],
    ("FreeTypeFont", "getoffset"): lambda font, text: font.getbbox(text)[:2],
    ("ImageFont", "getsize"): lambda font, text: font.getbbox(text)[2:],
    ("Thread", "isAlive"): lambda thread: thread.is_alive(),
    ("Element", "getchildren"): list,
    ("Element", "getiterator"): lambda element, tag=None: list(element.iter(tag)),
    ("ElementTree", "getiterator"): lambda tree, tag=None: list(tree.iter(tag)),
    ("DataFrame", "as_matrix"): lambda frame, columns=None: (frame if columns is None else frame[columns]).to_numpy(),
    ("Series", "as_matrix"): lambda series: series.to_numpy(),
}


def with_method(owner: Any, name: str) -> Any:
    """Return an object whose attribute `name` is `owner`'s own, or else the method that its type has lost."""
    if name == "_shape":
        # A tensor still has this, but as a tuple of TensorFlow's own.
        return SimpleNamespace(_shape=owner.shape) if type(owner).__name__ == "SymbolicTensor" else owner
    # Older NumPy still has `tostring`, but warns of it.
    if not hasattr(owner, name) or (name == "tostring" and type(owner).__module__ == "numpy"):
        for kind in type(owner).__mro__:
            if method := METHODS.get((kind.__name__, name)):
                return SimpleNamespace(**{name: functools.partial(method, owner)})
    return owner
