"""What `migrate` says once the module is written."""

from __future__ import annotations

import sys

from tf1compat._messages import counted, say
from tf1compat.migrate import later_changes, usage
from tf1compat.migrate.migration import Translation
from tf1compat.migrate.proof import Proof


def show(translation: Translation, proof: Proof, output: str, notes: list[str]) -> None:
    """`notes` are about the run of the script, and follow those of the translation."""
    beside = []
    if translation.module.arrays:
        beside.append(f"Keep {translation.module.data_file} beside it: it holds the script's long lists and arrays.")
    headline = f"wrote {output}: {counted(len(translation.assemblies), 'pipeline')}, {_state(translation, proof)}"
    say(headline, *proof.limits, *beside, *translation.notes, *_constants(translation), *notes, file=sys.stdout)
    for function, assembly in translation.assemblies.items():
        verdict = proof.verdicts.get(function)
        lines = ["not run"] if verdict is None else [verdict.headline, *verdict.details]
        if replaced := usage.replaced_lines(assembly):
            lines += ["It replaces these lines:", *(f"  {line}" for line in replaced)]
        say(f"{function}(): {lines[0]}", *lines[1:], file=sys.stdout)
    function = "train_dataset" if "train_dataset" in translation.assemblies else next(iter(translation.assemblies))
    for place, lines in usage.recipes(translation.assemblies[function], translation.module_file, function).items():
        say(f"{place}:", *lines, file=sys.stdout)


def _state(translation: Translation, proof: Proof) -> str:
    if not proof.verdicts:
        return "NOT verified"
    if proof.limits:
        return "the same as the script at its first step, but NOT in these ways:"
    if any(assembly.missing_generators for assembly in translation.assemblies.values()):
        return "verified from where Python feeds it; the generator is left for you to write"
    return "verified for the branches that this run took" if translation.has_other_branches else "verified"


def _constants(translation: Translation) -> list[str]:
    pipelines = (assembly.description for assembly in translation.assemblies.values())
    names = dict.fromkeys(op.name for description in pipelines for op in later_changes.frozen_variables(description))
    return [
        f"The variable {name} is written as a constant, with the value that it had at the first step." for name in names
    ]
