"""Compares two streams batch by batch."""

from __future__ import annotations

import contextlib
import itertools

from tf1compat.crosscheck import differences
from tf1compat.crosscheck.batches import Batch, Layout, Side, Unsplittable, agree, shape_of, whole
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Findings, Settings


def compare(
    old: Side, new: Side, layout: Layout, full: int, most: int, expected: int, settings: Settings, found: Findings
) -> set[int]:
    """Read up to `most` examples. Return the random components that were not equal after all."""
    unequal: set[int] = set()
    with reading(old, layout, "comparing", most, expected) as mine, contextlib.closing(new.open()) as theirs:
        for number, a in enumerate(itertools.chain(mine, [None])):
            if a is None and found.examples >= most:
                break
            b = next(theirs, None)
            if a is None and b is None:
                found.evidence["ended"] = True
                break
            if a is not None and b is not None and number == 0:
                differences.check_form(a, b, old.structure, new.structure, layout)
            sizes = [None if batch is None else layout.size(batch) for batch in (a, b)]
            if a is None or b is None or sizes[0] != sizes[1]:
                raise differences.of_sizes(f"batch {number}", sizes[0], sizes[1], full)
            for index, (mine_column, their_column) in enumerate(zip(a, b, strict=True)):
                same_shape = shape_of(mine_column) == shape_of(their_column)
                if not (same_shape and agree(whole(mine_column), whole(their_column), settings.tolerance)):
                    if index not in layout.random:
                        raise _first_difference(a, b, index, layout, settings, found)
                    unequal.add(index)
            found.examples += layout.size(a)
            found.batches += 1
    return unequal


def _first_difference(
    old: Batch, new: Batch, index: int, layout: Layout, settings: Settings, found: Findings
) -> Difference:
    name, batch = layout.names[index], f"batch {found.batches}"
    with contextlib.suppress(Unsplittable):
        for row, (a, b) in enumerate(zip(layout.examples(old), layout.examples(new), strict=True)):
            if not agree(a[index], b[index], settings.tolerance):
                place = f"example {found.examples + row}" + (f" ({batch}, row {row})" if layout.batched else "")
                return differences.of_values(name, place, a[index], b[index], settings)
    shapes = [list(shape_of(side[index])) for side in (old, new)]
    if shapes[0] != shapes[1]:
        return Difference(f"{name} of {batch} has shape {shapes[1]}, where the queues give {shapes[0]}", cause="shape")
    return differences.of_values(name, batch, whole(old[index]), whole(new[index]), settings)
