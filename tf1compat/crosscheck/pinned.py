"""Compares a port with the queues exactly, with the draws of both pinned.

This works on any data, but only for a port that makes the same draws as the script. Another port can be right too,
so a mismatch of values here is never a difference.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import pins, traits
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import DrawLog, Pin, PortSide
from tf1compat.crosscheck.reference import Reference, parts_of
from tf1compat.crosscheck.sides import QueuesFailed, reading
from tf1compat.crosscheck.verdict import SAME_DISTRIBUTION, Difference, Findings
from tf1compat.engines.datasets import count_elements
from tf1compat.graph import ops
from tf1compat.pipeline import pinning
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Fed, Map, Unbatch
from tf1compat.pipeline.variants import variant

_FEWEST_PINS, _MOST_PINS = 3, 8
#: Further pins are tried until about this many bytes or examples of the queues have been read.
_BYTES, _EXAMPLES = 1 << 30, 20_000
_LOGGED_EXAMPLES = 200
#: The causes that are found only once every example has matched.
_OF_RECORDS = {"missing examples", "repeats", "order", "same order", "not shuffled", "shuffled too little"}


def compare(old: Reference, port: PortSide, compare_plainly: Callable[[Reference], Findings]) -> Findings:
    """`compare_plainly` holds the port against a pinned copy of the queues. Raises Unsupported if they don't match."""
    kinds = {kind for op in old.root.random_ops if (kind := pins.kind_of_draw(op))}
    kinds |= {"PyFunc"} if old.root.calls_python else set()
    affordable = min(_BYTES // max(traits.example_bytes(old.description), 1), _EXAMPLES) // old.one_pass
    count = min(max(affordable, _FEWEST_PINS), _MOST_PINS)
    drawing_functions: set[object] = set()
    wrong_records = None
    try:
        for number in range(count):
            port.pin = Pin(number, frozenset(kinds))
            pinned = Reference(pins.pinned_alike(old.description, number, drawing_functions), old.settings)
            pinned.one_pass = old.one_pass
            if number:
                _check_some(pinned, port, compare_plainly)
                continue
            try:
                found = compare_plainly(pinned)
            except Difference as difference:
                if pinned.layout.random or difference.evidence.get("cause") not in _OF_RECORDS:
                    raise
                wrong_records = difference
            # A draw that picks or orders the port's records would be one more than the script makes.
            _check_draws(_rates(old, drawing_functions), *_logs(old, port))
            if wrong_records:
                break
    except (Difference, QueuesFailed) as mismatch:
        raise Unsupported(f"With the draws of both sides pinned, they part: {mismatch.args[0]}.") from None
    finally:
        port.pin = None
    if wrong_records:
        raise wrong_records
    found.details.insert(0, f"That is with the draws of both sides pinned. Under {count} such pins the values agree.")
    found.details.append("The port makes as many unrelated draws as the script, and new ones for each example.")
    found.unchecked.append("draws between those pins, such as a branch that is taken less than one time in ten")
    found.evidence["pins"] = count
    found.verdict = found.verdict if old.layout.exact else SAME_DISTRIBUTION
    return found


def _check_some(pinned: Reference, port: PortSide, compare_plainly: Callable[[Reference], Findings]) -> None:
    """Which records come has been seen under the first pin. Under the others, it is enough that none is a stranger."""
    is_unpaired = traits.pairs_by_chance(pinned.root)
    parts = parts_of(pinned.description) if is_unpaired else None
    if (
        pinned.layout.random
        or pinned.description.stages(Fed)
        or pinned.one_pass > pinned.settings.limit
        or (pinned.root.ordered and not traits.shuffles(pinned.stages))
    ):
        compare_plainly(pinned)
        return
    for old in [Reference(pinned.description, pinned.settings, part) for part in parts] if parts else [pinned]:
        roll, new = old.roll(one_pass=True, keep_floats=True), old.seen_in(port)
        with contextlib.closing(roll.census), reading(new, old.layout, "reading tf.data", _LOGGED_EXAMPLES) as batches:
            Tally(roll.census, None, roll.slack).add_all(batches, new)


def _logs(old: Reference, port: PortSide) -> tuple[list[DrawLog], int]:
    """What the port draws for two passes or more, and how many examples that was."""
    most = min(max(2 * old.one_pass, _LOGGED_EXAMPLES), old.settings.limit)
    with reading(port, old.layout, "logging the port's draws", most, most) as batches:
        examples = sum(map(old.layout.size, batches))
    return port.draw_logs(), examples


def _rates(old: Reference, drawing_functions: set[object]) -> list[float]:
    """For each unrelated draw of the script, how many times it is made for one example."""
    rates: dict[object, float] = {}
    decoders = {stage.fragment.signature: stage for stage in old.description.stages(Map)}
    for stage in decoders.values():
        rate = 1 / traits.batch_size(stage) if traits.last_batching(stage) else 1.0
        if any(isinstance(later, Unbatch) and stage in later.walk() for later in old.stages):
            rate = _elements_per_pass(old.description, stage) / old.one_pass
        for branch in stage.branches[: 1 if stage.uniform else None]:
            looping, guarded = pinning.inside_loops(branch), ops.guarded(ops.in_order(ops.ancestors(branch.ops)))
            for op in branch.random_ops:
                # A loop over a batch draws for each example.
                rates[(ops.is_random(op) and ops.seeds_of(op)) or op] = 1.0 if op in looping and rate < 1 else rate
            rates |= {
                op: 0 if op in guarded or not stage.uniform else rate for op in branch.ops if op in drawing_functions
            }
    share = max((len(stage.sources) for stage in old.stages), default=1) if traits.merges_sources(old.root) else 1
    return sorted(rate / share for rate in rates.values())


def _elements_per_pass(description: Description, stage: Map) -> int:
    once = variant(description, epochs=1, keep_remainder=True)
    return count_elements(once.stages(Map)[description.stages(Map).index(stage)], once.state, 2**30)


def _check_draws(rates: list[float], logs: Iterable[DrawLog], examples: int) -> None:
    """Pins hide which draws are shared and which are repeated. The log of the real ones shows it."""
    streams: list[DrawLog] = []
    for log in logs:
        if len(np.unique(log.draws)) < 0.99 * len(log.draws):
            raise Unsupported("With its draws pinned the port matches, but one of its random ops repeats its draws.")
        if not any(np.isin(log.draws, other.draws).mean() > 0.25 for other in streams):
            streams.append(log)
    if len(streams) != len(rates):
        raise Unsupported(
            f"With its draws pinned the port matches, but it makes {counted(len(streams), 'unrelated draw')}, "
            f"where the script makes {len(rates)}."
        )
    made = sorted(len(log.draws) / examples if log.is_complete else np.inf for log in streams)
    if any(theirs < 0.8 * mine for mine, theirs in zip(rates, made, strict=True)):
        raise Unsupported(
            "With its draws pinned the port matches, but it draws less often than the script, "
            "as after cache(), or once for a batch."
        )
