"""What a comparison of training steps is asked for, and what it finds."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

from tf1compat._messages import BadInput
from tf1compat.crosscheck.verdict import Difference

SAME_STEPS = "same training steps"
SAME_STEPS_IN_DISTRIBUTION = "same training steps, with noise of the same distribution"
_MOST_LISTED = 4


@dataclasses.dataclass(frozen=True)
class TrainingSettings:
    #: A variable agrees within this share of the distance that the old step moved it, plus the old step's own rounding.
    tolerance: float = 3e-4
    #: The user's corrections to the matching: the port's name for a variable, by its old name.
    match: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: Where to save a plot of both losses and each variable's error.
    picture: str | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.tolerance) and 0 <= self.tolerance < 0.5):
            raise BadInput(f"the tolerance is a share of a step, from 0 to under 0.5, and not {self.tolerance}")


class Mismatch(Difference):
    """The port differs. `cause` is a key of `training.traps.TRAPS`, where the cause is known."""

    def __init__(self, *lines: str, cause: str | None = None, **evidence: Any) -> None:
        super().__init__(*lines, **evidence)
        self.cause = cause


@dataclasses.dataclass
class Findings:
    """What has been shown so far, and what could not be."""

    verdict: str = SAME_STEPS
    checked: list[str] = dataclasses.field(default_factory=list)
    not_checked: list[str] = dataclasses.field(default_factory=list)
    evidence: dict[str, Any] = dataclasses.field(default_factory=dict)


def listed(names: Iterable[str]) -> str:
    """Such as 'a, b, c, d and 3 more'."""
    names = list(names)
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")
