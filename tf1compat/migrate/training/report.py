"""Tells the user what was written, what was proved and what is left: on the console, and in the program's README."""

from __future__ import annotations

import os
import shlex
import sys

from tf1compat._messages import say
from tf1compat.migrate.training.program import Program
from tf1compat.migrate.training.proof import Proof
from tf1compat.program.launcher import Script

_FILES = {
    "train.py": "The flags and the loop",
    "trainer.py": "The losses and optimizers, and one method for each `sess.run`",
    "model.py": "The layers",
    "inputs.py": "The queues, as tf.data",
    "equivalents.py": "The classes whose Keras namesakes compute something else",
    "helpers.py": "Small functions for flags, summaries and exporting",
    "checkpoints.py": "Saving and restoring under the old names, which `old_names.json` maps to attributes",
}


def _proved(proof: Proof) -> list[tuple[str, list[str]]]:
    """Each part's verdict, with its evidence."""
    found = [(f"inputs.{name}(): {verdict.headline}", list(verdict.details)) for name, verdict in proof.inputs.items()]
    # The judge sees only the step. Evaluation is the trial's to report on.
    details = [line for line in proof.step.details if "which a step function does not have" not in line]
    return [*found, (f"The step: {proof.step.headline}", details), (proof.trial[0], proof.trial[1:])]


def _fixed(program: Program) -> list[str]:
    if not program.fixed:
        return []
    names = ", ".join(f"--{name}" for name in program.fixed)
    return [
        f"These flags are built in, and train.py refuses other values: {names}. To change one, migrate again with it."
    ]


def show(program: Program, proof: Proof | None, output: str) -> None:
    state = "verified" if proof else "NOT verified"
    verdicts = []
    for headline, details in _proved(proof) if proof else ():
        verdicts += [headline, *(f"  {line}" for line in details if line.startswith(("Not checked", "From the")))]
    lines = [*verdicts, *program.notes, *_fixed(program)]
    say(f"wrote {output}: the whole program, {state}", *lines, file=sys.stdout)
    if program.to_do:
        say("left to do by hand:", *program.to_do, file=sys.stdout)
    say(f"train with: python {shlex.quote(os.path.join(output, 'train.py'))}", file=sys.stdout)


def page(program: Program, proof: Proof | None, script: Script) -> str:
    def bullets(items: list[str]) -> list[str]:
        return [f"- {_as_text(item)}" for item in items]

    verified = ["Nothing: it was written with `--no-verify`."]
    if proof:
        verified = [
            line
            for head, details in _proved(proof)
            for line in (*bullets([head]), *(f"  {b}" for b in bullets(details)))
        ]
    commands = [
        "pip install -r requirements.txt",
        "python train.py",
        "python train.py --restore CHECKPOINT --steps 100 --save-v1 PREFIX",
    ]
    commands += (
        ["python train.py --restore CHECKPOINT --steps 0 --export model.keras"] if program.written.can_export else []
    )
    sections = [
        [f"# {_as_text(os.path.basename(script.target))}, in Keras 3 and tf.data"],
        ["Start it from the folder that the old script was started from, since paths to data are relative to that."],
        ["```", *commands, "```"],
        ["Checkpoints keep TensorFlow 1's format and names, so old and new code can read each other's."],
        [
            "| File | Holds |",
            "|---|---|",
            *(f"| `{name}` | {text} |" for name, text in _FILES.items() if name in program.files),
        ],
        ["## Verified"],
        verified,
        *([["## Left to do by hand"], bullets(program.to_do)] if program.to_do else []),
        *([["## Good to know"], bullets(notes)] if (notes := [*program.notes, *_fixed(program)]) else []),
    ]
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _as_text(text: str) -> str:
    """Names from the script must not turn into markup."""
    return " ".join(text.split()).replace("<", "&lt;").replace("](", "]\\(")
