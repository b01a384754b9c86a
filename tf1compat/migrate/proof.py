"""Proves a module against the script's queues, and says how far the proof goes."""

from __future__ import annotations

import dataclasses
import os
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

from tf1compat import crosscheck
from tf1compat._messages import Unsupported
from tf1compat.migrate import completeness, draft, later_changes, migration, python_copies
from tf1compat.migrate.draft import Draft
from tf1compat.migrate.migration import Translation

_ANYWAY = "--no-verify writes it anyway, to finish by hand and check with `tf1compat compare --against`."


@dataclass(frozen=True)
class Proof:
    #: By the name of each pipeline's function. Empty if the module was not run.
    verdicts: dict[str, crosscheck.Verdict]
    #: Ways in which the module differs from the script that the comparison could not see.
    limits: list[str]


def limits_of(translation: Translation) -> list[str]:
    """Raise Unsupported if the module lacks something that the model needs. Return what else it does not follow."""
    pipelines = [assembly.description for assembly in translation.assemblies.values()]
    shapes = [sentence for description in pipelines for sentence in completeness.check(description)]
    return shapes + later_changes.limits(pipelines, translation.module.copied_values)


def refuse_failure(script: str, failure: str) -> Unsupported:
    return Unsupported(
        f"{script} {failure} before it took from a queue, so its pipeline may be half built, and nothing was written",
        f"Get it to its first step under `tf1compat run {script}` first.",
        _ANYWAY,
    )


def verify_either(
    translation: Translation, frozen: Translation, settings: crosscheck.Settings
) -> tuple[Translation, dict[str, crosscheck.Verdict]]:
    """Prove the module that has flags as parameters, or failing that the one with their values written in."""
    try:
        return translation, verify(translation, settings)
    except Unsupported:
        if translation.source == frozen.source:
            raise
    note = "With the script's flags as parameters the module could not be proved, so it has their values written in."
    return dataclasses.replace(frozen, notes=[*frozen.notes, note]), verify(frozen, settings)


def verify(translation: Translation, settings: crosscheck.Settings) -> dict[str, crosscheck.Verdict]:
    """Run each function in a fresh process, and raise Unsupported unless it matches the script's queues."""
    verdicts = {}
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as folder:
        migration.save(staged(translation, folder), folder)
        path = os.path.join(folder, translation.module_file)
        copies = _python_functions(translation, path)
        for name, assembly in translation.assemblies.items():
            description, port = assembly.description, crosscheck.Port(path, name)
            try:
                python_copies.check(description, copies, settings.tolerance)
            except Unsupported as error:
                port.close()
                raise Unsupported(*error.args, _ANYWAY) from None
            verdict = verdicts[name] = crosscheck.compare_port(description, port, settings)
            if verdict.status:
                raise Unsupported(
                    f"{description.location or description.name}: the translation could not be proved, "
                    f"so nothing was written: {verdict.headline}",
                    *(line.replace(folder + os.sep, "") for line in verdict.details),
                    _ANYWAY,
                )
    return verdicts


def staged(translation: Translation, folder: str) -> Translation:
    """The module as it must be to run in `folder`, and to take what the script fed its queues as its generators."""
    module = Draft(translation.source)
    for name, value in translation.places.items():
        module.body[module.body.index(module.definitions[name])] = draft.statement(f"{name} = {value!r}")
    for name, assembly in translation.assemblies.items():
        for parameter, calls in assembly.generators.items():
            path = os.path.join(folder, f"{name}.{parameter}.pickle")
            with open(path, "wb") as file:
                pickle.dump(calls, file)
            generator = f"pickle.loads(Path({path!r}).read_bytes()).__iter__"
            module.body.append(draft.statement(f"{name} = functools.partial({name}, {parameter}={generator})"))
            module.imports |= {"import functools", "import pickle", "from pathlib import Path"}
    return dataclasses.replace(translation, source=module.source())


def _python_functions(translation: Translation, path: str) -> dict[str, Callable[..., object]]:
    """The module's copy of each py_func, by the name of its op."""
    sources = translation.module.python_functions
    namespace = {"__name__": "migrated", "__file__": path}
    if sources:
        exec(compile(translation.snapshot, path, "exec"), namespace)
    return {name: eval(source, namespace) for name, source in sources.items()}
