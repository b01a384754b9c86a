"""What passes between the judge and the port's process, and the few calculations that both must do alike."""

from __future__ import annotations

import enum
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

#: A prime, so that the rows of a large draw do not repeat each other.
POOL_SIZE = 100_003
UNIFORM, NORMAL, TRUNCATED_NORMAL = range(3)
_SAMPLE_SIZE = 512


class Pinning(enum.Enum):
    """What a side's random ops give. When pinned, every draw starts anew in one pool, so their order can't matter."""

    SHARED = "shared"
    #: For a port that keeps a unit where `uniform < keep_prob`, while TensorFlow keeps it where `uniform >= rate`.
    MIRRORED = "mirrored"
    #: One number everywhere, at which dropout keeps every unit. It serves where the draws have different shapes.
    CONSTANT = "constant"
    CONSTANT_MIRRORED = "constant, mirrored"
    FREE = "free"

    @property
    def is_constant(self) -> bool:
        return self in (Pinning.CONSTANT, Pinning.CONSTANT_MIRRORED)

    @property
    def unmirrored(self) -> Pinning:
        return {Pinning.MIRRORED: Pinning.SHARED, Pinning.CONSTANT_MIRRORED: Pinning.CONSTANT}.get(self, self)


@functools.lru_cache(maxsize=2)
def pools(pinning: Pinning, seed: int) -> np.ndarray:
    """A row of numbers for each of UNIFORM, NORMAL and TRUNCATED_NORMAL."""
    if pinning.is_constant:
        rows = np.repeat([[0.999], [0.5], [0.5]], POOL_SIZE, axis=1)
    else:
        random = np.random.default_rng(seed)
        normal = random.standard_normal(POOL_SIZE)
        # Odd multiples of 2^-16, so that 1 - u is exact and none lies on a usual dropout rate.
        uniform = (2 * random.integers(0, 1 << 15, POOL_SIZE) + 1) / (1 << 16)
        rows = np.stack([uniform, normal, np.resize(normal[abs(normal) < 2], POOL_SIZE)])
    if pinning is not pinning.unmirrored:
        rows[UNIFORM] = 1 - rows[UNIFORM]
    return rows.astype(np.float32)


def unpinned(random: np.random.Generator, kind: int, size: int) -> np.ndarray:
    """New numbers of one of the pools' kinds."""
    if kind == UNIFORM:
        return random.random(size, np.float32)
    numbers = random.standard_normal(size if kind == NORMAL else 2 * size + 16)
    return numbers if kind == NORMAL else numbers[abs(numbers) < 2][:size]


def candidates(
    uniform: np.ndarray, true_classes: np.ndarray, count: int, unique: bool, range_max: int, is_log: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The outputs of a uniform or log-uniform candidate sampler, as `nce_loss` uses, from numbers in 0..1."""
    random = np.random.default_rng(int(uniform[:8].sum() * (1 << 16)))
    edges = np.log1p(np.arange(range_max + 1)) if is_log else np.arange(range_max + 1)
    chances = np.diff(edges) / edges[-1]
    sampled = random.choice(range_max, count, replace=not unique, p=chances)
    expected = (-np.expm1(count * np.log1p(-chances)) if unique else count * chances).astype(np.float32)
    return sampled.astype(np.int64), expected[np.clip(true_classes, 0, range_max - 1)], expected[sampled]


def sample(value: np.ndarray, size: int = _SAMPLE_SIZE) -> np.ndarray:
    """Some elements, from places that depend only on the array's size."""
    value = np.asarray(value)
    if value.size <= size:
        return value.astype(np.float64).ravel()
    return value.flat[np.arange(size) * 2_654_435_761 % value.size].astype(np.float64)


def fingerprint(value: np.ndarray) -> tuple[float, float, float]:
    """Three sums that stay the same however a tensor is reshaped, transposed or padded with zeros."""
    flat = np.asarray(value, np.float64).ravel()
    return float(np.abs(flat).sum()), float(flat @ flat), float(np.maximum(flat, 0).sum())


class Progression(NamedTuple):
    """A scalar that gains `gain` or is multiplied by `factor` at each step: a step count, a power of beta."""

    first: float
    gain: float = 0
    factor: float = 1

    @classmethod
    def through(cls, values: Sequence[float]) -> Progression | None:
        """The progression that starts with three values, if they are one."""
        first, second, third = map(float, values)
        if second - first == third - second != 0 and (second - first).is_integer():
            return cls(first, gain=second - first)
        if first and 0 < second / first < 1 and abs(third * first / second**2 - 1) < 1e-6:
            return cls(first, factor=second / first)
        return None

    def at(self, step: int) -> float:
        return self.first * self.factor**step + self.gain * step


class Sparse(NamedTuple):
    """A SparseTensor among a step's arguments."""

    indices: Any
    values: Any
    dense_shape: Any


class ModelInput(NamedTuple):
    name: str
    shape: tuple[int | None, ...]


class Signature(NamedTuple):
    """How the port is called."""

    is_model: bool
    #: The step's positional parameters, of which the first `required` have no default.
    parameters: tuple[str, ...] = ()
    required: int = 0
    takes_more: bool = False
    #: Whether it is a model whose `fit` ends by putting its optimizer's moving averages in place of its weights.
    overwrites_weights: bool = False
    #: Whether it is a model that overrides `train_step`.
    has_own_step: bool = False
    #: What a functional model declares, in the order of `tf.nest.flatten`.
    inputs: tuple[ModelInput, ...] = ()


class PortVariable(NamedTuple):
    """A variable in the port's process. Its position in `Inventory.variables` is its order of creation."""

    #: Its Keras path, or its own name.
    path: str
    shape: tuple[int, ...]
    is_float: bool
    #: Its key in the port's dict.
    key: str | None
    #: Its place in the port's list, dict or `model.weights`; None for one that the port did not return.
    listed: int | None
    #: Whether the port takes a gradient by it.
    is_trained: bool
    is_in_layer: bool


class Inventory(NamedTuple):
    """What a port turned out to hold, once it had taken a step."""

    variables: list[PortVariable]
    is_dict: bool
    #: Whether it keeps something between steps that can't be moved on to a late step, such as an iterator.
    has_opaque_state: bool
    #: Whether it makes its variables within its first step, so that none can be set before that.
    must_rebuild: bool


class Step(NamedTuple):
    """The request for one training step."""

    arguments: tuple[Any, ...]
    pinning: Pinning = Pinning.SHARED
    seed: int = 0
    gradient_scale: float = 1.0
    #: Run eagerly, and report what was computed on the way.
    inspect: bool = False


class Outcome(NamedTuple):
    #: The mean of each number or array that the step returned.
    losses: list[float]
    #: How many random numbers were drawn.
    draws: int
    #: A checksum of each of the last draws, as the port would have had it unpinned.
    marks: frozenset[float] = frozenset()
    #: When inspecting: the fingerprint of every tensor of the forward pass, the types of its ops, and by variable a
    #: sample of each gradient that was taken.
    fingerprints: np.ndarray | None = None
    op_types: frozenset[str] = frozenset()
    gradients: dict[int, list[np.ndarray]] | None = None
