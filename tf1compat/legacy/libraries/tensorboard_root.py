"""TensorBoard if it is installed. It came with TensorFlow 1, so its projector's settings work without it too."""

import importlib
import importlib.util
from types import ModuleType

from tf1compat.legacy.contrib import projector as _our_projector

if importlib.util.find_spec("tensorboard"):
    tensorboard = importlib.import_module("tensorboard")
    plugins = importlib.import_module("tensorboard.plugins")
    projector = importlib.import_module("tensorboard.plugins.projector")
else:
    tensorboard = ModuleType("tensorboard")
    plugins = ModuleType("tensorboard.plugins")
    projector = _our_projector
