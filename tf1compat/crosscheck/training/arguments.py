"""The ways in which a port may take the inputs of a step, the likeliest first."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training.protocol import Signature, Sparse
from tf1compat.graph import ops
from tf1compat.training.description import Call, Input, Run, Training

_MOST_BINDINGS = 32


@dataclass(frozen=True)
class Column:
    """One array among a port's arguments."""

    #: Each input that it stands for, with the position of its run in the step.
    places: tuple[tuple[int, Input], ...]
    #: True if it is those inputs end to end, as the batches of towers. Otherwise all of them get the first's value.
    is_joined: bool = False

    @property
    def first(self) -> Input:
        return self.places[0][1]

    def __repr__(self) -> str:
        return " + ".join(each.name for _, each in self.places) if self.is_joined else self.first.name


@dataclass(frozen=True, eq=False)
class Binding:
    """The arguments of a port: a tuple whose parts are Columns, or tuples, dicts and Sparses of them."""

    arguments: tuple[Any, ...]

    @property
    def columns(self) -> list[Column]:
        return tf.nest.flatten(self.arguments)

    def apply(self, calls: Sequence[Call], runs: Sequence[Run]) -> tuple[list[Call], tuple[Any, ...]]:
        """The calls of a step as the old side must make them, and the port's arguments. `runs` are the regular ones."""
        copies = [Call(call.run, dict(call.values)) for call in calls]
        regular = [call for call in copies if call.run in runs]

        def value_of(column: Column) -> np.ndarray:
            values = [regular[position].values[each.tensor.name] for position, each in column.places]
            if column.is_joined:
                return np.concatenate(values)
            for position, each in column.places:
                regular[position].values[each.tensor.name] = values[0]
            return values[0]

        return copies, tf.nest.map_structure(value_of, self.arguments)

    def __repr__(self) -> str:
        return repr(self.arguments).replace(",)", ")")


def bindings(training: Training, signature: Signature) -> list[Binding]:
    """Every way to call the port that its signature allows."""
    settings = settings_of(training)
    found: dict[str, Binding] = {}
    for batch in batch_forms(training):
        forms = _for_model(batch) if signature.is_model else _for_step(batch, settings, signature)
        for arguments in forms:
            places = tf.nest.map_structure(lambda column: [(p, id(i)) for p, i in column.places], arguments)
            found.setdefault(repr(places), Binding(arguments))
    # Parameters that are called as the inputs are leave no doubt about their order.
    ranked = sorted(found.values(), key=lambda each: -_named_alike(each.arguments, signature))
    if signature.is_model:
        # Its signature says nothing, and it is unlikely to take what the step ignores.
        ranked.sort(key=lambda each: sum(not column.first.is_used for column in each.columns))
    return ranked[:_MOST_BINDINGS]


def _named_alike(arguments: Sequence[Any], signature: Signature) -> int:
    pairs = zip(arguments, signature.parameters, strict=False)
    return sum(isinstance(each, Column) and each.first.name.rpartition("/")[2] == name for each, name in pairs)


def _for_step(batch: list[Any], settings: list[Column], signature: Signature) -> Iterator[tuple[Any, ...]]:
    most = len(batch) + len(settings) if signature.takes_more else len(signature.parameters)
    for count in range(max(signature.required - len(batch), 0), min(most - len(batch), len(settings)) + 1):
        for extra in itertools.islice(itertools.permutations(settings, count), _MOST_BINDINGS):
            yield (*batch, *extra)
    if len(batch) > 1 and most == 1:
        yield (tuple(batch),)


