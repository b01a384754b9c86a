"""What to do with a written module: which lines it replaces, and three ways to call it."""

from __future__ import annotations

import ast
import functools
import itertools
import keyword
import os
from collections import defaultdict

from tf1compat._locations import Location
from tf1compat.codegen import literals, script_source
from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.module import identifier
from tf1compat.graph import ops
from tf1compat.migrate import roles
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Fed, Map, Producer, Read


def replaced_lines(assembly: Assembly) -> list[str]:
    """For each of the user's files, the lines that built the pipeline, such as `train.py: 12-15, 20`."""
    lines: dict[str, set[int]] = defaultdict(set)
    for op in _members(assembly.description):
        if where := ops.location(assembly.context.twin(op)):
            lines[where.file].update(_statements(where.file).get(where.line, [where.line]))
    return [f"{str(Location(file, 0)).removesuffix(':0')}: {_ranges(numbers)}" for file, numbers in lines.items()]


@functools.cache
def _statements(file: str) -> dict[int, range]:
    """All the lines of the simple statement that each line belongs to."""
    tree = script_source.tree_of(file)
    simple = (node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    spans = map(script_source.lines_of, simple)
    return {line: span for span in spans for line in span}


def _members(description: Description) -> list[ops.Op]:
    members = [*description.queues, *description.dequeues]
    members += [stage.op.inputs[0].op for stage in description.stages(Read)]
    members += [stage.op for stage in description.stages(Fed)]
    members += [stage.enqueue for stage in description.stages(Producer)]
    members += [op for stage in description.stages(Map) for branch in stage.branches for op in branch.ops]
    return ops.in_order(members)


def _ranges(numbers: set[int]) -> str:
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def recipes(assembly: Assembly, module_file: str, function: str) -> dict[str, list[str]]:
    """The lines to paste, by where they go."""
    stem, description, flow = os.path.splitext(module_file)[0], assembly.description, assembly.flow
    if stem.isidentifier() and not keyword.iskeyword(stem):
        start = f"from {stem} import {function}"
    else:
        start = f"{function} = __import__({stem!r}).{function}"
    last = description.structure[-1] if isinstance(description.structure, tuple) else description.structure
    keys = sorted(last, key=last.__getitem__) if isinstance(last, dict) else []
    names = [identifier(name, {"model", "batch"} if keys else {"model"}) for name in flow.names]
    names = names[: len(names) - len(keys)]
    targets = ", ".join([*names, "batch"] if keys else names)
    parts = names + [f"batch[{key!r}]" for key in keys]
    made = literals.call(function, **{parameter: f"your_{parameter}" for parameter in assembly.missing_generators})
    one_shot = [f"{targets} = tf.compat.v1.data.make_one_shot_iterator({made}).get_next()"]
    # The script initialises its tables already, and the iterator can start with them.
    with_tables = [
        f"iterator = tf.compat.v1.data.make_initializable_iterator({made})",
        "tf.compat.v1.add_to_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS, iterator.initializer)",
        f"{targets} = iterator.get_next()",
    ]
    return {
        "in the old Session code, in place of those lines (the Coordinator and the runners can then go)": [
            start,
            *(with_tables if assembly.context.tables else one_shot),
        ],
        "in an eager loop": [start, f"for {targets} in {made}:", "    ..."],
        "with Keras": [start, *_fit(assembly, made, targets, parts)],
    }


def _fit(assembly: Assembly, dataset: str, targets: str, parts: list[str]) -> list[str]:
    """The call of `model.fit`. `parts` is the source for each output, given that a batch is unpacked as `targets`."""
    description = assembly.description
    found = roles.roles(description, assembly.flow.names)
    if not found:
        return [f"# Map ({targets}) to (inputs, labels) for fit. The script does not show which is which."]
    groups = [literals.sequence([parts[index] for index in group]) for group in found if group]
    if groups != parts or len(groups) != len(targets.split(", ")):
        dataset += f".map(lambda {targets}: {literals.sequence(groups)})"
    return [f"model.fit({dataset}{', steps_per_epoch=100' if description.root.endless else ''})"]
