"""The three programs that take each step from the same weights: the script, its twin, and the port.

The twin is the script again, with its weights off by a rounding error and with slots of its own. How far it strays is
how far a right port may: little in most networks, and much where a gradient is only noise or a deep network is chaotic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tf1compat.crosscheck.training import protocol
from tf1compat.crosscheck.training.arguments import Binding
from tf1compat.crosscheck.training.copying import PINNABLE
from tf1compat.crosscheck.training.port import TrainingPort
from tf1compat.crosscheck.training.protocol import NORMAL, Inventory, Pinning
from tf1compat.crosscheck.training.replay import Copies, Replay, in_portions
from tf1compat.crosscheck.training.timeline import Timeline
from tf1compat.graph.ops import Op
from tf1compat.training.description import Role, Training
from tf1compat.training.layouts import Link

Values = dict[str, np.ndarray]
#: Enough to move every ReLU and max-pool off a near tie, and too little to change what the step does.
_JITTER = 1e-3


@dataclass(frozen=True)
class Pairing:
    """How the port is driven: its arguments, its variables, and its random numbers."""

    binding: Binding
    links: Sequence[Link]
    pinning: Pinning = Pinning.SHARED

    @property
    def old_names(self) -> list[str]:
        return list(dict.fromkeys(name for link in self.links for name in link.old))

    def portions(self) -> Iterator[tuple[list[Link], list[str]]]:
        """The links a few at a time, with the names of the old variables that they need."""
        for links in in_portions(self.links, lambda link: math.prod(link.shape)):
            yield links, list(dict.fromkeys(name for link in links for name in link.old))


def _noise_like(value: np.ndarray, seed: int) -> np.ndarray:
    return np.resize(protocol.pools(Pinning.SHARED, seed)[NORMAL], value.shape)


def rounded_otherwise(value: np.ndarray, seed: int) -> np.ndarray:
    """A variable as the twin gets it: each element off by about two units in its last place."""
    shares = 2 * np.finfo(value.dtype).eps * protocol.pools(Pinning.SHARED, seed)[NORMAL][: value.size]
    rounded = np.array(value, order="C")
    flat = rounded.reshape(-1)
    # A part at a time, since a large model has no room for temporary copies.
    for start in range(0, flat.size, protocol.POOL_SIZE):
        part = flat[start : start + protocol.POOL_SIZE]
        part += part * shares[: part.size]
    return rounded


class Sides:
    inventory: Inventory

    def __init__(self, training: Training, port: TrainingPort, tolerance: float) -> None:
        self.training, self.port, self.tolerance = training, port, tolerance
        self.copies, self.timeline = Copies(training), Timeline(training)
        self.old, self.twin = Replay(self.copies), Replay(self.copies)
        #: The biases that no loss was found to depend on.
        self.inert: set[Link] = set()

    def close(self) -> None:
        self.old.close()
        self.twin.close()

    def is_weight(self, link: Link) -> bool:
        return self.copies.variables[link.old[0]].role is Role.WEIGHT

    @property
    def unpinned(self) -> list[Op]:
        """The script's random ops whose numbers can't be given to the port."""
        return [op for op in self.training.random_ops if op.type not in PINNABLE]

    def reset(self, pairing: Pairing, first_step: int = 0, jitter: int = 0) -> None:
        """Start all three anew. `jitter`, unless it is 0, seeds a small change to the script's starting weights."""
        self.port.reset(first_step)
        for replay in (self.old, self.twin):
            replay.reset(set(pairing.old_names))
            if first_step:
                self.timeline.jump(replay, first_step)
        if jitter:
            weights = {each.name: self.training.start[each.name] for each in self.training.with_role(Role.WEIGHT)}
            for names in in_portions(weights, lambda name: weights[name].size):
                self.old.assign({name: _jittered(weights[name], jitter) for name in names})

    def reset_without_twin(self, pairing: Pairing) -> None:
        """Put the script and the port at the script's starting weights."""
        self.port.reset()
        self.old.reset(set(pairing.old_names))
        for links, names in pairing.portions():
            values = self.old.read(names)
            self.port.assign({link.new: link.converted(values) for link in links})

    def share_weights(self, pairing: Pairing, seed: int = 0) -> Values:
        """Give the port and the twin the script's present variables, and return those."""
        shared: Values = {}
        for links, names in pairing.portions():
            values = self.old.read(names)
            shared |= values
            self.port.assign({link.new: link.converted(values) for link in links})
            self.twin.assign({name: rounded_otherwise(value, seed) for name, value in values.items()})
        return shared


def _jittered(value: np.ndarray, seed: int) -> np.ndarray:
    size = np.sqrt(np.mean(np.square(value, dtype=np.float64))) or 0.01
    return (value + _JITTER * size * _noise_like(value, seed)).astype(value.dtype)
