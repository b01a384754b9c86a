"""What a rule says, and how rules are applied."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO, TypeVar

from tf1compat._messages import Error, Unsupported, say

Subject = TypeVar("Subject")
#: A hundred shards with one fault are one finding, said a hundred times.
_MOST_PER_RULE = 3


class OutOfTime(Unsupported):
    """There is more data than a diagnosis has time to read."""


@dataclass(frozen=True)
class Finding:
    """A fault or a note, as it is shown to the user."""

    headline: str
    details: tuple[str, ...] = ()
    #: Often intended or harmless, and so no reason to fail.
    is_note: bool = False

    def adding(self, *details: str) -> Finding:
        """A copy with more lines of detail. Empty ones are left out."""
        return Finding(self.headline, (*self.details, *filter(None, details)), self.is_note)

    def show(self, file: TextIO | None = None) -> None:
        say(f"note: {self.headline}" if self.is_note else self.headline, *self.details, file=file)


def fault(headline: str, *details: str, harmless: bool = False) -> Finding:
    """Make a finding, which is only a note if it is `harmless`. Empty details are left out."""
    return Finding(headline, (), harmless).adding(*details)


def note(headline: str, *details: str) -> Finding:
    """Make a finding that does not change the exit status."""
    return fault(headline, *details, harmless=True)


def findings(
    rules: Iterable[Callable[[Subject], Iterable[Finding]]],
    subject: Subject,
    on_cut_short: Callable[[], None] = lambda: None,
) -> Iterator[Finding]:
    """Apply each rule in turn. One that cannot see what it needs is passed over, and one that breaks is a note."""
    for rule in rules:
        try:
            yield from itertools.islice(rule(subject), _MOST_PER_RULE)
        except OutOfTime:
            on_cut_short()
        except Error:
            continue
        except Exception as error:
            yield note(f"the check `{rule.__name__}` could not be made: {type(error).__name__}: {error}")


def first_fault(rules: Iterable[Callable[[Subject], Iterable[Finding]]], subject: Subject) -> Finding | None:
    """The first finding of these rules that is not a note."""
    return next((finding for finding in findings(rules, subject) if not finding.is_note), None)


def shown(value: bytes | str, limit: int = 80) -> str:
    """Quote a piece of the user's data, with whatever is invisible in it spelled out."""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    return repr(text[:limit]) + ("..." if len(text) > limit else "")


def listed(items: Sequence[object], limit: int = 8) -> str:
    """The first `limit` items joined by commas, and how many more there are."""
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more
