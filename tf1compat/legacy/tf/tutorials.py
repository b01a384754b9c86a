"""TensorFlow 0.x shipped its tutorials as `tensorflow.models`. Projects copied them, and kept the imports."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from types import ModuleType

from tf1compat._messages import say


@functools.cache
def __getattr__(name: str) -> ModuleType:
    script = getattr(sys.modules["__main__"], "__file__", None)
    if name.startswith("_") or not script or not os.path.isfile(os.path.join(os.path.dirname(script), f"{name}.py")):
        raise AttributeError(name)
    say(f"TensorFlow no longer ships tensorflow.models, so {name}.py beside the script is used in its place")
    return importlib.import_module(name)
