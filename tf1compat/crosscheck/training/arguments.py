"""The ways in which a port may take the inputs of a step, the likeliest first."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training.fed_noise import FedNoise, fed_noises
from tf1compat.crosscheck.training.protocol import ModelInput, Pinning, Signature, Sparse
from tf1compat.graph import ops
from tf1compat.training.description import Call, Input, Run, Training

_MOST_BINDINGS = 32
_MOST_TO_REORDER = 6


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
    #: What the script feeds, and the port draws for itself.
    drawn: tuple[FedNoise, ...] = ()
    #: Whether a model's own `train_step` gets three parts, as from `train_on_batch`. `fit` leaves out the Nones.
    is_padded: bool = False

    @property
    def columns(self) -> list[Column]:
        return tf.nest.flatten(self.arguments)

    def apply(
        self, calls: Sequence[Call], runs: Sequence[Run], pinning: Pinning = Pinning.SHARED, seed: int = 0
    ) -> tuple[list[Call], tuple[Any, ...]]:
        """The calls of a step as the old side must make them, and the port's arguments. `runs` are the regular ones."""
        copies = [Call(call.run, dict(call.values)) for call in calls]
        regular, random = [call for call in copies if call.run in runs], np.random.default_rng(seed)
        for noise, users in self._draws(regular):
            name = noise.input.tensor.name
            value = noise.distribution.like(users[0].values[name], pinning, random, seed)
            for call in users:
                call.values[name] = value

        def value_of(column: Column) -> np.ndarray:
            values = [regular[position].values[each.tensor.name] for position, each in column.places]
            if column.is_joined:
                return np.concatenate(values)
            for position, each in column.places:
                regular[position].values[each.tensor.name] = values[0]
            return values[0]

        padding = (None,) * (3 - len(self.arguments)) if self.is_padded else ()
        return copies, tf.nest.map_structure(value_of, self.arguments) + padding

    def reused(self, training: Training) -> list[str]:
        """The inputs that are new in each of the script's runs, where the port gets one value for all."""
        return [
            column.first.name
            for column in self.columns
            if not column.is_joined
            and not column.first.is_setting
            and len({_history(training, *place) for place in column.places if place[1].is_used}) > 1
        ]

    def count_drawn(self, calls: Sequence[Call]) -> int:
        """How many of the numbers that the script fed in these calls the port must draw."""
        return sum(users[0].values[noise.input.tensor.name].size for noise, users in self._draws(calls))

    def _draws(self, calls: Sequence[Call]) -> Iterator[tuple[FedNoise, list[Call]]]:
        """Each array of noise that the script drew, with the calls that it fed it to."""
        for noise in self.drawn:
            name, users = noise.input.tensor.name, defaultdict(list)
            for call in calls:
                if name in call.values:
                    users[call.values[name].tobytes()].append(call)
            yield from ((noise, each) for each in users.values())

    def __repr__(self) -> str:
        return repr(self.arguments).replace(",)", ")")


def bindings(training: Training, signature: Signature) -> list[Binding]:
    """Every way to call the port that its signature allows."""
    found = _ranked(training, signature, ())
    if signature.has_own_step or not (signature.is_model or signature.takes_more):
        noises = fed_noises(training)[::-1]
        for count in range(1, min(len(noises), 3) + 1):
            for drawn in itertools.combinations(noises, count):
                found += _ranked(training, signature, drawn)
    if signature.has_own_step:
        found += [replace(each, is_padded=True) for each in found if len(each.arguments) < 3]
    return found[:_MOST_BINDINGS]


