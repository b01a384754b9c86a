"""Explains a script's input pipelines, on stdout."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping

from tf1compat.crosscheck.traits import layout_of
from tf1compat.explain import diagrams, examples, terminal
from tf1compat.explain.outline import outline
from tf1compat.explain.page import Page
from tf1compat.pipeline.description import Description


def explain(pipelines: Mapping[int, Description], form: str, script: str) -> None:
    """`pipelines` are by number, and `form` is text, mermaid, svg or html."""
    outlines = [outline(description, number) for number, description in pipelines.items()]
    if form == "text":
        for each in outlines:
            terminal.show(each)
    elif form == "html":
        page = Page(script)
        for each, description in zip(outlines, pipelines.values(), strict=True):
            page.heading(each.title)
            if each.listing:
                page.side_by_side([each.listing])
            page.bullets("Traps", each.traps)
            page.drawing(each)
            layout = dataclasses.replace(layout_of(description), names=each.names)
            page.examples(examples.of_both_sides(description, layout))
        sys.stdout.buffer.write(page.html().encode())
    else:
        sys.stdout.buffer.write((diagrams.svg if form == "svg" else diagrams.mermaid)(outlines).encode())
