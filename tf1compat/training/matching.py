"""Pairs old variables with new ones: as the user says, then by name, then by layer, shape and order. NumPy alone."""

from __future__ import annotations

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tf1compat._messages import BadInput
from tf1compat.training.layouts import Layout, Link, Shape, layout_between

#: The usual last parts of a variable's name, by what it is for.
_PURPOSES = {
    "kernel": "kernel kernels weight weights w filter filters matrix embedding embeddings depthwise_kernel "
    "depthwise_weights",
    "bias": "bias biases b",
    "gamma": "gamma scale",
    "beta": "beta offset shift",
    "moving_mean": "moving_mean running_mean pop_mean mean",
    "moving_variance": "moving_variance moving_var running_variance running_var pop_variance pop_var variance var",
}
_PURPOSE_OF = {word: purpose for purpose, words in _PURPOSES.items() for word in words.split()}
#: The words of names that TensorFlow and Keras make up and number. Equal ones on both sides prove nothing.
_AUTOMATIC = re.compile(
    r"\d+|variable|dense|conv|conv[123]d|transpose|separable|depthwise|batch|layer|normalization|batchnorm|fully|"
    r"connected|basic|lstm|gru|simple|rnn|cell|gates|candidate|sequential|functional|model"
)
#: After a new name in the user's matching, this says that the value must be transposed.
TRANSPOSE_MARK = ".T"


@dataclass(frozen=True)
class Entry:
    """A variable of either side."""

    name: str
    shape: Shape
    #: None where that is not known, as in a checkpoint.
    is_trained: bool | None = None
    #: Its Keras path, where `name` is something else, such as a dict's key.
    path: str = ""
    #: Where it comes in the order of creation. A cell's variables follow each other.
    created: int = 0
    #: What it is for, where that is known and its name does not say.
    hint: str | None = None
    forget_bias: float = 0.0

    @functools.cached_property
    def purpose(self) -> str | None:
        leaf = re.sub(r"_?\d+$", "", (self.path or self.name).rpartition("/")[2].lower())
        return _PURPOSE_OF.get(leaf, self.hint)

    @functools.cached_property
    def layer(self) -> str:
        return (self.path or self.name).rpartition("/")[0]

    @functools.cached_property
    def words(self) -> list[str]:
        """The name's parts, ending in its purpose if its last part only says that."""
        scope, _, leaf = self.name.lower().rpartition("/")
        return [*filter(None, re.split(r"[/_.]", scope)), _PURPOSE_OF.get(leaf, leaf)]


@dataclass
class Matching:
    links: list[Link]
    #: The names of the old variables, and the positions of the new ones, that have no partner.
    old_left: list[str]
    new_left: list[int]
    #: Each set of old variables that only their order told apart.
    by_order: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Target:
    """What one old variable should look like. It stands for a new variable, or for a part of a Keras cell."""

    entry: Entry
    #: The new variables that it goes into.
    parts: tuple[tuple[int, Layout], ...]
    gates: int = 1


def match(
    old: Sequence[Entry], new: Sequence[Entry], given: Mapping[str, str] | None = None, use_names: bool = True
) -> Matching:
    """Match two lists, each in its side's order. `given` has new names by old name, and overrules all else."""
    matcher = _Matcher(old, _targets(new, old))
    matcher.as_given(given or {}, new)
    matcher.by_equal_names()
    if use_names:
        matcher.by_similar_names()
    matcher.by_shape_and_order()
    links = _links(matcher, new)
    linked_old, linked_new = {name for link in links for name in link.old}, {link.new for link in links}
    return Matching(
        links,
        [entry.name for entry in old if entry.name not in linked_old],
        [index for index in range(len(new)) if index not in linked_new],
        matcher.by_order,
    )


