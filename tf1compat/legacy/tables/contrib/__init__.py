"""`tf.contrib`: tf-slim where it has the name, TensorFlow's core where the name moved there, and ours for the rest."""

from tf1compat.legacy.tables.contrib import (
    advice,
    estimators,
    gan,
    graphs,
    layers,
    numerics,
    runtime,
    sequences,
    training,
)

_AREAS = layers, sequences, training, estimators, gan, numerics, graphs, runtime

MODULES: dict[str, tuple[str, ...]] = {name: places for area in _AREAS for name, places in area.MODULES.items()}
NAMES: dict[str, str] = {name: target for area in _AREAS for name, target in area.NAMES.items()}

#: No name of these is restored. They can be imported, since a script may need one only under a flag, and each of their
#: names then raises its own advice.
EMPTY = sorted(
    module
    for module in {name.rpartition(".")[0] for name in advice.BY_NAME}
    if not any(f"{row}.".startswith(f"{module}.") for row in (*MODULES, *NAMES))
)
MODULES |= dict.fromkeys(EMPTY, ())
