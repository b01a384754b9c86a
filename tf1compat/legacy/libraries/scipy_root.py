"""SciPy if it is installed. Without it, `scipy.misc`'s picture functions still work, since they need only Pillow."""

import importlib
import importlib.util
from types import ModuleType

scipy = importlib.import_module("scipy") if importlib.util.find_spec("scipy") else ModuleType("scipy")
