"""How well a stream is shuffled, measured as the distance in the source between examples that come out together."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tf1compat.crosscheck.verdict import Difference, Findings

#: Mixing is measured on this many examples from the start of the source.
SOURCE_SAMPLE = 10_000
_FEWEST_PAIRS = 30
#: A pool of n gives a median distance of about 0.7 n, and a full shuffle of n examples about 0.29 n.
_DISTANCE_PER_POOL = 0.69


def check(source: Sequence[int], old: Sequence[int], new: Sequence[int], pool: float, found: Findings) -> None:
    """Each sequence names examples by their number in the census; -1 stands for one that is not in it.

    `pool` is the least that the script's settings guarantee. Timing often mixes more, which a port need not match.
    """
    distances = [_median_distance(source, stream) for stream in (old, new)]
    if distances[0] is None or distances[1] is None:
        _check_runs(old, new, pool, found)
        return
    found.evidence["mixing"] = {"old": distances[0], "new": distances[1]}
    summary = (
        f"neighbours were a median of {distances[1]:g} apart in the source, against {distances[0]:g} from the queues"
    )
    due = min(distances[0], _DISTANCE_PER_POOL * pool)
    if distances[1] < due / 3 or (distances[1] <= 1 and due >= 3):
        raise _unmixed("not shuffled" if distances[1] <= 1 else "shuffled too little", summary, pool)
    found.details.append(f"Mixing: {summary}.")


def _unmixed(cause: str, summary: str, pool: float) -> Difference:
    advice = (
        "Shuffle the whole list in each epoch."
        if math.isinf(pool)
        else f"Use shuffle({pool:g}) or more, before batch()."
    )
    return Difference(
        f"the same examples, but {cause}", f"The {summary}.", f"Likely cause: {cause}. {advice}", cause=cause
    )


def _median_distance(source: Sequence[int], stream: Sequence[int]) -> float | None:
    numbers, places, counts = np.unique(np.asarray(source, np.int64), return_index=True, return_counts=True)
    unique = (counts == 1) & (numbers >= 0)
    if unique.sum() < len(source) / 2:
        return None
    position = np.full(max(max(stream, default=0), numbers.max(initial=0)) + 1, -1)
    position[numbers[unique]] = places[unique]
    known = position[np.asarray(stream, np.int64)]
    steps = np.abs(np.diff(known[known >= 0]))
    return float(np.median(steps)) if len(steps) >= _FEWEST_PAIRS else None


def _check_runs(old: Sequence[int], new: Sequence[int], pool: float, found: Findings) -> None:
    """Where examples can't be told apart, as when only a label is not random, see how often neighbours are equal."""
    if min(len(old), len(new)) > _FEWEST_PAIRS:
        mine, theirs = (float((np.diff(np.asarray(stream)) == 0).mean()) for stream in (old, new))
        if mine < 0.6 and theirs > 0.85 and pool > 1 / (1.001 - theirs):
            summary = f"labels of neighbours were equal {theirs:.0%} of the time, against {mine:.0%} from the queues"
            raise _unmixed("not shuffled", summary, pool)
    found.details.append("Mixing was not measured: too few examples can be told apart.")


def check_not_source_order(
    source: Sequence[int], one_pass: int, new: Sequence[int], orders: float, found: Findings
) -> None:
    """Catch a stream that keeps the source's order. `orders` is the log of how many orders the script can give."""
    starts = range(0, len(new) - len(source) + 1, max(one_pass, 1))
    if not starts or len(set(source)) < 2 or any(list(new[s : s + len(source)]) != list(source) for s in starts):
        return
    if len(source) >= one_pass and orders * len(starts) > math.log(1e4):
        raise Difference(
            "the same examples, but not shuffled",
            f"Each of {len(starts)} passes came in the order of the source, which the script shuffles.",
            "Likely cause: not shuffled. Producers shuffle by default; shuffle the files before repeat().",
            cause="not shuffled",
        )
    found.details.append("The new input came in the source's own order. That may be chance; check that it shuffles.")