def _ranked(training: Training, signature: Signature, drawn: tuple[FedNoise, ...]) -> list[Binding]:
    settings, left_out = settings_of(training), {each.input.tensor.name for each in drawn}
    found: dict[str, tuple[Any, ...]] = {}
    for whole in batch_forms(training):
        batch = [part for part in whole if not (isinstance(part, Column) and part.first.tensor.name in left_out)]
        if signature.is_model:
            forms = [*_for_model(batch), *_for_inputs(_leaves(batch), signature.inputs)]
        else:
            forms = list(_for_step(batch, settings, signature))
        for arguments in forms:
            places = tf.nest.map_structure(lambda column: [(p, id(i)) for p, i in column.places], arguments)
            found.setdefault(repr(places), arguments)

    def doubt(arguments: tuple[Any, ...]) -> tuple[int, ...]:
        if not signature.is_model:
            # Parameters that are called as the inputs are leave no doubt about their order.
            return (-_named_alike(arguments, signature.parameters),)
        return (
            # A model is unlikely to take what the step ignores.
            sum(not column.first.is_used for column in tf.nest.flatten(arguments)),
            -_named_alike(_leaves(arguments[0]), [each.name for each in signature.inputs]),
        )

    forms = sorted(found.values(), key=doubt)
    if signature.inputs and not signature.has_own_step:
        fitting = [each for each in forms if isinstance(each[0], dict) or _fit(_leaves(each[0]), signature.inputs)]
        forms = fitting or forms
    return [Binding(arguments, drawn) for arguments in forms]


def _named_alike(arguments: Sequence[Any], names: Sequence[str]) -> int:
    pairs = zip(arguments, names, strict=False)
    return sum(isinstance(each, Column) and each.first.name.rpartition("/")[2] == name for each, name in pairs)


def _for_step(batch: list[Any], settings: list[Column], signature: Signature) -> Iterator[tuple[Any, ...]]:
    most = len(batch) + len(settings) if signature.takes_more else len(signature.parameters)
    for count in range(max(signature.required - len(batch), 0), min(most - len(batch), len(settings)) + 1):
        for extra in itertools.islice(itertools.permutations(settings, count), _MOST_BINDINGS):
            yield (*batch, *extra)
    if len(batch) > 1 and most == 1:
        yield (tuple(batch),)


def _one(parts: Sequence[Any]) -> Any:
    return parts[0] if len(parts) == 1 else tuple(parts)


def _for_model(batch: list[Any]) -> Iterator[tuple[Any, ...]]:
    """Keras takes x, y and sample_weight, where x and y may each be several arrays."""
    for cut in range(len(batch) - 1, 0, -1):
        yield _one(batch[:cut]), _one(batch[cut:])
    if len(batch) >= 3:
        yield _one(batch[:-2]), batch[-2], batch[-1]
    if batch:
        yield (_one(batch),)
    if len(batch) == 1:
        yield batch[0], batch[0]
    if len(batch) in (2, 3):
        # The labels need not come last: a script may batch (words, labels, lengths), or (label, image).
        for labels in range(len(batch) - 1):
            yield _one(batch[:labels] + batch[labels + 1 :]), batch[labels]


def _for_inputs(batch: list[Any], declared: Sequence[ModelInput]) -> Iterator[tuple[Any, ...]]:
    """A model that declares its inputs may take them in any order, and do without some, such as the lengths."""
    if not declared or len(batch) > _MOST_TO_REORDER:
        return
    for inputs in itertools.permutations(batch, len(declared)):
        if _fit(inputs, declared) and (rest := [part for part in batch if part not in inputs]):
            yield _one(inputs), _one(rest)
            yield from ((_one(inputs), labels) for labels in reversed(rest))
            yield from ((_one(inputs), *pair) for pair in itertools.permutations(rest, 2))


def _fit(parts: Sequence[Any], declared: Sequence[ModelInput]) -> bool:
    def fits(part: Any, wanted: ModelInput) -> bool:
        if not isinstance(part, Column) or (shape := part.first.tensor.shape).rank is None:
            return True
        old, new = (tf.TensorShape([size for size in each[1:] if size != 1]) for each in (shape, wanted.shape))
        return bool(old.is_compatible_with(new))

    return len(parts) == len(declared) and all(map(fits, parts, declared))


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
    sources = {}
    feeds: dict[Column, None] = {}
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
    if len({each[0].places[0][0] for each in flat}) > 1:
        # Towers share one run. These are the batches of several, such as a GAN's two.
        return sources
    columns = [Column(tuple(column.places[0] for column in same), is_joined=True) for same in zip(*flat, strict=True)]
    return [tf.nest.pack_sequence_as(sources[0], columns)]
