"""Explains a script's model, training step and loop, on stdout."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tf1compat._messages import counted, say
from tf1compat.explain import terminal, training_traps
from tf1compat.explain.listing import Listing, printable
from tf1compat.explain.page import Page
from tf1compat.training.description import Role, Training

_PARTS = {"model.py": "The model", "trainer.py": "The loss, the optimizer and the step", "train.py": "The loop"}
_TRAPS = "Traps in porting this step by hand"
_LEFT_OUT = "Left out of the new code"
_UNCHECKED = "The new code has not been run. `tf1compat migrate --training` writes it, and verifies it."


@dataclass(frozen=True)
class NewProgram:
    """What `migrate --training` would write, or why it would not."""

    #: By file name.
    listings: Mapping[str, Listing] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    refusal: Sequence[str] = ()


def explain(training: Training, new: NewProgram, form: str, script: str) -> None:
    """`form` is text or html."""
    title = printable(f"training step ({training.location})")
    remarks = [printable(each) for each in (_summary(training), *training.notes)]
    remarks.append("It has no new form to show, since `migrate --training` declines it." if new.refusal else _UNCHECKED)
    traps = training_traps.as_sentences(training_traps.found_in(training))
    lists = {_TRAPS: traps or ["None of the known ones."], _LEFT_OUT: new.left_out}
    parts = {heading: new.listings[name] for name, heading in _PARTS.items() if name in new.listings}
    if form == "text":
        say(title, *remarks, file=sys.stdout)
        for heading, listing in parts.items():
            terminal.show_lines(f"{heading}:", listing)
        for heading, items in lists.items():
            terminal.show_list(f"{heading}:", list(map(printable, items)))
        return
    page = Page(script)
    page.heading(title)
    for remark in (*remarks, *new.refusal):
        page.remark(remark)
    for heading, items in lists.items():
        page.bullets(heading, list(map(printable, items)))
    for heading, listing in parts.items():
        page.heading(heading)
        page.side_by_side([listing])
    sys.stdout.buffer.write(page.html().encode())


def _summary(training: Training) -> str:
    kinds = " and ".join(dict.fromkeys(each.kind for each in training.optimizers)) or "plain assignments"
    others = [
        counted(len(found), role.value)
        for role in (Role.SLOT, Role.STATISTIC, Role.AVERAGE, Role.COUNTER)
        if (found := training.with_role(role))
    ]
    trained = f"It trains {counted(len(training.with_role(Role.WEIGHT)), 'variable')} with {kinds}"
    return f"{trained}, and also updates {', '.join(others)}." if others else f"{trained}."
