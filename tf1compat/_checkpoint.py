"""`tf1compat.load_checkpoint`."""

from __future__ import annotations

import fnmatch
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.training import matching, resuming
from tf1compat.training.checkpoints import AVERAGE, Checkpoint, are_numbered, natural_order
from tf1compat.training.layouts import Link
from tf1compat.training.matching import Entry, Matching

if TYPE_CHECKING:
    import keras

_MOST_NAMES = 8


def load_checkpoint(
    checkpoint: str | os.PathLike[str],
    model: keras.Layer,
    optimizer: keras.Optimizer | None = None,
    *,
    averages: bool = False,
    slots: bool = True,
    match: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    by_order: bool = False,
    partial: bool = False,
    step: int | None = None,
    forget_bias: float | None = None,
) -> dict[str, str]:
    """Load a TensorFlow 1 checkpoint into a built Keras 3 model and its optimizer, or raise and change neither.

    Variables are matched as `compare --training` matches them, and LSTM and GRU weights are rearranged.

    Args:
        checkpoint: A prefix such as "ckpt/model-1000", one of its files, or a folder, for its latest checkpoint.
        optimizer: Gets the slots and the step count, so that training resumes. By default, the compiled model's.
        averages: Load each variable's ExponentialMovingAverage in its place, as old evaluation scripts did.
        slots: False leaves the optimizer as it is.
        match: Keras paths by old name, such as {"fc7/weights": "hidden/kernel"}. A path plus ".T" transposes.
        ignore: Patterns, such as "logits/*", for the variables of either side to leave out.
        by_order: Pair variables that nothing else tells apart in the order of their names and of `model.weights`.
        partial: Warn, and don't raise, where a variable has no partner.
        step: The optimizer's `iterations`, in place of the checkpoint's count.
        forget_bias: The old LSTM cells'. By default it is read from the .meta file, and without one it is 1.

    Returns:
        By the path of each variable that was loaded, the old name that it came from.

    Raises:
        tf1compat.Error: The checkpoint can't be read, or something is unmatched or ambiguous.
    """
    if not (hasattr(model, "weights") and model.weights and hasattr(model.weights[0], "path")):
        raise BadInput(
            f"load_checkpoint needs a Keras 3 model that has its weights, and this {type(model).__name__} is not one",
            "The checkpoint comes first and the model second. Build the model, or call it once, beforehand.",
        )
    source, patterns = Checkpoint(os.fspath(checkpoint)), [ignore] if isinstance(ignore, str) else list(ignore)
    names = [name for name in source.variables if not _is_ignored(name, patterns)]
    weights = [weight for weight in model.weights if not _is_ignored(weight.path, patterns)]
    old = [Entry(name, source.shapes[name], forget_bias=_forget_bias(source, name, forget_bias)) for name in names]
    new = [Entry(weight.path, tuple(weight.shape), created=index) for index, weight in enumerate(weights)]
    found = matching.match(old, new, match)
    _check_complete(found, source, new, partial)
    if not by_order:
        _check_order(found, source, new, model)
    if forget_bias is None and not source.has_graph and any(link.forget_bias for link in found.links):
        warnings.warn("the checkpoint has no .meta file, so its LSTMs are taken to have forget_bias=1", stacklevel=2)
    stored = _averaged(source, found.links, weights) if averages else {name: name for name in names}
    values = [(weights[each.new], each.converted({n: source[stored[n]] for n in each.old})) for each in found.links]
    optimizer = optimizer or getattr(model, "optimizer", None)
    if optimizer and slots:
        values += _optimizer_state(source, optimizer, model, found.links, weights, step)
    _assign_all(values)
    return {weights[link.new].path: " + ".join(stored[name] for name in link.old) for link in found.links}


def _is_ignored(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, each) or fnmatch.fnmatchcase(name, f"*/{each}") for each in patterns)


def _forget_bias(source: Checkpoint, name: str, given: float | None) -> float:
    known = source.forget_bias(name) if given is None else given
    return 1.0 if known is None else known


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else "")


