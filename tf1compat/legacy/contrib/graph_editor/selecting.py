"""Finding ops and tensors, by name or by walking the graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow.compat.v1 as tf

#: A graph, an op, a tensor, or several.
Parts = Any
Ops = list[tf.Operation]
Tensors = list[tf.Tensor]


def unique(items: Iterable[Any]) -> list[Any]:
    return list({id(item): item for item in items}.values())


def _listed(parts: Parts) -> list[Any]:
    return [parts] if isinstance(parts, tf.Tensor | tf.Operation | tf.Variable) else list(parts)


def make_list_of_op(ops: Parts, check_graph: bool = True, allow_graph: bool = True, ignore_ts: bool = False) -> Ops:
    parts = ops.get_operations() if isinstance(ops, tf.Graph) else _listed(getattr(ops, "ops", ops))
    found = [part for part in parts if isinstance(part, tf.Operation)]
    if len(found) < len(parts) and not ignore_ts:
        raise TypeError("Expected only ops. For a tensor's op, use its attribute `op`.")
    return found


def make_list_of_t(ts: Parts, check_graph: bool = True, allow_graph: bool = True, ignore_ops: bool = False) -> Tensors:
    parts = get_tensors(ts) if isinstance(ts, tf.Graph) else _listed(ts)
    found = [part for part in parts if isinstance(part, tf.Tensor)]
    if len(found) < len(parts) and not ignore_ops:
        raise TypeError("Expected only tensors.")
    return found


def get_tensors(graph: tf.Graph) -> Tensors:
    return [tensor for op in graph.get_operations() for tensor in op.outputs]


def get_generating_ops(ts: Parts) -> Ops:
    return [tensor.op for tensor in make_list_of_t(ts)]


def get_consuming_ops(ts: Parts) -> Ops:
    return unique(op for tensor in make_list_of_t(ts) for op in tensor.consumers())


def filter_ops(ops: Parts, positive_filter: Callable[[tf.Operation], bool] | bool) -> Ops:
    return [op for op in make_list_of_op(ops) if positive_filter is True or positive_filter(op)]  # type: ignore[operator]


def filter_ts(ops: Parts, positive_filter: Callable[[tf.Tensor], bool] | bool) -> Tensors:
    """Of the inputs and the outputs of `ops`."""
    listed = make_list_of_op(ops)
    tensors = unique([*(each for op in listed for each in op.inputs), *(each for op in listed for each in op.outputs)])
    return [tensor for tensor in tensors if positive_filter is True or positive_filter(tensor)]  # type: ignore[operator]


def filter_ops_from_regex(ops: Parts, regex: str | re.Pattern[str]) -> Ops:
    return filter_ops(ops, lambda op: bool(re.search(regex, op.name)))


def filter_ts_from_regex(ops: Parts, regex: str | re.Pattern[str]) -> Tensors:
    return filter_ts(ops, lambda tensor: bool(re.search(regex, tensor.name)))


def get_name_scope_ops(ops: Parts, scope: str) -> Ops:
    return filter_ops_from_regex(ops, f"^{scope.removesuffix('/')}(/.*)?$")


def _select(
    args: Iterable[Any], by_name: Callable[..., list[Any]], listed: Callable[..., list[Any]], options: Any
) -> Any:
    found = []
    for arg in args:
        if not isinstance(arg, str | re.Pattern):
            found += listed(arg)
        elif options.get("graph") is None:
            raise ValueError("To select by a regular expression, give graph=.")
        else:
            found += by_name(options["graph"], arg)
    return (
        list(filter(options.get("positive_filter"), unique(found))) if options.get("positive_filter") else unique(found)
    )


def select_ops(*args: Any, **kwargs: Any) -> Ops:
    return _select(args, filter_ops_from_regex, lambda arg: make_list_of_op(arg, ignore_ts=True), kwargs)


def select_ts(*args: Any, **kwargs: Any) -> Tensors:
    return _select(args, filter_ts_from_regex, lambda arg: make_list_of_t(arg, ignore_ops=True), kwargs)


def _walk(seeds: Ops, onward: Callable[[tf.Operation], Ops], inclusive: bool, within: Parts, test: Any) -> Ops:
    allowed = None if within is None or within == [] else set(make_list_of_op(within))
    found = unique(op for op in seeds if allowed is None or op in allowed)
    seen, start = set(found), len(found)
    # The list grows as it is read, which makes this a walk by breadth.
    for op in found:
        for other in onward(op):
            if other not in seen and (allowed is None or other in allowed) and (test is None or test(other)):
                seen.add(other)
                found.append(other)
    return found if inclusive else found[start:]


def _are_tensors(seeds: list[Any]) -> bool:
    return bool(seeds) and isinstance(seeds[0], tf.Tensor)


def get_forward_walk_ops(
    seed_ops: Parts,
    inclusive: bool = True,
    within_ops: Parts = None,
    within_ops_fn: Callable[[tf.Operation], bool] | None = None,
    stop_at_ts: Iterable[tf.Tensor] = (),
    control_outputs: Any = None,
) -> Ops:
    seeds, stops = _listed(seed_ops), set(map(id, _listed(stop_at_ts)))

    def onward(op: tf.Operation) -> Ops:
        consumers = get_consuming_ops([tensor for tensor in op.outputs if id(tensor) not in stops])
        return consumers + (control_outputs.get(op) if control_outputs else [])

    return _walk(
        get_consuming_ops(seeds) if _are_tensors(seeds) else seeds, onward, inclusive, within_ops, within_ops_fn
    )


def get_backward_walk_ops(
    seed_ops: Parts,
    inclusive: bool = True,
    within_ops: Parts = None,
    within_ops_fn: Callable[[tf.Operation], bool] | None = None,
    stop_at_ts: Iterable[tf.Tensor] = (),
    control_inputs: bool = False,
) -> Ops:
    seeds, stops = _listed(seed_ops), set(map(id, _listed(stop_at_ts)))

    def onward(op: tf.Operation) -> Ops:
        sources = [tensor.op for tensor in op.inputs if id(tensor) not in stops]
        return sources + (op.control_inputs if control_inputs else [])

    return _walk(
        get_generating_ops(seeds) if _are_tensors(seeds) else seeds, onward, inclusive, within_ops, within_ops_fn
    )


def _both_walks(
    forward_seed_ops: Parts,
    backward_seed_ops: Parts,
    forward_inclusive: bool = True,
    backward_inclusive: bool = True,
    within_ops: Parts = None,
    within_ops_fn: Callable[[tf.Operation], bool] | None = None,
    control_inputs: bool = False,
    control_outputs: Any = None,
    control_ios: Any = None,
) -> tuple[Ops, Ops]:
    limits = within_ops, within_ops_fn, ()
    forward = get_forward_walk_ops(forward_seed_ops, forward_inclusive, *limits, control_outputs or control_ios)
    return forward, get_backward_walk_ops(
        backward_seed_ops, backward_inclusive, *limits, control_inputs or bool(control_ios)
    )


def get_walks_intersection_ops(*args: Any, **options: Any) -> Ops:
    forward, backward = _both_walks(*args, **options)
    needed = set(backward)
    return [op for op in forward if op in needed]


def get_walks_union_ops(*args: Any, **options: Any) -> Ops:
    forward, backward = _both_walks(*args, **options)
    return unique(forward + backward)


class ControlOutputs:
    """Which ops wait for each op."""

    def __init__(self, graph: tf.Graph) -> None:
        self.graph = graph
        self.update()

    def update(self) -> ControlOutputs:
        self._waiting: dict[tf.Operation, Ops] = {}
        for op in self.graph.get_operations():
            for awaited in op.control_inputs:
                self._waiting.setdefault(awaited, []).append(op)
        return self

    def get_all(self) -> dict[tf.Operation, Ops]:
        return self._waiting

    def get(self, op: tf.Operation) -> Ops:
        return self._waiting.get(op, [])
