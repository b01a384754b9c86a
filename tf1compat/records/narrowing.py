"""The smallest type that holds some values exactly."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

# Only those that tf.io.decode_raw has had since TensorFlow 1.
_CANDIDATES = [np.dtype(name) for name in ("uint8", "int8", "uint16", "int16", "float16", "int32", "float32")]


class Narrowing:
    """Follows arrays of one dtype, and keeps the narrower types from which all of them come back bit for bit."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        kinds = {"f": "iuf", "i": "iu", "u": "iu"}.get(dtype.kind, "")
        self._fitting = [small for small in _CANDIDATES if small.itemsize < dtype.itemsize and small.kind in kinds]

    def add(self, values: np.ndarray) -> None:
        self._fitting = [small for small in self._fitting if _fits(values, small)]

    @property
    def dtype(self) -> np.dtype:
        """The smallest type that has fitted everything so far."""
        return self._fitting[0] if self._fitting else self._dtype


def narrowest(dtype: np.dtype, arrays: Iterable[np.ndarray]) -> np.dtype:
    """The smallest type that holds all of these arrays of `dtype` exactly."""
    narrowing = Narrowing(dtype)
    for values in arrays:
        narrowing.add(values)
        if narrowing.dtype == dtype:
            break
    return narrowing.dtype


def _fits(values: np.ndarray, small: np.dtype) -> bool:
    """Whether values come back bit for bit from the type `small`, in TensorFlow too."""
    with np.errstate(all="ignore"):
        narrowed = values.astype(small)
        # TensorFlow flushes subnormal numbers to zero when it casts.
        if small.kind == "f" and ((narrowed != 0) & (np.abs(narrowed) < np.finfo(small).tiny)).any():
            return False
        if values.dtype.kind == "u" and (narrowed < 0).any():
            return False
        return narrowed.astype(values.dtype).tobytes() == values.tobytes()
