"""What a comparison is asked for, and what it answers."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from tf1compat._messages import BadInput, render

SAME_ORDER = "same batches in the same order"
SAME_EXAMPLES = "same examples in another order"
SAME_DISTRIBUTION = "same distribution"
DIFFERENT = "different"
UNDECIDED = "undecided"


@dataclasses.dataclass(frozen=True)
class Settings:
    """The user's choices for a comparison."""

    #: Floats agree where |old - new| <= tolerance * (1 + |old|).
    tolerance: float = 1e-5
    #: The most examples to read in one run of either side.
    limit: int = 1_000_000
    #: Where to save a picture of the first difference, if it lies in an image.
    picture: str | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.tolerance) and self.tolerance >= 0):
            raise BadInput(f"the tolerance must be zero or more, not {self.tolerance}")
        if self.limit < 1:
            raise BadInput(f"the limit must be at least 1, not {self.limit}")


@dataclasses.dataclass(frozen=True, repr=False)
class Verdict:
    """True if the two sides match, so `assert compare(...)` fails with the whole explanation."""

    name: str
    verdict: str
    headline: str
    details: tuple[str, ...] = ()
    examples: int = 0
    #: The measurements behind the verdict, as plain JSON values.
    evidence: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def status(self) -> int:
        """The exit status of `tf1compat compare`: 0, 1 or 3."""
        return {DIFFERENT: 1, UNDECIDED: 3}.get(self.verdict, 0)

    def __bool__(self) -> bool:
        return self.status == 0

    def __repr__(self) -> str:
        return render(f"{self.name}: {self.headline}", *self.details)


class Difference(Exception):
    """The sides differ. The arguments are what differs, then the details."""

    def __init__(self, *lines: str, **evidence: Any) -> None:
        super().__init__(*lines)
        self.evidence = evidence


#: The chance that one statistical test calls equal sides different.
FALSE_ALARM_RATE = 1e-6


@dataclasses.dataclass
class Findings:
    """What has been shown so far."""

    verdict: str = SAME_ORDER
    examples: int = 0
    batches: int = 0
    details: list[str] = dataclasses.field(default_factory=list)
    #: What the comparison could not see, each a phrase that can follow "Not checked:".
    unchecked: list[str] = dataclasses.field(default_factory=list)
    evidence: dict[str, Any] = dataclasses.field(default_factory=dict)