def _check_complete(found: Matching, source: Checkpoint, new: Sequence[Entry], partial: bool) -> None:
    sides = {
        "checkpoint": [f"{name} {list(source.shapes[name])}" for name in found.old_left],
        "model": [f"{new[index].name} {list(new[index].shape)}" for index in found.new_left],
    }
    lines = [f"Only the {side} has {_few(names)}." for side, names in sides.items() if names]
    if any(
        link.gates == 3 and new[link.new + 1].shape[:1] == (2,)
        for link in found.links
        if link.new + 1 in found.new_left
    ):
        raise BadInput("the model's GRU computes otherwise than the old GRUCell", "Give it reset_after=False.")
    if lines and not (partial and found.links):
        advice = "Pair them with match={old: new}, leave them out with ignore=[pattern], or pass partial=True."
        raise BadInput(f"{source.prefix} does not fit the model, so nothing was loaded", *lines, advice)
    if lines:
        warnings.warn(" ".join([f"{source.prefix} was loaded in part.", *lines]), stacklevel=3)


def _check_order(found: Matching, source: Checkpoint, new: Sequence[Entry], model: keras.Layer) -> None:
    """Refuse a pairing by order, unless both sides' order of creation is known."""
    partner = {link.old[0]: new[link.new].name for link in found.links}
    for names in found.by_order:
        paths = [partner[name] for name in names if name in partner]
        is_numbered = are_numbered(paths) and paths == sorted(paths, key=natural_order)
        if not ((source.has_graph or are_numbered(names)) and (is_numbered or _is_chain(model))):
            raise BadInput(
                f"{_few(names)} have the same shape, and no name says which is which, so nothing was loaded",
                f"In order, they would go to {_few(paths)}.",
                "Pass by_order=True if that is right. Otherwise name the layers as the old scopes, or use match=.",
            )


def _is_chain(model: Any) -> bool:
    """Whether each layer feeds the next, so that the model has only one order."""
    depths = getattr(model, "_operations_by_depth", None)
    is_chain = type(model).__name__ == "Sequential" or (depths and all(len(each) == 1 for each in depths.values()))
    return bool(is_chain) and all(_is_chain(layer) for layer in model.layers if hasattr(layer, "layers"))


def _averaged(source: Checkpoint, links: Sequence[Link], weights: Sequence[Any]) -> dict[str, str]:
    """By each variable's name, the name of its average. Statistics and frozen variables need not have one."""
    stored = {name: source.companions[name].get(AVERAGE, [name])[0] for link in links for name in link.old}
    missing = [name for link in links if weights[link.new].trainable for name in link.old if stored[name] == name]
    if missing:
        raise BadInput(
            f"{source.prefix} has no moving average of {_few(missing)}, so nothing was loaded",
            "Load those first without averages=True, and then the rest with ignore=[pattern].",
        )
    return stored


def _optimizer_state(
    source: Checkpoint,
    optimizer: Any,
    model: keras.Layer,
    links: Sequence[Link],
    weights: Sequence[Any],
    step: int | None,
) -> list[tuple[Any, np.ndarray]]:
    if not optimizer.built:
        optimizer.build(model.trainable_variables)
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    own = set(map(id, optimizer._trainable_variables))
    trained = [link for link in links if id(weights[link.new]) in own or id(weights[link.new].value) in own]
    step = resuming.step_count(source, optimizer, trained) if step is None else step
    if step is None and callable(optimizer._learning_rate):
        raise BadInput(f"{source.prefix} has no global step for the optimizer's schedule", "Give it with step=N.")
    state = list(resuming.slot_values(source, optimizer, trained, weights, step or 0))
    return state if step is None else [*state, (optimizer._iterations, np.asarray(step))]


def _assign_all(values: Sequence[tuple[Any, np.ndarray]]) -> None:
    """Assign every value, or, if that is interrupted, none."""
    done = []
    try:
        for variable, value in values:
            done.append((variable, variable.numpy()))
            variable.assign(value.astype(done[-1][1].dtype))
    except BaseException:
        for variable, previous in reversed(done):
            variable.assign(previous)
        raise
