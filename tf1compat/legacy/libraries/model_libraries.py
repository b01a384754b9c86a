"""Libraries of layers that stayed with TensorFlow 1, such as tflearn and Sonnet 1.

Their last releases import `tensorflow.compat.v1`, as up-to-date libraries do too, and yet need names that are gone.
"""

from __future__ import annotations

import re
from pathlib import Path

_LEAVES_TENSORFLOW_2 = re.compile(rb"^tf\.(?:compat\.v1\.)?disable_v2_behavior\(\)", re.MULTILINE)
_IMPORTS_CONTRIB = re.compile(rb"^(?:from|import) tensorflow\.contrib\b", re.MULTILINE)


def is_half_converted(file: Path, source: bytes) -> bool:
    """Whether a library's file that mentions `compat.v1` shows all the same that the library needs TensorFlow 1."""
    if file.name == "__init__.py" and _LEAVES_TENSORFLOW_2.search(source):
        return True
    # Up-to-date libraries ship old examples and tests, which nothing imports.
    is_spare = file.stem.endswith("_test") or not {"examples", "tests"}.isdisjoint(file.parts[-3:])
    return not is_spare and bool(_IMPORTS_CONTRIB.search(source))
