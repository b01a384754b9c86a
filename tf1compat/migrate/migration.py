"""The whole job: write the module aside, prove it against the queues, and only then put it in place."""

from __future__ import annotations

import contextlib
import io
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tf1compat import crosscheck
from tf1compat._atomic import replacing
from tf1compat._messages import Unsupported
from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.module import Module, printable
from tf1compat.engines import files
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Read


@dataclass(frozen=True)
class Translation:
    #: The contents of the module, then of its arrays if it has any, by file name.
    files: dict[str, bytes]
    #: By the name of each pipeline's function.
    assemblies: dict[str, Assembly]
    notes: list[str]


def data_file(module_file: str) -> str:
    return os.path.splitext(module_file)[0] + "_data.npz"


def translate(pipelines: Sequence[Description], module_file: str, script: str) -> Translation:
    """`module_file` is a name without a folder."""
    module, assemblies = Module(data_file(module_file)), {}
    names = ["make_dataset", *(f"make_dataset_{number}" for number in range(2, len(pipelines) + 1))]
    module.names |= dict.fromkeys(names, "")
    for name, description in zip(names, pipelines, strict=True):
        files.check_all(description.root)
        module.notes += [*description.notes, *(text for s in description.stages(Read) for text in files.remarks(s))]
        assemblies[name] = Assembly(description, module)
        assemblies[name].define(name)
    docstring = f"The input of {printable(os.path.basename(script))[:50]}, as tf.data."
    contents = {module_file: module.source(docstring).encode()}
    if module.arrays:
        np.savez_compressed(buffer := io.BytesIO(), **module.arrays)  # type: ignore[arg-type]
        contents[module.data_file] = buffer.getvalue()
    return Translation(contents, assemblies, list(dict.fromkeys(module.notes)))


def verify(translation: Translation, settings: crosscheck.Settings) -> dict[str, crosscheck.Verdict]:
    """Run each function in a fresh process, and raise Unsupported unless it matches the script's queues."""
    verdicts = {}
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as folder:
        save(translation, folder)
        path = os.path.join(folder, next(iter(translation.files)))
        for name, assembly in translation.assemblies.items():
            description = assembly.description
            verdict = verdicts[name] = crosscheck.compare_port(description, crosscheck.Port(path, name), settings)
            if verdict.status:
                raise Unsupported(
                    f"{description.location or description.name}: the translation could not be proved, "
                    f"so nothing was written: {verdict.headline}",
                    *(line.replace(folder + os.sep, "") for line in verdict.details),
                    "--no-verify writes it anyway, to finish by hand and check with `tf1compat compare --against`.",
                )
    return verdicts


def save(translation: Translation, folder: str) -> None:
    """No file takes its name until all are written."""
    with contextlib.ExitStack() as stack:
        for name, content in translation.files.items():
            stack.enter_context(replacing(os.path.join(folder, name))).write(content)
