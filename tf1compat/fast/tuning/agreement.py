"""Whether a rewritten step's results differ from the original's by no more than rounding explains."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import numpy as np

Values = Mapping[str, np.ndarray]
#: Rounding alone gives about 1e-6, but it can tip a ReLU or a max pool, which moves a gradient by far more.
_TOLERANCE = 5e-3
#: In a deep network that comes to more still. So a result may stray some times as far as rounding is seen to move it.
_TIMES_ROUNDING, _TRIES_OF_ROUNDING, _MOST_TOLERANCE = 3, 3, 0.05
#: A gradient that should be zero, as a bias's is before a batch norm, is all rounding. These are of the largest.
_NOISE, _MOST_NOISE = 1e-5, 1e-3


class Original:
    """The results of the script's own step. Text, such as a summary, is not compared."""

    def __init__(self, results: Values, variables: Values, results_from: Callable[[Values], Values]) -> None:
        """`results_from` takes the step again, from other values of the variables."""
        self._variables, self._results_from = variables, results_from
        results = {name: np.asarray(value) for name, value in results.items()}
        self._results = {name: value for name, value in results.items() if value.dtype.kind in "fiub"}
        updates = [each for name, each in results.items() if name.startswith("input ") and each.dtype.kind == "f"]
        self._largest = max((_size(each) for each in updates if each.ndim), default=0)

    def first_difference(self, found: Values) -> str | None:
        """The name of the first result that is too far off, if there is one."""
        for name, value in self._results.items():
            error, size = _distance(value, found[name]), _size(value)
            # Written so that a NaN differs.
            if error <= _TOLERANCE * size + _NOISE * self._largest:
                continue
            most = _MOST_TOLERANCE * size + _MOST_NOISE * self._largest
            if not (error <= most and error <= _TIMES_ROUNDING * self._rounding[name]):
                return name
        return None

    @functools.cached_property
    def _rounding(self) -> dict[str, float]:
        """How far each result moves when the variables change in their last digit."""
        chance, moved = np.random.default_rng(0), dict.fromkeys(self._results, 0.0)
        for _ in range(_TRIES_OF_ROUNDING):
            results = self._results_from({name: _nudged(value, chance) for name, value in self._variables.items()})
            moved = {name: max(moved[name], _distance(value, results[name])) for name, value in self._results.items()}
        return moved


def _nudged(value: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    if value.dtype != np.float32:
        return value
    return np.asarray(value + value * (2 * np.finfo(np.float32).eps * chance.standard_normal(value.shape, np.float32)))


def _distance(old: np.ndarray, new: np.ndarray) -> float:
    return _size(old.astype(np.float64) - new) if old.shape == np.shape(new) else np.nan


def _size(values: np.ndarray) -> float:
    """The root of the mean square."""
    return float(np.linalg.norm(np.ravel(values).astype(np.float64))) / max(values.size, 1) ** 0.5
