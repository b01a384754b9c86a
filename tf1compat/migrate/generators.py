"""Copies the Python code that feeds a queue into the module, where the copy can be shown to give the same values."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import io
import itertools
import random
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf1compat._messages import counted
from tf1compat.codegen import feeders
from tf1compat.codegen.module import Module
from tf1compat.codegen.python_functions import Uncopyable
from tf1compat.migrate import later_changes
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.feeding import Call, Feeding
from tf1compat.pipeline.stages import Fed


def copy_into(module: Module, description: Description) -> None:
    """Put the name of each proved generator in `module.copies`, and note what was proved or why nothing was."""
    for stage in description.stages(Fed):
        feeding, where = stage.feeding, stage.location or stage.op.name
        trial = Module(module.data_file)
        try:
            count = _prove(trial, feeders.write(trial, feeding), feeding)
            name = module.copies[feeding] = feeders.write(module, feeding)
        except Uncopyable as reason:
            module.notes.append(f"{where}: the code that feeds this queue was not copied, since {reason}.")
            continue
        module.notes.append(
            f"{where}: {name}() is the code that fed this queue, as a generator. From the same seeds it gave the "
            f"same values as the script's, {counted(count, 'time')}. It stands for one run of that code."
        )


def _prove(trial: Module, name: str, feeding: Feeding) -> int:
    """Return how many calls were compared."""
    if used_up := _changed_constant(trial):
        raise Uncopyable(f"it changes {used_up} as it goes, and had begun to")
    # One call more shows whether the code ends where it was seen to.
    most = len(feeding.calls) + 1
    mine, other = (_seeded(seed, lambda: _run_copy(trial, name, feeding, most)) for seed in (0, 1))
    draws = not _same(mine, other)
    if len(mine) < len(feeding.calls) or (feeding.is_complete and len(mine) == most):
        raise Uncopyable("alone it does not give as many values as the queue was seen to get")
    threads = feeding.threads
    if len(threads) > 1 and not (draws and len(mine) == most and all(map(threads[0].is_like, threads))):
        raise Uncopyable("several threads share the work")
    if not draws and not _same(mine[: len(feeding.calls)], feeding.calls):
        raise Uncopyable("its copy gives other values than the queue was seen to get")
    if draws and not (feeding.again and _same(mine, _seeded(0, functools.partial(feeding.again, most)))):
        raise Uncopyable("from the same seeds its copy gives other values than it does")
    return len(mine) if draws else len(feeding.calls)


def _changed_constant(trial: Module) -> str | None:
    """A list or array of the module's that its functions change, other than by shuffling it."""
    for node in ast.walk(ast.parse(trial.definitions())):
        is_shuffle = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("shuffle")
        if (name := later_changes.changed_in_place(node)) in trial.names and not is_shuffle:
            return name
    return None


def _seeded(seed: int, work: Callable[[], list[Call]]) -> list[Call]:
    random.seed(seed)
    np.random.seed(seed)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return work()


def _run_copy(trial: Module, name: str, feeding: Feeding, most: int) -> list[Call]:
    namespace = {"__name__": "migrated", "ARRAYS": copy.deepcopy(trial.arrays)}
    try:
        exec("\n".join([*trial.imports, trial.definitions()]), namespace)
        # They are converted only afterwards, since tf.data too may still hold an array when it is filled again.
        given = list(itertools.islice(eval(name, namespace)(), most))
        calls = given if len(feeding.tensors) > 1 else [(value,) for value in given]
        return [tuple(_converted(*pair) for pair in zip(call, feeding.tensors, strict=True)) for call in calls]
    except Exception as error:
        raise Uncopyable(f"its copy raises {type(error).__name__}: {error}") from None


def _converted(value: object, tensor: tf.Tensor) -> np.ndarray:
    return np.asarray(tf.make_ndarray(tf.make_tensor_proto(value, tensor.dtype.base_dtype)))


def _same(some: list[Call], others: list[Call]) -> bool:
    pairs = zip(itertools.chain(*some), itertools.chain(*others), strict=False)
    return len(some) == len(others) and all(np.array_equal(a, b, equal_nan=a.dtype.kind == "f") for a, b in pairs)
