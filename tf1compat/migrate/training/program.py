"""Writes all the files of the new program, in memory."""

from __future__ import annotations

import importlib.metadata
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import Unsupported, counted
from tf1compat.codegen import script_source
from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.formatting import formatted
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, printable
from tf1compat.codegen.training import assembly, settings
from tf1compat.codegen.training.assembly import Written
from tf1compat.codegen.training.scope import BY_HAND, Method
from tf1compat.graph import ops
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.migrate import migration, proof
from tf1compat.migrate.migration import Translation
from tf1compat.migrate.training import main_module
from tf1compat.migrate.training.flags import Flag
from tf1compat.migrate.training.loop import Loop, Loops
from tf1compat.migrate.training.observing import Observer
from tf1compat.migrate.training.runs import Run, Runs
from tf1compat.pipeline import survey
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Map, Producer
from tf1compat.program.launcher import Script
from tf1compat.training.description import Training


@dataclass(frozen=True)
class Program:
    #: The contents of every file but the README, by its path in the folder.
    files: dict[str, bytes]
    #: None where the script has no queues.
    inputs: Translation | None
    runs: list[Run]
    loop: Loop
    written: Written
    #: What `written` was written from.
    methods: list[Method]
    variables: list[tf.Variable]
    #: The flags that can't be changed.
    fixed: list[str]
    #: What the user must do by hand, or know, each a sentence.
    to_do: list[str]
    notes: list[str]
    #: The scalars that the script assigned before it trained, such as a learning rate, by their old names.
    preset: dict[str, float]


def write(training: Training, observer: Observer, script: Script, project: str, folder: str) -> Program:
    """`folder` is where the program will be saved."""
    runs = Runs(training, survey.survey(training.graph, training.session))
    flags = observer.flags.all()
    loops = Loops(observer, runs, flags)
    loop, used, written = _loop_and_model(loops, training)
    methods = [runs.as_built(run.method) for run in used]
    pipelines = [each for each in runs.iterators if any(each in run.batches for run in used)]
    inputs, notes = None, [*written.notes, *loop.notes, *_towers(training)]
    name = printable(os.path.basename(script.target))[:50]
    iterators = {}
    if pipelines:
        inputs = migration.translate(pipelines, "inputs.py", script.target)
        notes += [*proof.limits_of(inputs), *inputs.notes]
        inputs = migration.with_relative_paths(inputs, project, folder)
        iterators = {
            runs.iterators[each.description]: _dataset(function, each) for function, each in inputs.assemblies.items()
        }
    training_source = main_module.loop_source(loop, written, iterators)
    resumes_from = loops.folder() if loops.services.save_seconds or loops.services.save_steps else None
    if observer.resumed_from and not resumes_from:
        resumes_from = _folder_source(observer.resumed_from, flags)
        notes.append(f"Like the script, it resumes from the latest checkpoint in {observer.resumed_from}.")
    model_source = "\n".join(module.definitions() for module in written.modules.values())
    read = set(re.findall(r"\bflags\.(\w+)", "\n".join([training_source, model_source, resumes_from or ""])))
    fixed = observer.flags.fixed(_accounting(loop), read, _built_in(methods, pipelines, model_source))
    for each in inputs.assemblies.values() if inputs else ():
        fixed |= {read.flag for number in _dataset_flags(each)[1] for read in number.reads} & flags.keys()
    fixed -= _output_folders(flags, read, training_source + model_source + (inputs.source if inputs else ""))
    names = [op.name for op in observer.preset if op.graph is training.graph and op.name in training.start]
    preset = {name: training.start[name] for name in names}
    start = _start(preset)
    first_values = main_module.Start(resumes_from, bool(start), settings.plain(training.graph.seed))
    title = f"Trains as {name} did, with Keras 3 and tf.data."
    main = main_module.source(title, training_source, loop, written, flags, fixed, script.args, first_values)
    helpers = assembly.excerpt("helpers.py", assembly.names_in(main))
    files = {
        "train.py": main.encode(),
        **({"helpers.py": helpers.encode()} if helpers else {}),
        **_module_files("model.py", written.modules["model.py"], f"The model of {name}."),
        **_module_files("trainer.py", written.modules["trainer.py"], f"The training step of {name}."),
        **(inputs.files if inputs else {}),
        **({"equivalents.py": written.equivalents.encode()} if written.equivalents else {}),
        "checkpoints.py": formatted(assembly.support_file("checkpoints.py")).encode(),
        "old_names.json": json.dumps(written.old_names, indent=1).encode() + b"\n",
        **start,
    }
    files["requirements.txt"] = _requirements(
        text.decode() for path, text in files.items() if path.endswith(".py")
    ).encode()
    if start:
        places = sorted({str(place) for place in observer.preset.values() if place})
        notes.append(
            f"{', '.join(places[:3]) or 'The script'} set {counted(len(preset), 'variable')} before training. "
            f"Their values are in {main_module.START}, and are loaded unless a checkpoint is restored."
        )
    return Program(
        files,
        inputs,
        used,
        loop,
        written,
        methods,
        runs.variables,
        sorted(fixed),
        _to_do(loop, runs),
        list(dict.fromkeys(notes)),
        {name: value.item() for name, value in preset.items() if not value.ndim and value.dtype.kind in "bif"},
    )


