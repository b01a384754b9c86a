"""Outlines as pictures for a page. The script's text stays text in both formats."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from tf1compat.explain.outline import Outline

_COLUMNS, _LETTER_WIDTH, _LINE_HEIGHT, _PADDING, _GAP, _MARGIN = 62, 7.3, 16, 10, 26, 40
_BOX_WIDTH = round(_COLUMNS * _LETTER_WIDTH) + 2 * _PADDING
_RIGHT = _MARGIN + _BOX_WIDTH + _MARGIN


def _wrapped(texts: Iterable[str], columns: int = _COLUMNS) -> list[str]:
    return [line for text in texts for line in textwrap.wrap(text, columns, subsequent_indent="  ")]


def mermaid(outlines: Sequence[Outline]) -> str:
    def label(texts: Iterable[str]) -> str:
        escaped = (re.sub(r"[^\w .,=/-]", lambda match: f"#{ord(match.group())};", line) for line in _wrapped(texts))
        return '["' + "<br>".join(escaped) + '"]'

    lines = ["flowchart TB"]
    for number, outline in enumerate(outlines):
        lines.append(f"  subgraph p{number} {label([outline.title])}")
        for position, box in enumerate(outline.boxes):
            node = f"p{number}s{position}"
            lines += [f"    {node}{label(box.facts)}", f"    {node} -.- {node}new{label(box.counterpart)}:::new"]
            lines += [f"    p{number}s{source} --> {node}" for source in box.inputs]
        if outline.traps:
            lines.append(f"    p{number}traps{label(['Traps', *outline.traps])}:::traps")
        lines.append("  end")
    return "\n".join([*lines, "  classDef new fill:#e6f4ea,color:#000", "  classDef traps fill:#fef7e0,color:#000", ""])


def svg(outlines: Sequence[Outline]) -> str:
    return ElementTree.tostring(svg_tree(outlines), "us-ascii").decode() + "\n"


def svg_tree(outlines: Sequence[Outline], with_traps: bool = True) -> ElementTree.Element:
    """The queues' stages down the left, each joined to its tf.data calls on the right."""
    root = ElementTree.Element(
        "svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "monospace", "font-size": "12"}
    )

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        ElementTree.SubElement(root, tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()}).text = text

    def box(lines: list[str], left: int, top: int, fill: str, width: int = _BOX_WIDTH, bold: int = 0) -> int:
        height = len(lines) * _LINE_HEIGHT + _PADDING
        add("rect", x=left, y=top, width=width, height=height, rx=5, fill=fill, stroke="#777")
        for row, line in enumerate(lines):
            add(
                "text",
                line,
                x=left + _PADDING,
                y=top + (row + 1) * _LINE_HEIGHT,
                font_weight="bold" if row < bold else "normal",
            )
        return top + height

    add("rect", width="100%", height="100%", fill="#fff")
    top = 0
    for outline in outlines:
        add("text", outline.title, x=_MARGIN, y=top + _GAP, font_weight="bold")
        add("text", "tf.data", x=_RIGHT, y=top + _GAP, font_weight="bold")
        top += _MARGIN
        bottoms: list[int] = []
        for position, stage in enumerate(outline.boxes):
            for source in stage.inputs:
                # An arrow from further up goes round by the margin.
                x, y = _MARGIN + _BOX_WIDTH // 2, top + _PADDING
                straight = f"M{x} {bottoms[source]}V{top}m-4 -7l4 7l4 -7"
                around = f"M{_MARGIN} {bottoms[source] - _PADDING}h-{12 + source % 5 * 5}V{y}H{_MARGIN}m-7 -4l7 4l-7 4"
                add("path", d=straight if source == position - 1 else around, fill="none", stroke="#333")
            add("path", d=f"M{_RIGHT - _MARGIN} {top + 13}h{_MARGIN}", stroke="#777", stroke_dasharray=3)
            bottoms.append(box(_wrapped(stage.facts), _MARGIN, top, "#e8f0fe", bold=len(_wrapped([stage.title]))))
            top = max(bottoms[-1], box(_wrapped(stage.counterpart), _RIGHT, top, "#e6f4ea")) + _GAP
        if outline.traps and with_traps:
            traps = _wrapped(["Traps", *(f"- {trap}" for trap in outline.traps)], 2 * _COLUMNS)
            top = box(traps, _MARGIN, top, "#fef7e0", 2 * _BOX_WIDTH + _MARGIN, bold=1) + _GAP
    width = _RIGHT + _BOX_WIDTH + _MARGIN
    root.attrib |= {"width": str(width), "height": str(top), "viewBox": f"0 0 {width} {top}"}
    ElementTree.indent(root)
    return root
