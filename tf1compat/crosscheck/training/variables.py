"""Which of a port's variables stands for which of the script's."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck.training.findings import Mismatch, listed
from tf1compat.crosscheck.training.protocol import Inventory, PortVariable
from tf1compat.graph import ops
from tf1compat.training import matching
from tf1compat.training.description import Role, Training, Variable
from tf1compat.training.layouts import Link
from tf1compat.training.lifting import forget_bias_of
from tf1compat.training.matching import Entry


def name_of(variable: PortVariable) -> str:
    if variable.key is not None:
        return variable.key
    is_nameless = variable.path == "Variable" and variable.listed is not None
    return f"variables[{variable.listed}]" if is_nameless else variable.path


def model_variables(training: Training) -> list[Variable]:
    """The variables that both sides are given at each step: the weights, and the arrays that go with them."""

    def belongs(variable: Variable) -> bool:
        is_array = variable.source.dtype.is_floating and variable.shape
        return variable.role is Role.WEIGHT or (variable.role in (Role.STATISTIC, Role.FIXED) and bool(is_array))

    used = {op.name for op in training.needed if ops.kind(op) in ops.VARIABLES}
    layers = {name.rpartition("/")[0] for name in used}
    return [each for each in training.variables if belongs(each) and each.name.rpartition("/")[0] in layers]


def candidates(
    training: Training, inventory: Inventory, initial: Mapping[str, np.ndarray], given: Mapping[str, str]
) -> list[list[Link]]:
    """The matchings worth trying, the likeliest first. In them, `Link.new` is a position in the inventory.

    Raises if none gives a partner to every variable that either side trains.
    """
    old = [_old_entry(each, initial.get(each.name)) for each in model_variables(training)]
    others = {each.name for each in training.variables} - {each.name for each in old}
    numbered = [
        (index, each)
        for index, each in enumerate(inventory.variables)
        if each.is_float and each.key not in others and (each.listed is not None or each.is_trained or each.is_in_layer)
    ]
    as_listed = sorted(numbered, key=lambda pair: math.inf if pair[1].listed is None else pair[1].listed)
    # A model lists its layers by their depth, where the script's order is that of creation.
    is_model = all(each.is_in_layer and each.key is None for _, each in numbered)
    found: dict[tuple[tuple[tuple[str, ...], int], ...], list[Link]] = {}
    problem = None
    for use_names in (True, False):
        for new in (numbered, as_listed) if is_model else (as_listed, numbered):
            result = matching.match(old, [_new_entry(index, each) for index, each in new], given, use_names)
            old_left = [each for each in old if each.name in result.old_left and each.is_trained]
            new_left = [new[index][1] for index in result.new_left if new[index][1].is_trained]
            if old_left and not any(each.is_trained for _, each in numbered):
                # The port takes no gradient that was seen, so what it returned is all there is to go by.
                new_left = [new[index][1] for index in result.new_left]
            if old_left or new_left:
                problem = problem or _unmatched(old_left, new_left)
                continue
            links = [dataclasses.replace(link, new=new[link.new][0]) for link in result.links]
            found.setdefault(tuple(sorted((link.old, link.new) for link in links)), links)
    if not found:
        assert problem
        raise problem
    position = {each.name: number for number, each in enumerate(old)}
    return [sorted(links, key=lambda link: position[link.old[0]]) for links in found.values()]


def _old_entry(variable: Variable, initial: np.ndarray | None) -> Entry:
    is_trained = variable.role is Role.WEIGHT
    starts_at_one = initial is not None and np.all(initial == 1) and len(variable.shape) == 1
    hint = ("gamma" if is_trained else "moving_variance") if starts_at_one else None
    return Entry(variable.name, variable.shape, is_trained, hint=hint, forget_bias=forget_bias_of(variable.source.op))


def _new_entry(index: int, variable: PortVariable) -> Entry:
    path = variable.path if variable.key is not None else ""
    return Entry(name_of(variable), variable.shape, variable.is_trained, path, created=index)


def _unmatched(old: list[Entry], new: list[PortVariable]) -> Exception:
    details = []
    if old:
        details.append(f"Only the script trains {listed(f'{each.name} {list(each.shape)}' for each in old)}.")
    if new:
        details.append(f"Only the port trains {listed(f'{name_of(each)} {list(each.shape)}' for each in new)}.")
    sizes = [sum(math.prod(each.shape) for each in side) for side in (old, new)]
    if sizes[0] == sizes[1]:
        return Unsupported(
            "the variables could not be matched, though both sides have as many numbers to train",
            *details,
            "Give them the old shapes, or say which is which with --match OLD=NEW.",
        )
    purposes = {Entry(each.path, each.shape).purpose for each in new}
    cause = "layer-defaults" if (old and new) or purposes == {"bias"} else None
    if any(each.path.endswith("gru_cell/bias") and len(each.shape) == 2 for each in new):
        cause = "gru"
    elif not old and "gamma" in purposes:
        cause = "batch-norm-scale"
    more = f"{counted(abs(sizes[1] - sizes[0]), 'number')} {'more' if sizes[1] > sizes[0] else 'fewer'}"
    return Mismatch(f"the port trains {more} than the script", *details, cause=cause)
