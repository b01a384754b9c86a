"""Compares pipelines that batch two sets side by side, each shuffled on its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import Side
from tf1compat.crosscheck.judge import Judge
from tf1compat.crosscheck.reference import Part, Reference, parts_of
from tf1compat.crosscheck.sides import Components, reading
from tf1compat.crosscheck.verdict import SAME_DISTRIBUTION, SAME_EXAMPLES, Difference, Findings

_ADVICE = "If they belong together, that is a fault in the script: give the producers one seed."
_MOST_PAIRS = 20_000


def compare(old: Reference, new: Side, decide: Callable[[Judge], None]) -> Findings:
    """Each set must come as it does from the queues, which `decide` sees to, and the pairs must keep changing."""
    parts = parts_of(old.description)
    if not parts:
        raise Unsupported(
            "the script computes with sources that it pairs by chance, so no run is like another", _ADVICE
        )
    judges = [Judge(Reference(old.description, old.settings, part), new) for part in parts]
    found = Findings(SAME_EXAMPLES if old.layout.exact else SAME_DISTRIBUTION)
    found.details.append(f"The script shuffles {len(parts)} sources apart, so each was compared alone. {_ADVICE}")
    with contextlib.ExitStack() as stack:
        for part, judge in zip(parts, judges, strict=True):
            decide(stack.enter_context(contextlib.closing(judge)))
            found.examples, found.batches = judge.found.examples, judge.found.batches
            found.details += [f"{old.layout.listing(part.components)}: {line}" for line in judge.found.details]
            found.unchecked += judge.found.unchecked
        _check_pairs(old, new, parts, judges)
    found.details.append("Their pairs change as much as the queues' do.")
    return found


def _check_pairs(old: Reference, new: Side, parts: Sequence[Part], judges: Sequence[Judge]) -> None:
    count = min(max(4 * max(judge.old.one_pass for judge in judges), 500), _MOST_PAIRS)

    def pairs(side: Side) -> list[tuple[int, ...]]:
        tallies = [Tally(judge.tally.census, judge.tally.tracer) for judge in judges if judge.tally]
        with reading(side, old.layout, "reading pairs", count, count) as batches:
            for batch in batches:
                for part, tally in zip(parts, tallies, strict=True):
                    tally.add(tuple(batch[index] for index in part.components), Components(side, part.components))
        return list(zip(*(tally.sequence.tolist() for tally in tallies), strict=True))

    mine, theirs, by_position = pairs(old.queues()), pairs(new), set(pairs(old.queues(in_order=True, epochs=1)))
    varied = len(set(mine)), len(set(theirs))
    in_place = [sum(pair in by_position for pair in side) for side in (mine, theirs)]
    if min(varied) < 0.7 * max(varied) - 10:
        summary = f"{len(theirs):,} examples hold {varied[1]:,} distinct pairs, where the queues give {varied[0]:,}"
    elif in_place[1] > 2 * in_place[0] + 0.25 * len(theirs) + 10:
        summary = f"{in_place[1]:,} of {len(theirs):,} pairs are those of the sources' own order"
    else:
        return
    raise Difference(summary, "Likely cause: pairing. Shuffle each source on its own, before zip().", cause="pairing")
