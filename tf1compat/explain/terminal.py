"""Tables for a terminal: the old code down the left, and the new down the right."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from tf1compat._messages import say
from tf1compat.explain.listing import Listing, Row, Span
from tf1compat.explain.outline import FACTORY, Outline

_WIDTH_IN_A_FILE = 116
_OLD_SHARE, _NEW_SHARE = 5, 6
_BORDERS = 7  # columns, with the padding beside them


def show(outline: Outline) -> None:
    say(outline.title, file=sys.stdout)
    _print(_stages(outline))
    if outline.listing:
        show_lines("The decoder, line by line:", outline.listing, leaving_out=FACTORY)
    show_list("Traps in porting this pipeline:", outline.traps)


def show_lines(title: str, listing: Listing, leaving_out: str = "") -> None:
    """Each function or class of a new file that stands for old lines, beside those lines."""
    width = (_console().width - _BORDERS) * _NEW_SHARE // (_OLD_SHARE + _NEW_SHARE)
    table = Table(box=box.SQUARE, expand=True)
    table.add_column("Old", ratio=_OLD_SHARE, overflow="fold")
    table.add_column(f"New, in {listing.name}", ratio=_NEW_SHARE, overflow="fold")
    for name, rows in listing.definitions(width - 1):
        if name not in (None, leaving_out) and any(row.old for row in rows):
            _add_rows(table, rows)
            table.add_section()
    if table.rows:
        _print(Text(title, "bold"), table)


def show_list(title: str, items: Sequence[str]) -> None:
    bullets = Table.grid("", "", padding=(0, 1))
    bullets.columns[1].overflow = "fold"
    for item in items:
        bullets.add_row(" -", Text(item))
    if items:
        _print(Text(title, "bold yellow"), bullets)


def _add_rows(table: Table, rows: Sequence[Row]) -> None:
    """An old statement is quoted once. A file is named beside the first line, and again where another follows."""
    shown: set[Span] = set()
    file = next(span.file_name for row in rows for span in row.old)
    for index, row in enumerate(rows):
        old = Table.grid(padding=(0, 1))
        old.add_column(justify="right", style="dim", min_width=3)
        old.add_column(overflow="fold")
        if not index:
            old.add_row("", Text(file, "dim"))
        for span in row.old:
            if span.file_name != file:
                file = span.file_name
                old.add_row("", Text(file, "dim"))
            old.add_row(str(span.first), Text("(above)", "dim") if span in shown else Text(span.text))
        shown.update(row.old)
        table.add_row(old, Text("\n".join(row.new), "green"))


def _console() -> Console:
    width = Console(file=sys.stdout).width - 2 if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    return Console(file=sys.stdout, width=width, highlight=False)


def _print(*parts: RenderableType) -> None:
    """Indented under the message's first line, and in whatever encoding the terminal has."""
    console = _console()
    with console.capture() as drawing:
        console.print(*parts, sep="\n")
    text = "\n".join(f"  {line}".rstrip() for line in drawing.get().splitlines())
    print(text.encode(console.encoding, "backslashreplace").decode(console.encoding), flush=True)


def _stages(outline: Outline) -> Table:
    table = Table(box=box.SQUARE, show_lines=True, expand=True)
    table.add_column("")
    table.add_column("Queues", ratio=6, overflow="fold")
    table.add_column("tf.data", ratio=5, overflow="fold")
    for position, stage in enumerate(outline.boxes):
        left = Text(stage.title, "bold")
        if stage.inputs not in ((), (position - 1,)):
            left.append(f"\ntakes from {', '.join(_letter(index) for index in stage.inputs)}", "not bold")
        place = f"\n{stage.place}: {stage.source_line}" if stage.place else ""
        left = Text.assemble(left, (place, "dim"), f"\ngives {stage.gives}")
        table.add_row(_letter(position), left, Text("\n".join(stage.counterpart), "green"))
    return table


def _letter(position: int) -> str:
    return (_letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)