def _targets(new: Sequence[Entry], old: Sequence[Entry]) -> list[_Target]:
    """One target for each new variable, except that a Keras cell's are put as the old cell had them."""
    position = {entry.created: index for index, entry in enumerate(new)}
    already_split = {entry.shape for entry in old if entry.name.endswith("recurrent_kernel")}
    targets = {index: [_Target(entry, ((index, Layout.SAME),))] for index, entry in enumerate(new)}
    for index, entry in enumerate(new):
        kernel, bias = position.get(entry.created - 1), position.get(entry.created + 1)
        is_cell = (entry.path or entry.name).endswith("recurrent_kernel") and len(entry.shape) == 2
        if not is_cell or entry.shape in already_split or kernel is None or new[kernel].shape[1:] != entry.shape[1:]:
            continue
        units, width = entry.shape
        gates, rows = width // units, new[kernel].shape[0] + units
        has_bias = bias is not None and new[bias].shape == (width,) and new[bias].purpose == "bias"
        pieces = [("gates/", 2 * units), ("candidate/", units)] if gates == 3 else [("", width)]
        targets[kernel], targets[index] = [], []
        for scope, columns in pieces:
            part = Entry(f"{entry.layer}/{scope}kernel", (rows, columns), entry.is_trained)
            targets[kernel].append(_Target(part, ((kernel, Layout.INPUT_ROWS), (index, Layout.RECURRENT_ROWS)), gates))
            if bias is not None and has_bias:
                targets[bias] = []
                part = Entry(f"{entry.layer}/{scope}bias", (columns,), entry.is_trained)
                targets[kernel].append(_Target(part, ((bias, Layout.CELL_BIAS),), gates))
    return [target for group in targets.values() for target in group]


def _links(matcher: _Matcher, new: Sequence[Entry]) -> list[Link]:
    sources: dict[int, list[tuple[_Target, Layout]]] = defaultdict(list)
    for target in matcher.targets:
        for index, layout in target.parts:
            sources[index].append((target, layout))
    links = []
    for index, found in sorted(sources.items()):
        if not all(target in matcher.pairs for target, _ in found):
            continue
        target, layout = found[0]
        entry, how = matcher.pairs[target]
        if target in matcher.transposed:
            layout = Layout.TRANSPOSED
        elif layout is Layout.SAME:
            layout = layout_between(entry.shape, target.entry.shape) or layout
        forget_bias = entry.forget_bias if layout is Layout.CELL_BIAS and target.gates == 4 else 0.0
        names = tuple(matcher.pairs[each][0].name for each, _ in found)
        links.append(Link(names, index, new[index].shape, how, layout, target.gates, forget_bias))
    return links


def _squeezed(entry: Entry) -> Shape:
    return tuple(size for size in entry.shape if size != 1)


def _either_way_round(entry: Entry) -> Shape:
    return (*entry.shape[:-2], *sorted(entry.shape[-2:]))


