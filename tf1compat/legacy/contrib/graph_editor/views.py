"""A view of some ops, with the tensors that enter and leave them, and the edits that reconnect views and tensors."""

from __future__ import annotations

import copy
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.graph_editor import selecting
from tf1compat.legacy.contrib.graph_editor.selecting import Ops, Parts, Tensors, make_list_of_op, make_list_of_t, unique


class SubGraphView:
    def __init__(self, inside_ops: Parts = ()) -> None:
        self.ops = make_list_of_op(inside_ops)
        inside = set(self.ops)
        made = [tensor for op in self.ops for tensor in op.outputs]
        self.outputs = [tensor for tensor in made if not (tensor.consumers() and inside.issuperset(tensor.consumers()))]
        self.inputs = unique(tensor for op in self.ops for tensor in op.inputs if tensor.op not in inside)

    @property
    def graph(self) -> tf.Graph | None:
        return self.ops[0].graph if self.ops else None

    def __bool__(self) -> bool:
        return bool(self.ops)

    def input_index(self, t: tf.Tensor) -> int:
        return list(map(id, self.inputs)).index(id(t))

    def output_index(self, t: tf.Tensor) -> int:
        return list(map(id, self.outputs)).index(id(t))

    def remap(
        self, new_input_indices: list[int] | None = None, new_output_indices: list[int] | None = None
    ) -> SubGraphView:
        """A view with only some of the inputs and outputs, in the order given."""
        view = copy.copy(self)
        if new_input_indices is not None:
            view.inputs = [self.inputs[index] for index in new_input_indices]
        if new_output_indices is not None:
            view.outputs = [self.outputs[index] for index in new_output_indices]
        return view

    def remap_inputs(self, new_input_indices: list[int]) -> SubGraphView:
        return self.remap(new_input_indices)

    def remap_outputs(self, new_output_indices: list[int]) -> SubGraphView:
        return self.remap(None, new_output_indices)


def make_view(*args: Any, **kwargs: Any) -> SubGraphView:
    if len(args) == 1 and isinstance(args[0], SubGraphView):
        return args[0]
    if not any(isinstance(arg, str | tf.Graph) for arg in args) and selecting.select_ts(*args):
        raise NotImplementedError("A view of tensors is not restored. Give the ops that make them.")
    return SubGraphView(selecting.select_ops(*args, **kwargs))


def make_view_from_scope(scope: str, graph: tf.Graph) -> SubGraphView:
    return SubGraphView(selecting.get_name_scope_ops(graph, scope))


def make_placeholder_from_dtype_and_shape(
    dtype: tf.DType, shape: Any = None, scope: Any = None, prefix: str = "geph"
) -> tf.Tensor:
    return tf.placeholder(dtype, shape, f"{scope}/{prefix}" if scope else prefix)


def make_placeholder_from_tensor(t: tf.Tensor, scope: str | None = None, prefix: str = "geph") -> tf.Tensor:
    folder, _, name = t.op.name.rpartition("/")
    folder = (folder if scope is None else scope).rstrip("/")
    return make_placeholder_from_dtype_and_shape(t.dtype, t.shape, folder, f"{prefix}__{name}_{t.value_index}")


def _rewire(pairs: list[tuple[tf.Tensor, tf.Tensor]], can_modify: Parts, cannot_modify: Parts) -> int:
    """Make the readers of each pair's second tensor read its first. All are found before any is changed."""
    allowed = None if can_modify is None else set(make_list_of_op(can_modify))
    forbidden = set(make_list_of_op(cannot_modify or []))
    edits = []
    for new, old in pairs:
        if not (new.dtype.base_dtype == old.dtype.base_dtype and new.shape.is_compatible_with(old.shape)):
            raise ValueError(f"{new} can't stand in for {old}.")
        readers = [op for op in unique(old.consumers()) if op not in forbidden and (allowed is None or op in allowed)]
        edits += [(op, index, new) for op in readers for index, tensor in enumerate(op.inputs) if tensor is old]
    for op, index, new in edits:
        op._update_input(index, new)
    return len(edits)


def _pairs(ts0: Parts, ts1: Parts) -> list[tuple[tf.Tensor, tf.Tensor]]:
    return list(zip(make_list_of_t(ts0), make_list_of_t(ts1), strict=True))


def reroute_ts(ts0: Parts, ts1: Parts, can_modify: Parts = None, cannot_modify: Parts = None) -> int:
    return _rewire(_pairs(ts0, ts1), can_modify, cannot_modify)


def swap_ts(ts0: Parts, ts1: Parts, can_modify: Parts = None, cannot_modify: Parts = None) -> int:
    return _rewire(_pairs(ts0, ts1) + _pairs(ts1, ts0), can_modify, cannot_modify)


def reroute_inputs(sgv0: Parts, sgv1: Parts) -> tuple[SubGraphView, SubGraphView]:
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.inputs, second.inputs, first.ops + second.ops)
    second.inputs = list(first.inputs)
    return first, second


def swap_inputs(sgv0: Parts, sgv1: Parts) -> tuple[SubGraphView, SubGraphView]:
    first, second = make_view(sgv0), make_view(sgv1)
    swap_ts(first.inputs, second.inputs, first.ops + second.ops)
    first.inputs, second.inputs = second.inputs, first.inputs
    return first, second


def reroute_outputs(sgv0: Parts, sgv1: Parts) -> tuple[SubGraphView, SubGraphView]:
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.outputs, second.outputs, cannot_modify=first.ops + second.ops)
    return first, second


def swap_outputs(sgv0: Parts, sgv1: Parts) -> tuple[SubGraphView, SubGraphView]:
    first, second = make_view(sgv0), make_view(sgv1)
    swap_ts(first.outputs, second.outputs, cannot_modify=first.ops + second.ops)
    return first, second


def connect(sgv0: Parts, sgv1: Parts, disconnect_first: bool = False) -> tuple[SubGraphView, SubGraphView]:
    """Give the first view's outputs to all that reads the second's inputs."""
    if disconnect_first:
        raise NotImplementedError("connect's disconnect_first is not restored. Use reroute_ts with placeholders.")
    first, second = make_view(sgv0), make_view(sgv1)
    reroute_ts(first.outputs, second.inputs, first.ops + second.ops)
    second.inputs = list(first.outputs)
    return first, second


def detach_inputs(sgv: Parts, control_inputs: bool = False) -> tuple[SubGraphView, Tensors]:
    view = make_view(sgv)
    with view.graph.as_default():  # type: ignore[union-attr]
        placeholders = [make_placeholder_from_tensor(tensor) for tensor in view.inputs]
    reroute_ts(placeholders, view.inputs, view.ops)
    view.inputs = placeholders
    for op in view.ops if control_inputs else ():
        remove_control_inputs(op, [other for other in op.control_inputs if other not in view.ops])
    return view, placeholders


def bypass(sgv: Parts) -> tuple[SubGraphView, Tensors]:
    """Give the view's inputs to all that reads its outputs, and cut it off."""
    view = make_view(sgv)
    reroute_ts(view.inputs, view.outputs)
    return detach_inputs(view)


def add_control_inputs(op: tf.Operation, cops: Parts) -> None:
    op._add_control_inputs(make_list_of_op(cops))


def remove_control_inputs(op: tf.Operation, cops: Parts) -> None:
    removed = make_list_of_op(cops)
    if not set(removed) <= set(op.control_inputs):
        raise ValueError(f"{op.name} does not wait for all of those ops.")
    kept: Ops = [other for other in op.control_inputs if other not in removed]
    op._remove_all_control_inputs()
    op._add_control_inputs(kept)
