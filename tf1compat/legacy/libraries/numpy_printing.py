"""NumPy 2.0 began printing scalars in containers as `np.float32(1.5)`."""

from __future__ import annotations

import sys
from typing import Any


def restore(numpy: Any) -> None:
    if not numpy.__version__.startswith("1."):
        numpy.set_printoptions(legacy="1.25")
        # Since 2.1 the options are per thread, and new threads start from these.
        defaults = getattr(sys.modules.get("numpy._core.printoptions"), "default_format_options_dict", {})
        defaults["legacy"] = 125