class _Matcher:
    def __init__(self, old: Sequence[Entry], targets: list[_Target]) -> None:
        self.targets = targets
        self.pairs: dict[_Target, tuple[Entry, str]] = {}
        self.transposed: set[_Target] = set()
        self.by_order: list[list[str]] = []
        self._old = {entry.name: entry for entry in old}
        self._new = dict.fromkeys(targets)

    def _pair(self, entry: Entry, target: _Target, how: str) -> None:
        self.pairs[target] = entry, how
        del self._old[entry.name], self._new[target]

    def _groups(self, key: Callable[[Entry], Hashable]) -> Iterable[tuple[list[Entry], list[_Target]]]:
        """The unmatched variables of both sides that have the same `key`, unless that is None."""
        groups: dict[Hashable, tuple[list[Entry], list[_Target]]] = defaultdict(lambda: ([], []))
        for entry in self._old.values():
            groups[key(entry)][0].append(entry)
        for target in self._new:
            groups[key(target.entry)][1].append(target)
        return [(old, new) for value, (old, new) in groups.items() if value is not None and old and new]

    def as_given(self, given: Mapping[str, str], new: Sequence[Entry]) -> None:
        for old_name, new_name in given.items():
            name = new_name.removesuffix(TRANSPOSE_MARK)
            entry = self._old.get(old_name.removesuffix(":0"))
            if not entry:
                raise BadInput(f"there is no old variable {old_name} to match", *_nearest(old_name, self._old))
            named = {i for i, each in enumerate(new) if name in (each.name, each.path)}
            named = named or {i for i, each in enumerate(new) if (each.path or each.name).endswith(f"/{name}")}
            if len(named) != 1:
                problem = "several new variables are" if named else "no new variable is"
                raise BadInput(f"{problem} called {name}", *_nearest(name, (each.name for each in new)))
            free = [target for target in self._new if named & {index for index, _ in target.parts}]
            shape = entry.shape if name == new_name else (*entry.shape[:-2], *entry.shape[:-3:-1])
            fitting = [target for target in free if layout_between(shape, target.entry.shape)]
            if not fitting:
                why = f"its shape is {list(entry.shape)}, not {list(free[0].entry.shape)}" if free else "that is taken"
                raise BadInput(f"cannot match {old_name} with {name}: {why}")
            if name != new_name and len(entry.shape) >= 2:
                self.transposed.add(fitting[0])
            self._pair(entry, fitting[0], "given")

    def by_equal_names(self) -> None:
        """Names that the user chose for matching, which are the keys of a port's dict, or else are not made up."""
        for old, new in self._groups(lambda entry: entry.name):
            is_chosen = bool(new[0].entry.path) or not _is_automatic(old[0].words)
            if len(new) == 1 and is_chosen and layout_between(old[0].shape, new[0].entry.shape):
                self._pair(old[0], new[0], "name")

    def by_similar_names(self) -> None:
        """Names that end alike, such as net/conv1/weights and model/conv1/kernel. The longest endings go first."""
        longest = max((len(entry.words) for entry in self._old.values()), default=0)
        for length in range(longest, 0, -1):

            def ending(entry: Entry, length: int = length) -> Hashable:
                words = entry.words[-length:]
                return None if len(words) < length or _is_automatic(words) else (*words, _squeezed(entry))

            for old, new in self._groups(ending):
                if len(old) == len(new) == 1:
                    self._pair(old[0], new[0], "name")

    def by_shape_and_order(self) -> None:
        keys: list[Callable[[Entry], Hashable]] = [
            lambda entry: entry.purpose and (_squeezed(entry), entry.purpose),
            lambda entry: (_squeezed(entry), entry.is_trained),
            _squeezed,
            _either_way_round,
        ]
        # What is certain goes first, since it may settle others of its layer.
        for is_certain in (True, False):
            for key in keys:
                self._by_layer()
                for old, new in self._groups(key):
                    if len(old) == len(new) and (len(old) == 1 or not is_certain):
                        self._pair_in_order(old, new)
        # A list may go on past the model's variables, and a script may have more that are never trained.
        for key in keys[1:3]:
            for old, new in self._groups(key):
                if len(old) < len(new):
                    self._pair_in_order(old, new[: len(old)])

    def _pair_in_order(self, old: list[Entry], new: list[_Target]) -> None:
        pairs = list(zip(old, new, strict=True))
        for entry, target in pairs:
            purposes = {entry.purpose, target.entry.purpose} - {None}
            # Hand-written batch norms call their gamma a weight and their beta a bias.
            clashes = len(purposes) > 1 and purposes not in ({"kernel", "gamma"}, {"bias", "beta"})
            if clashes or not layout_between(entry.shape, target.entry.shape):
                return
        if len(old) > 1:
            self.by_order.append([entry.name for entry in old])
        for entry, target in pairs:
            self._pair(entry, target, "shape" if len(old) == 1 else "order")

    def _by_layer(self) -> None:
        """Where a scope's kernel went to one layer, its bias goes there too."""
        partners = defaultdict(set)
        for target, (entry, _) in self.pairs.items():
            if entry.layer and target.entry.layer:
                partners[entry.layer].add(target.entry.layer)
        free = defaultdict(list)
        for target in self._new:
            free[target.entry.layer, target.entry.purpose, _squeezed(target.entry)].append(target)
        wanted = defaultdict(list)
        for entry in self._old.values():
            if entry.purpose and len(partners[entry.layer]) == 1:
                (partner,) = partners[entry.layer]
                wanted[partner, entry.purpose, _squeezed(entry)].append(entry)
        for place, entries in wanted.items():
            if len(entries) == len(free[place]) == 1:
                self._pair(entries[0], free[place][0], "layer")


def _is_automatic(words: Sequence[str]) -> bool:
    *scope, leaf = words
    is_plain_leaf = leaf in _PURPOSES or re.fullmatch(r"variable(_\d+)?", leaf)
    return bool(is_plain_leaf) and all(map(_AUTOMATIC.fullmatch, scope))


def _nearest(name: str, names: Iterable[str]) -> list[str]:
    close = difflib.get_close_matches(name, list(names), 5, 0.3)
    return [f"The nearest names are {', '.join(close)}."] if close else []
