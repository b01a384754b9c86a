"""How well a stream is shuffled: against the order of the source, and from one pass to the next.

Each sequence here names examples by number. -1 stands for one that is not known.
"""

from __future__ import annotations

import math

import numpy as np

from tf1compat.crosscheck.verdict import Difference, Findings

#: Mixing is measured on this many examples from the start of the source.
SOURCE_SAMPLE = 10_000
_FEWEST_PAIRS = 30
#: A pool of n gives a median distance of about 0.7 n, and a full shuffle of n examples about 0.29 n.
_DISTANCE_PER_POOL = 0.69


def check(source: np.ndarray, old: np.ndarray, new: np.ndarray, pool: float, one_pass: int, found: Findings) -> None:
    """Raise if `new` is mixed far less than `old`.

    `pool` is the least that the script's settings guarantee. Timing often mixes more, which a port need not match.
    """
    unique = _told_apart(source)
    mine, theirs = _median_distance(unique, old), _median_distance(unique, new)
    if mine is None or theirs is None:
        _check_runs(old, new, pool, found)
        return
    found.evidence["mixing"] = {"old": mine, "new": theirs}
    summary = f"neighbours were a median of {theirs:g} apart in the source, against {mine:g} from the queues"
    due = min(mine, _DISTANCE_PER_POOL * pool)
    if _is_short(theirs, due):
        raise _unmixed("not shuffled" if theirs <= 1 else "shuffled too little", summary, pool)
    found.details.append(f"Mixing: {summary}.")

    # Reading several files in turn puts strangers side by side, and still leaves each file in order.
    old_order, new_order = (_first_visits(stream[np.isin(stream, unique)]) for stream in (old, new))
    mine, theirs = _median_distance(old_order, unique), _median_distance(new_order, unique)
    if mine is None or theirs is None:
        return
    due = min(due, mine)
    if _is_short(theirs, due * 0.75):
        summary = f"neighbours in the source came a median of {theirs:g} apart, against {mine:g} from the queues"
        raise _unmixed("shuffled too little", summary, pool)
    _check_later_passes(new[np.isin(new, unique)], new_order, due, found)
    if len(new) < 2 * one_pass:
        found.unchecked.append("the order from one pass to the next")


def _check_later_passes(stream: np.ndarray, first_pass: np.ndarray, due: float, found: Findings) -> None:
    later = np.delete(stream, np.unique(stream, return_index=True)[1])
    distance = _median_distance(first_pass, later)
    if distance is None:
        return
    if _is_short(distance, due * 0.75):
        raise _same_order(f"Neighbours in later passes had been a median of {distance:g} apart in the first.")
    if distance > 1:
        found.details.append("Later passes are mixed anew.")


def _is_short(distance: float, due: float) -> bool:
    return distance < due / 3 or (distance <= 1 and due >= 3)


def _unmixed(cause: str, summary: str, pool: float) -> Difference:
    advice = (
        "Shuffle the whole list in each epoch."
        if math.isinf(pool)
        else f"Use shuffle({pool:g}) or more, before batch()."
    )
    return Difference(
        f"the same examples, but {cause}", f"The {summary}.", f"Likely cause: {cause}. {advice}", cause=cause
    )


def _same_order(summary: str) -> Difference:
    return Difference(
        "the same examples, but not shuffled anew in each pass",
        summary,
        "Likely cause: reshuffle_each_iteration=False, cache() after shuffle(), or a list that is shuffled once.",
        cause="same order",
    )


def _told_apart(source: np.ndarray) -> np.ndarray:
    """The source, with -2 for each example that it holds more than once. Empty if that is most of them."""
    _, inverse, counts = np.unique(source, return_inverse=True, return_counts=True)
    unique = (counts[inverse] == 1) & (source >= 0)
    return np.where(unique, source, -2) if unique.sum() >= len(source) / 2 else source[:0]


def _first_visits(stream: np.ndarray) -> np.ndarray:
    return stream[np.sort(np.unique(stream, return_index=True)[1])]


def _median_distance(order: np.ndarray, stream: np.ndarray) -> float | None:
    """How far apart in `order` the neighbours of `stream` are."""
    position = np.full(max(order.max(initial=0), stream.max(initial=0)) + 1, -1)
    position[order[order >= 0]] = np.flatnonzero(order >= 0)
    known = position[stream[stream >= 0]]
    steps = np.abs(np.diff(known[known >= 0]))
    return float(np.median(steps)) if len(steps) >= _FEWEST_PAIRS else None


def _check_runs(old: np.ndarray, new: np.ndarray, pool: float, found: Findings) -> None:
    """Where examples can't be told apart, as when only a label is not random, see how often neighbours are equal."""
    if min(len(old), len(new)) > _FEWEST_PAIRS:
        mine, theirs = (float((np.diff(stream) == 0).mean()) for stream in (old, new))
        if mine < 0.6 and theirs > 0.85 and pool > 1 / (1.001 - theirs):
            summary = f"labels of neighbours were equal {theirs:.0%} of the time, against {mine:.0%} from the queues"
            raise _unmixed("not shuffled", summary, pool)
    found.unchecked.append("how well the examples are mixed, since too few can be told apart")


def check_not_shuffled(source: np.ndarray, old: np.ndarray, new: np.ndarray, threads: int) -> None:
    """Raise if `new` is shuffled where only the timing of a few threads disturbs the order of `old`."""
    unique = _told_apart(source)
    mine, theirs = _median_distance(unique, old), _median_distance(unique, new)
    if mine is not None and theirs is not None and theirs > 8 * max(mine, threads):
        raise Difference(
            "the same examples, but shuffled, where the script does not shuffle",
            f"Neighbours were a median of {theirs:g} apart in the source, against {mine:g} from the queues.",
            "Likely cause: order. Look for shuffle(), list_files() without shuffle=False, or interleave().",
            cause="order",
        )


def log_orders(source: np.ndarray, shuffled_rows: int, pool: float) -> float:
    """The log of how many orders, at least, one pass of the script can have."""
    counts = np.unique(source, return_counts=True)[1]
    arrangements = math.lgamma(len(source) + 1) - sum(math.lgamma(count + 1) for count in counts.tolist())
    return min(arrangements, max(math.lgamma(shuffled_rows + 1), (len(source) - 1) * math.log(min(pool, 2))))


def is_periodic(stream: np.ndarray, one_pass: int, doubt: float = 0) -> bool:
    """Whether every pass, as far as the stream goes, has one order. A share `doubt` of its numbers may be wrong."""
    differs = stream[one_pass:] != stream[: max(len(stream) - one_pass, 0)]
    # A wrong number differs from the pass before it and from the pass after.
    return bool(differs.sum() <= 2 * doubt * len(differs))


def fixed_order(passes: int, is_source_order: bool) -> Difference:
    """The difference, for a stream that is periodic for longer than chance allows."""
    if not is_source_order:
        return _same_order(f"Each of {passes} passes came in one order, where the script shuffles each.")
    return Difference(
        "the same examples, but not shuffled",
        f"Each of {passes} passes came in the order of the source, which the script shuffles.",
        "Likely cause: not shuffled. Producers shuffle by default; shuffle the files before repeat().",
        cause="not shuffled",
    )
