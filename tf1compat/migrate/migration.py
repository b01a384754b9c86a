"""Writes a script's pipelines as the files of one module."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tf1compat._atomic import replacing
from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.flag_marks import FlagMarks
from tf1compat.codegen.module import Module, identifier, printable
from tf1compat.engines import files
from tf1compat.migrate import generators, naming, paths
from tf1compat.migrate.draft import Draft
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Read


@dataclass(frozen=True)
class Translation:
    """A module that has not been saved yet."""

    module_file: str
    source: str
    #: The module with every value of this run written in, before flags and paths were given names.
    snapshot: str
    module: Module
    #: By the name of each pipeline's function.
    assemblies: dict[str, Assembly]
    #: What the user should know about it.
    notes: list[str]
    #: The constants that `source` works out from its own place, with the values that they will have there.
    places: dict[str, str] = field(default_factory=dict)

    #: Whether the script's flags choose between branches, of which the module has one.
    has_other_branches: bool = False

    @property
    def files(self) -> dict[str, bytes]:
        """The contents of the module, then of its arrays if it has any, by file name."""
        contents = {self.module_file: self.source.encode()}
        if self.module.arrays:
            np.savez_compressed(buffer := io.BytesIO(), **self.module.arrays)  # type: ignore[arg-type]
            contents[self.module.data_file] = buffer.getvalue()
        return contents


def data_file(module_file: str) -> str:
    return os.path.splitext(module_file)[0] + "_data.npz"


def translate(
    pipelines: Sequence[Description], module_file: str, script: str, flags: FlagMarks | None = None
) -> Translation:
    """`module_file` is a name without a folder. With `flags`, the source has their marks in it."""
    module, assemblies, uses = Module(data_file(module_file)), {}, naming.uses(pipelines)
    module.flags = flags or module.flags
    released = [naming.released_name(number) for number in range(1, len(pipelines) + 1)]
    names = [identifier(f"{use}_dataset") if use else name for use, name in zip(uses, released, strict=True)]
    module.names |= dict.fromkeys([*names, *released], "")
    for name, use, description in zip(names, uses, pipelines, strict=True):
        files.check_all(description.root)
        module.notes += [*description.notes, *(text for s in description.stages(Read) for text in files.remarks(s))]
        module.use = use if len(pipelines) > 1 else ""
        generators.copy_into(module, description)
        assemblies[name] = Assembly(description, module)
        assemblies[name].define(name)
    if aliases := [f"{alias} = {name}" for alias, name in zip(released, names, strict=True) if alias != name]:
        module.append("\n".join(aliases))
    source = module.source(f"The input of {printable(os.path.basename(script))[:50]}, as tf.data.")
    return Translation(module_file, source, source, module, assemblies, list(dict.fromkeys(module.notes)))


def with_relative_paths(translation: Translation, project: str, folder: str) -> Translation:
    """`folder` is where the module will be saved."""
    draft = Draft(translation.source)
    if constant := paths.make_relative(draft, project, folder):
        return dataclasses.replace(translation, source=draft.source(), places={constant: project})
    if os.path.join(project, "") in translation.source:
        note = f"The module is outside the project, so it has the absolute path {project} written in."
        return dataclasses.replace(translation, notes=[*translation.notes, note])
    return translation


def save(translation: Translation, folder: str) -> None:
    """No file takes its name until all are written."""
    with contextlib.ExitStack() as stack:
        for name, content in translation.files.items():
            stack.enter_context(replacing(os.path.join(folder, name))).write(content)
