"""An outline as a table: the queues down the left, and tf.data down the right."""

from __future__ import annotations

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tf1compat._messages import say
from tf1compat.explain.outline import Outline

_WIDTH_IN_A_FILE = 116


def show(outline: Outline) -> None:
    width = Console(file=sys.stdout).width - 2 if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    console = Console(file=sys.stdout, width=width, highlight=False)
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
    say(outline.title, file=sys.stdout)
    with console.capture() as drawing:
        console.print(table)
        for number, trap in enumerate(outline.traps):
            bullet = Table.grid("", "", padding=(0, 1))
            bullet.add_row(" -", Text(trap))
            console.print(*([Text("Traps in porting this pipeline:", "bold yellow")] if not number else []), bullet)
    text = "\n".join(f"  {line}".rstrip() for line in drawing.get().splitlines())
    print(text.encode(console.encoding, "backslashreplace").decode(console.encoding), flush=True)


def _letter(position: int) -> str:
    return (_letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)
