"""Keeps what would be given back after each chunk or step, only to be made again for the next."""

from __future__ import annotations

import ctypes
import os
import platform

#: mallopt's parameter, the environment variable that also sets it, and our value.
_SETTINGS = (
    (-1, "MALLOC_TRIM_THRESHOLD_", 128 << 20),
    (-2, "MALLOC_TOP_PAD_", 64 << 20),
    (-3, "MALLOC_MMAP_THRESHOLD_", 32 << 20),
)


def keep_freed_memory() -> None:
    """Page faults are otherwise about half the cost of decoding. A user's own settings are left alone."""
    if platform.libc_ver()[0] == "glibc" and not any(variable in os.environ for _, variable, _ in _SETTINGS):
        for parameter, _, value in _SETTINGS:
            ctypes.CDLL(None).mallopt(parameter, value)


def keep_onednn_kernels() -> None:
    """To save memory, TensorFlow otherwise sets up the gradient of each convolution's filter anew in every step."""
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")
