"""Other matchings to try, where only their order told variables apart and the first step then differs.

A port need not make its layers in the script's order: two heads, two directions or a shortcut may change places.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tf1compat.crosscheck.training.trial import Trial, norm
from tf1compat.training.layouts import Link, Shape

_MOST_LAYERS_TO_PERMUTE = 3


def alternatives(trial: Trial) -> Iterator[Sequence[Link]]:
    if trial.losses[2][0] <= 1 and (links := _by_movement(trial)) != list(trial.pairing.links):
        yield links
    groups = sorted(_interchangeable(trial), key=len)
    for layers in groups:
        for order in _reorderings(layers):
            moved = dict(zip(itertools.chain(*layers), itertools.chain(*order), strict=True))
            yield [dataclasses.replace(link, new=moved.get(link.new, link.new)) for link in trial.pairing.links]


def _by_movement(trial: Trial) -> list[Link]:
    """Variables that start equal, as batch norm's do, give the same loss however they are paired. Their moves tell."""
    record, links = trial.records[0], list(trial.pairing.links)
    alike = defaultdict(list)
    for position, link in enumerate(links):
        if link.how in ("order", "layer") and trial.variable_excess[0, position] > 1:
            alike[link.shape, record.port_before[link.new].tobytes()].append(position)
    for positions in alike.values():
        moves = {(new := links[p].new): record.port_after[new] - record.port_before[new] for p in positions}
        for position in positions:
            gaps = {new: norm(move - record.old_change[position]) for new, move in moves.items()}
            nearest = min(gaps, key=gaps.__getitem__)
            links[position] = dataclasses.replace(links[position], new=nearest)
            del moves[nearest]
    return links


def _interchangeable(trial: Trial) -> list[list[list[int]]]:
    """Each group of Keras layers that have the same shapes and were matched by order, with each layer's variables."""
    layers = defaultdict(list)
    for link in sorted(trial.pairing.links, key=lambda link: link.new):
        if (variable := trial.sides.inventory.variables[link.new]).is_in_layer:
            layers[variable.path.rpartition("/")[0]].append(link)
    groups: dict[tuple[Shape, ...], list[list[int]]] = defaultdict(list)
    for links in layers.values():
        if any(link.how == "order" for link in links) and all(link.how != "given" for link in links):
            groups[tuple(link.shape for link in links)].append([link.new for link in links])
    return [group for group in groups.values() if len(group) > 1]


def _reorderings(layers: list[list[int]]) -> Iterator[Sequence[list[int]]]:
    if len(layers) <= _MOST_LAYERS_TO_PERMUTE:
        yield from itertools.islice(itertools.permutations(layers), 1, None)
        return
    for first in range(len(layers) - 1):
        yield [*layers[:first], layers[first + 1], layers[first], *layers[first + 2 :]]
