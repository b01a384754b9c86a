"""Puts a difference into words that say how to fix it."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from tf1compat.crosscheck import pictures
from tf1compat.crosscheck.batches import Batch, Cell, Layout, arrays_of, is_float, mismatches, type_name
from tf1compat.crosscheck.verdict import Difference, Settings


def check_form(old: Batch, new: Batch, old_nest: Any, new_nest: Any, layout: Layout) -> None:
    """Raise if two batches differ in structure or dtypes."""
    # A flat tuple from tf.train.batch is often regrouped, as (features, labels), once it leaves the queue.
    regrouped = not isinstance(old_nest, dict) and not isinstance(new_nest, dict)
    if len(old) != len(new) or not (regrouped or _outline(old_nest, old) == _outline(new_nest, old)):
        raise Difference(
            "the structure is not the same",
            f"old: {_outline(old_nest, old)}",
            f"new: {_outline(new_nest, new)}",
            cause="structure",
        )
    for name, mine, theirs in zip(layout.names, map(type_name, old), map(type_name, new), strict=True):
        if mine != theirs:
            swapped = sorted(map(type_name, old)) == sorted(map(type_name, new))
            advice = (
                "The components seem to be in another order." if swapped else f"Likely cause: dtype. Cast it to {mine}."
            )
            raise Difference(f"{name} is {theirs}, where the queues give {mine}", advice, cause="dtype", component=name)


def _outline(nest: Any, batch: Batch) -> str:
    if isinstance(nest, dict):
        return "{" + ", ".join(f"{key!r}: {_outline(nest[key], batch)}" for key in sorted(nest, key=str)) + "}"
    if isinstance(nest, int):
        return type_name(batch[nest])
    return "(" + ", ".join(_outline(part, batch) for part in nest) + ")"


def of_values(name: str, place: str, old: Cell, new: Cell, settings: Settings) -> Difference:
    """The first disagreement between two cells that are known to disagree."""
    pairs = zip(arrays_of([old]), arrays_of([new]), strict=True)
    a, b = next((a, b) for a, b in pairs if a.shape != b.shape or mismatches(a, b, settings.tolerance).any())
    cause, advice = _cause(a, b, settings.tolerance)
    lines = [f"Likely cause: {cause}. {advice}"] if cause else []
    evidence = {"component": name, "example": place, "cause": cause}
    if settings.picture:
        lines.append(pictures.save_side_by_side(a, b, settings.picture))
    if a.shape != b.shape:
        headline = f"{name} of {place} has shape {list(b.shape)}, where the queues give {list(a.shape)}"
        return Difference(headline, *lines, **evidence, old=list(a.shape), new=list(b.shape))
    wrong = mismatches(a, b, settings.tolerance)
    index = tuple(map(int, np.argwhere(wrong)[0]))
    values = _shown(a[index]), _shown(b[index])
    where = f"At {list(index)}: old" if index else "Old"
    extent = f" {int(wrong.sum()):,} of {wrong.size:,} values differ." if index else ""
    return Difference(
        f"{name} of {place}",
        f"{where} {values[0]}, new {values[1]}.{extent}",
        *lines,
        **evidence,
        index=list(index),
        old=values[0],
        new=values[1],
    )


def _shown(value: Any) -> str:
    text = repr(value) if isinstance(value, bytes) else str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _cause(old: np.ndarray, new: np.ndarray, tolerance: float) -> tuple[str | None, str]:
    def matches(candidate: np.ndarray) -> bool:
        return candidate.shape == old.shape and not mismatches(old, candidate, tolerance).any()

    for axes in itertools.permutations(range(new.ndim)) if new.ndim <= 4 else ():
        if matches(new.transpose(axes)):
            return "axis order", f"Transposing the new value by {list(axes)} gives the old one."
    if old.shape != new.shape:
        if old.size == new.size and matches(new.reshape(old.shape)):
            return "shape", f"The values are the same; reshape to {list(old.shape)}."
        ratio = new.size / max(old.size, 1)
        if old.ndim == new.ndim == 1 and ratio in (1 / 8, 1 / 4, 1 / 2, 2, 4, 8):
            return "dtype", f"There are {ratio:g} times the values, as when decode_raw is given the wrong type."
        return None, ""
    for axis in range(new.ndim):
        if matches(np.flip(new, axis)):
            if axis == new.ndim - 1 and new.ndim > 1 and new.shape[-1] == 3:
                return "channel order", "The channels are reversed, as between RGB and BGR."
            return "a flip", f"The new value is mirrored along axis {axis}."
    return (None, "") if old.dtype.kind in "Oc" else _numeric_cause(old, new)


def _numeric_cause(old: np.ndarray, new: np.ndarray) -> tuple[str | None, str]:
    a, b = old.astype(np.float64).ravel(), new.astype(np.float64).ravel()
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return None, ""
    relative = (np.abs(b - a) / (1 + np.abs(a))).max()
    # A sum that rounds differently shifts or scales all the values too, but by next to nothing.
    if len(np.unique(a)) > 2 and not (is_float(old) and relative < 1e-4):
        if np.allclose(np.sort(a), np.sort(b)):
            return "layout", "The values are the same but in other places, as when a reshape stands in for a transpose."
        slope, offset = np.polyfit(a, b, 1)
        largest = np.abs(b - a).max()
        if np.abs(slope * a + offset - b).max() <= 0.01 * largest:
            offset = 0 if abs(offset) < 1e-3 * largest else offset
            return "scale", f"new = {slope:.6g} * old {'-' if offset < 0 else '+'} {abs(offset):.6g}"
    if is_float(old) and relative < 1e-3:
        return "rounding", f"If that is harmless here, pass a tolerance above {relative:.1e}."
    return None, ""


def of_sizes(place: str, old: int | None, new: int | None, full: int) -> Difference:
    """Where the batches stop lining up. None stands for a side that has ended."""
    if new is None:
        headline = f"the new input ends before {place}, where the queues give {old} more"
        short = old is not None and old < full
        advice = (
            "remainder. Leave drop_remainder off." if short else "epochs or files. Check repeat() and the file list."
        )
    elif old is None:
        headline = f"the new input goes on to {place}, after the queues have ended"
        advice = "remainder. Pass drop_remainder=True." if new < full else "epochs. Check the count given to repeat()."
    else:
        headline = f"{place} has {new} examples, where the queues give {old}"
        advice = "remainder. Queues batch across the end of an epoch, so put repeat() before batch()."
        if new > full or place == "batch 0":
            advice = "batch size. Check the size given to batch()."
    return Difference(headline, f"Likely cause: {advice}", cause=advice.partition(".")[0])


def of_early_end(examples: int | None) -> Difference:
    """For a new input that ends where the queues are endless. None stands for an end that its stages show."""
    when = "" if examples is None else f" after {examples:,} examples"
    return Difference(
        f"the new input ends{when}, where the queues go on for ever",
        "Likely cause: epochs. Call repeat() with no count, and leave out take().",
        cause="epochs",
    )