def _loop_and_model(loops: Loops, training: Training) -> tuple[Loop, list[Run], Written]:
    """A run that does not train and can't be written is left out, and listed."""
    runs = loops.runs
    while True:
        loop = loops.write()
        used = sorted(dict.fromkeys(loop.carried.runs), key=lambda run: not run.trains)
        try:
            return (
                loop,
                used,
                assembly.write([runs.as_built(run.method) for run in used], runs.variables, training.start),
            )
        except Unsupported as error:
            guilty = [run for run in used if run.method.name == getattr(error, "method", run.method.name)]
            if not loops.give_up([run for run in guilty if not run.trains], str(error.args[0]).rstrip(".")):
                raise


def _folder_source(folder: str, flags: Mapping[str, Flag]) -> str:
    """The flag that names a folder, or else its path."""
    places = {name: flag.value for name, flag in flags.items() if isinstance(flag.value, str) and flag.value}
    named = [name for name, place in places.items() if os.path.abspath(place) == os.path.abspath(folder)]
    return f"flags.{named[0]}" if len(named) == 1 else repr(folder)


def _towers(training: Training) -> list[str]:
    """A note if one update is made of the gradients of several losses."""
    for run in training.runs:
        if len(run.objectives) > 1 and len({frozenset(each.gradients) for each in run.objectives}) == 1:
            return [
                f"{run.location}: the {len(run.objectives)} towers share their layers, and run on one device. "
                "To use several devices, keep one tower and run the step under tf.distribute.MirroredStrategy."
            ]
    return []


def _output_folders(flags: Mapping[str, Flag], read: Collection[str], source: str) -> set[str]:
    """The flags for places that only the loop uses. Clearing or making such a folder shapes nothing."""
    return {
        name
        for name in flags.keys() & read
        if flags[name].is_place
        and not re.search(rf"[\"'/]{re.escape(os.path.basename(os.path.normpath(flags[name].value)))}[\"'/]", source)
    }


def _dataset(function: str, pipeline: Assembly) -> str:
    """The call that makes a dataset, given the flags that it can follow."""
    description = pipeline.description
    if pipeline.generators:
        raise Unsupported(
            f"{description.location}: the script's own Python feeds this queue, and can't be carried into a dataset",
            "Write the input with plain `tf1compat migrate`, which takes a generator.",
            BY_HAND,
        )
    given = {name: settings.source_of(number) for name, number in _dataset_flags(pipeline)[0].items()}
    if "epochs" in given:
        # Scripts took 0 epochs to mean no end, if they took it at all.
        given["epochs"] += " or None"
    return call(f"inputs.{function}", **given)


def _dataset_flags(pipeline: Assembly) -> tuple[dict[str, settings.Traced], list[settings.Traced]]:
    """The flags' numbers that a dataset can be given, by parameter, and the sizes and counts that it has written in."""
    description, followed, written_in = pipeline.description, {}, []
    counted_by = (user for stage in description.stages(Producer) for user in ops.users(stage.op))
    makers = {
        "batch_size": [
            op.inputs[1].op for op in description.dequeues if ops.kind(op) in ops.DEQUEUES and op.inputs[1:]
        ],
        "epochs": [op for op in ops.ancestors(counted_by) if op.type in ops.COUNTERS],
    }
    for name, made_by in makers.items():
        numbers = [number for op in made_by for number in settings.numbers_in(op)]
        is_one_flag = len(numbers) == len(made_by) and len({number.source for number in numbers}) == 1
        is_alone = name == "epochs" or len(description.stages(Batch)) == 1
        if is_one_flag and is_alone and repr(settings.plain(numbers[0])) == pipeline.factory.parameters.get(name):
            followed[name] = numbers[0]
        else:
            written_in += numbers
    return followed, written_in