def _for_model(batch: list[Any]) -> Iterator[tuple[Any, ...]]:
    """Keras takes x, y and sample_weight, where x and y may each be several arrays."""

    def one(parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else tuple(parts)

    for cut in range(len(batch) - 1, 0, -1):
        yield one(batch[:cut]), one(batch[cut:])
    if len(batch) >= 3:
        yield one(batch[:-2]), batch[-2], batch[-1]
    if batch:
        yield (one(batch),)
    if len(batch) == 1:
        yield batch[0], batch[0]
    if len(batch) in (2, 3):
        # The labels need not come last: a script may batch (words, labels, lengths), or (label, image).
        for labels in range(len(batch) - 1):
            yield one(batch[:labels] + batch[labels + 1 :]), batch[labels]


def settings_of(training: Training) -> list[Column]:
    found: dict[tuple[str, bytes], Column] = {}
    for position, run in enumerate(training.runs):
        for each in run.inputs:
            if each.is_setting and each.is_used:
                key = each.tensor.name, _history(training, position, each)
                found.setdefault(key, Column(((position, each),)))
    return list(found.values())


def _history(training: Training, position: int, each: Input) -> bytes:
    """Equal for inputs that had the same values in the first steps."""
    first_steps = training.steps[: min(training.recorded, 3)]
    calls = ([call for call in step if call.run in training.runs][position] for step in first_steps)
    return b"".join(call.values[each.tensor.name].tobytes() for call in calls)


def batch_forms(training: Training) -> Iterator[list[Any]]:
    """The batch as lists of arguments: as the script got it, and in the forms that a port may reasonably prefer."""
    for once, in_dict_order in itertools.product((False, True), repeat=2):
        sources, feeds = _columns(training, once, in_dict_order)
        for batches in (sources, _joined(sources)):
            parts = [part for nest in batches for part in (nest if isinstance(nest, tuple) else [nest])]
            for form in (parts, _leaves(parts)):
                for fed in ([each for each in feeds if each.first.is_used], feeds):
                    yield form + fed
                    yield [part for part in form if any(c.first.is_used for c in tf.nest.flatten(part))] + fed
            if len(batches) > 1:
                yield batches + feeds


def _leaves(nest: Any) -> list[Any]:
    if isinstance(nest, Column | Sparse):
        return [nest]
    parts = [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest
    return [leaf for part in parts for leaf in _leaves(part)]


def _columns(training: Training, once: bool, in_dict_order: bool) -> tuple[list[Any], list[Column]]:
    """A nest of columns for each batch, and a column for each feed.

    A tensor that several runs take is given to the port again whenever its value is new, or else only `once`.
    """
    places: dict[tuple[str, bytes], list[tuple[int, Input]]] = {}
    keys: dict[tuple[int, str], tuple[str, bytes]] = {}
    for position, run in enumerate(training.runs):
        for each in run.inputs:
            if not each.is_setting:
                key = each.tensor.name, b"" if once else _history(training, position, each)
                keys[position, each.tensor.name] = key
                places.setdefault(key, []).append((position, each))
    # Whichever run uses it goes first.
    columns = {key: Column(tuple(sorted(found, key=lambda p: not p[1].is_used))) for key, found in places.items()}
    sources, feeds = {}, {}
    for position, run in enumerate(training.runs):
        by_name = {name: columns[key] for (at, name), key in keys.items() if at == position}
        taken = {name: column for name, column in by_name.items() if column.first.source}
        for nest in run.batches:
            if (converted := _converted(nest, taken)) is not None:
                sources[tuple(tf.nest.flatten(converted))] = converted
        for name in run.fed if in_dict_order else list(by_name):
            if name in by_name and name not in taken:
                feeds[by_name[name]] = None
    return list(sources.values()), list(feeds)


def _converted(nest: Any, columns: dict[str, Column]) -> Any:
    """The nest with a column for each tensor, less whatever is not among `columns`. None if nothing is."""
    if isinstance(nest, tf.SparseTensor):
        parts = [columns.get(tensor.name) for tensor in ops.tensors_of([nest])]
        return Sparse(*parts) if all(parts) else None
    if isinstance(nest, dict):
        return {key: part for key in nest if (part := _converted(nest[key], columns)) is not None} or None
    if isinstance(nest, tuple | list):
        return tuple(part for each in nest if (part := _converted(each, columns)) is not None) or None
    return columns.get(nest.name) if isinstance(nest, tf.Tensor) else None


def _joined(sources: list[Any]) -> list[Any]:
    """The batches of towers as one. Other batches stay as they are."""
    flat = [tf.nest.flatten(nest) for nest in sources]
    forms = {tuple((c.first.tensor.dtype, str(c.first.tensor.shape), len(c.places)) for c in each) for each in flat}
    if len(sources) < 2 or len(forms) > 1 or any(isinstance(leaf, Sparse) for leaf in _leaves(sources)):
        return sources
    if any(len(column.places) > 1 or not column.first.tensor.shape.rank for column in flat[0]):
        return sources
    columns = [Column(tuple(column.places[0] for column in same), is_joined=True) for same in zip(*flat, strict=True)]
    return [tf.nest.pack_sequence_as(sources[0], columns)]
