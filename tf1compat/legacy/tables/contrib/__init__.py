"""`tf.contrib`: tf-slim where it has the name, TensorFlow's core where the name moved there, and ours for the rest."""

from tf1compat.legacy.tables.contrib import estimators, graphs, layers, numerics, runtime, sequences, training

_AREAS = layers, sequences, training, estimators, numerics, graphs, runtime

MODULES: dict[str, tuple[str, ...]] = {name: places for area in _AREAS for name, places in area.MODULES.items()}
NAMES: dict[str, str] = {name: target for area in _AREAS for name, target in area.NAMES.items()}