def _accounting(
    loop: Loop,
) -> Callable[[Location], bool]:
    """Tells the lines whose use of a flag is carried over, or has no bearing on the new program."""
    harmless = re.compile(
        r"(?i)^(print\b|\S*log(ging|ger)?\.\w+\(|assert\b)|Supervisor\(|Monitored\w*Session\(|learning\.train\(|FileWriter\("
    )

    def is_accounted(place: Location) -> bool:
        if place in loop.carried.lines:
            return True
        return bool(harmless.search(script_source.statement_at(place)))

    return is_accounted


def _built_in(methods: list[Method], pipelines: list[Description], model_source: str) -> set[str]:
    """The flags whose value reached the input's decoders, or is still spelled out somewhere in the model."""
    decoding = [op for each in pipelines for stage in each.stages(Map) for op in stage.fragment.ops]
    numbers = [number for op in decoding for number in settings.numbers_in(op)]
    bare = settings.bare_numbers(model_source) - {0, 1}
    sizes = {parent for each in pipelines for dequeue in each.dequeues for parent in ops.parents(dequeue)}
    for op in sizes.union(*(method.needed for method in methods)):
        for number in settings.numbers_in(op):
            value = settings.plain(number)
            is_factor = isinstance(value, int) and value > 3 and any(each and each % value == 0 for each in bare)
            if is_factor or float(np.float32(value)) in bare:
                numbers.append(number)
    return {read.flag for number in numbers for read in number.reads}


def _module_files(name: str, module: Module, docstring: str) -> dict[str, bytes]:
    if not module.definitions():
        return {}
    files = {name: module.source(docstring, assembly.OWN_MODULES).partition("\n")[2].encode()}
    if module.arrays:
        np.savez_compressed(buffer := io.BytesIO(), **module.arrays)  # type: ignore[arg-type]
        files[module.data_file] = buffer.getvalue()
    return files


def _start(preset: Mapping[str, np.ndarray]) -> dict[str, bytes]:
    """The files of a checkpoint that holds what the script put into its variables before the first step."""
    if not (names := list(preset)):
        return {}
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as folder, tf.Graph().as_default() as graph:
        prefix = os.path.join(folder, os.path.basename(main_module.START))
        values = [tf.compat.v1.placeholder(preset[name].dtype) for name in names]
        save = tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values)
        with PrivateSession(graph) as session:
            session.run(save, {value: preset[name] for value, name in zip(values, names, strict=True)})
        return {
            f"{os.path.dirname(main_module.START)}/{path.name}": path.read_bytes() for path in Path(folder).iterdir()
        }


def _requirements(sources: Iterable[str]) -> str:
    imported = {match[1] for source in sources for match in re.finditer(r"(?m)^(?:import|from) (\w+)", source)}
    packages = importlib.metadata.packages_distributions()
    others = imported - {*sys.stdlib_module_names, *assembly.OWN_MODULES, "tensorflow", "keras", "numpy"}
    names = sorted({packages[name][0] for name in others if name in packages})
    return "".join(f"{line}\n" for line in ["tensorflow>=2.16", "keras>=3", "numpy", *names])


def _to_do(loop: Loop, runs: Runs) -> list[str]:
    found = [f"{place}: not carried over: {reason}." for place, reason in sorted(loop.carried.left_out.items())]
    if runs.lost_summaries:
        places = sorted({place for place in runs.lost_summaries.values() if place})
        found.append(
            f"{', '.join(map(str, places[:6]))}{' and others' if len(places) > 6 else ''}: "
            f"{counted(len(runs.lost_summaries), 'summary', 'summaries')} not carried over. "
            "Only the scalars and pictures that the step itself has at hand are written."
        )
    return found
