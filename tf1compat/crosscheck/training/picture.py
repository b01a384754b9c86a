"""Both losses and each variable's error, plotted in a PNG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from tf1compat._atomic import replacing

_WIDTH, _LEFT, _RIGHT = 900, 330, 870
_LOSS_TOP, _LOSS_BOTTOM, _ROW = 34, 234, 15
#: The powers of ten that the errors' axis spans.
_LEAST, _MOST = -8, 1
_OLD, _NEW, _WRONG, _FAINT = "#1f5fa8", "#e07b00", "#c4161c", "#c8c8c8"


def save_plots(evidence: Mapping[str, Any], path: str) -> str:
    """Return a sentence that says what was saved, or why nothing was."""
    if "losses" not in evidence:
        return "No picture was saved, since no step was compared."
    top = _LOSS_BOTTOM + 70
    sheet = Image.new("RGB", (_WIDTH, top + _ROW * len(evidence["variables"]) + 30), "white")
    draw = ImageDraw.Draw(sheet)
    _plot_losses(draw, evidence["losses"])
    _plot_errors(draw, evidence["variables"], top)
    with replacing(path) as out:
        sheet.save(out, "PNG")
    return f"Both losses and each variable's error are plotted in {path}."


def _plot_losses(draw: ImageDraw.ImageDraw, losses: Mapping[str, Sequence[float | None]]) -> None:
    left, count = 80, len(losses["new"])
    values = [value for side in losses.values() for value in side if value is not None] or [0.0]
    low, high = min(values), max(values)
    draw.text((10, 10), "Loss at each step, from the same weights", fill="black")
    draw.rectangle((left, _LOSS_TOP, _RIGHT, _LOSS_BOTTOM), outline=_FAINT)
    for value, y in ((high, _LOSS_TOP), (low, _LOSS_BOTTOM - 10)):
        draw.text((10, y), f"{value:.5g}", fill="black")
    columns = np.linspace(left, _RIGHT, count)
    for step, x in enumerate(columns):
        draw.text((x - 4, _LOSS_BOTTOM + 6), str(step), fill="black")
    for side, label, colour, width, place in (("old", "script", _OLD, 5, 90), ("new", "port", _NEW, 2, 40)):
        draw.text((_RIGHT - place, 10), label, fill=colour)
        known = [(x, value) for x, value in zip(columns, losses[side], strict=True) if value is not None]
        points = [(x, float(np.interp(value, (low, high), (_LOSS_BOTTOM, _LOSS_TOP)))) for x, value in known]
        draw.line(points, fill=colour, width=width)


def _plot_errors(draw: ImageDraw.ImageDraw, variables: Sequence[Mapping[str, Any]], top: int) -> None:
    def x_of(share: float | None) -> float:
        power = _MOST if share is None else np.log10(max(share, 1e-30))
        return float(np.interp(power, (_LEAST, _MOST), (_LEFT, _RIGHT)))

    bottom = top + _ROW * len(variables)
    title = "Error as a share of the variable's step: a dot for each step, red where it is more than allowed (the bar)"
    draw.text((10, top - 24), title, fill="black")
    for power in range(_LEAST, _MOST + 1):
        x = x_of(10.0**power)
        draw.line((x, top - 4, x, bottom), fill="#eeeeee")
        draw.text((x - 10, bottom + 6), f"1e{power}", fill="black")
    for row, variable in enumerate(variables):
        y = top + _ROW * row + _ROW // 2
        name = variable["old"][0] + (" (noise)" if variable["is_noise"] else "")
        draw.text((10, y - 6), name[-52:].encode("ascii", "replace").decode(), fill="black")
        if limits := [each for each in variable["allowed"] if each is not None]:
            draw.line((_LEFT, y, x_of(float(np.median(limits))), y), fill=_FAINT, width=7)
        for error, allowed in zip(variable["errors"], variable["allowed"], strict=True):
            is_over = error is None or (allowed is not None and error > allowed)
            colour = _WRONG if is_over and not variable["is_noise"] else _OLD
            draw.ellipse((x_of(error) - 2, y - 2, x_of(error) + 2, y + 2), fill=colour)
