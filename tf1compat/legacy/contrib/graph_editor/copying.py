"""Copying ops, within a graph or into another."""

from __future__ import annotations

import graphlib
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import handle_data_util

from tf1compat.legacy.contrib.aliases import Nest
from tf1compat.legacy.contrib.graph_editor import selecting, views
from tf1compat.legacy.contrib.graph_editor.selecting import Parts
from tf1compat.legacy.contrib.graph_editor.views import SubGraphView


class TransformerInfo:
    """Leads from the ops and tensors that were copied to their copies, and back."""

    def __init__(self, copies: dict[tf.Operation, tf.Operation]) -> None:
        self._transformed_ops = copies
        self._transformed_ts = {
            old: new for op in copies for old, new in zip(op.outputs, copies[op].outputs, strict=True)
        }

    def _find(self, parts: Nest, pairs: dict[Any, Any], missing_fn: Any) -> Nest:
        def find(part: Any) -> Any:
            part = next((each for each in pairs if each.name == part), part) if isinstance(part, str) else part
            return pairs[part] if part in pairs else missing_fn and missing_fn(part)

        return tf.nest.map_structure(find, parts)

    def transformed(self, original: Nest, missing_fn: Any = None) -> Nest:
        return self._find(original, self._transformed_ops | self._transformed_ts, missing_fn)

    def original(self, transformed: Nest, missing_fn: Any = None) -> Nest:
        pairs = self._transformed_ops | self._transformed_ts
        return self._find(transformed, {new: old for old, new in pairs.items()}, missing_fn)


def _copy_op(
    op: tf.Operation, graph: tf.Graph, name: str, inputs: list[tf.Tensor], waits: list[tf.Operation]
) -> tf.Operation:
    if op.type in ("Enter", "NextIteration"):
        raise NotImplementedError(f"{op.name} is part of a while loop, which can't be copied. Build the loop again.")
    attributes = {key: value for key, value in op.node_def.attr.items() if key != "_class" or graph is op.graph}
    types = [tensor.dtype for tensor in op.outputs]
    with graph.as_default(), graph.name_scope(None), graph.device(op.device), graph.control_dependencies(waits):
        copied = graph.create_op(op.type, inputs, types, name=name, attrs=attributes, op_def=op.op_def)
    for old, new in zip(op.outputs, copied.outputs, strict=True):
        new.set_shape(old.shape)
        handle_data_util.copy_handle_data(old, new)
    return copied


def copy_with_input_replacements(
    sgv: Parts,
    replacement_ts: dict[tf.Tensor, tf.Tensor],
    dst_graph: tf.Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
    *,
    cut_inputs: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    """Other inputs stay as they are within one graph, and become placeholders in another."""
    view = views.make_view(sgv)
    graph = dst_graph or view.graph or tf.get_default_graph()
    dst_scope = dst_scope.rstrip("/")
    prefix = dst_scope and (dst_scope if reuse_dst_scope else graph.unique_name(dst_scope)) + "/"
    outside = {}
    for tensor in view.inputs:
        outside[tensor] = replacement_ts.get(tensor, tensor)
        if tensor not in replacement_ts and (cut_inputs or graph is not view.graph):
            with graph.as_default():
                outside[tensor] = views.make_placeholder_from_tensor(tensor, prefix)
    inside = set(view.ops)
    needs = {op: [*(tensor.op for tensor in op.inputs), *op.control_inputs] for op in view.ops if op.type != "Merge"}
    needs |= {op: [each.op for each in op.inputs if each.op.type != "NextIteration"] for op in inside - needs.keys()}
    copies: dict[tf.Operation, tf.Operation] = {}
    for op in graphlib.TopologicalSorter(needs).static_order():
        if op in inside:
            inputs = [copies[t.op].outputs[t.value_index] if t.op in copies else outside.get(t, t) for t in op.inputs]
            waits = [copies.get(other, other) for other in op.control_inputs if other in copies or graph is op.graph]
            name = prefix + op.name.removeprefix(src_scope.rstrip("/") + "/")
            copies[op] = _copy_op(op, graph, name, inputs, waits)
    info = TransformerInfo(copies)
    copied = SubGraphView([copies[op] for op in view.ops])
    copied.inputs, copied.outputs = list(outside.values()), info.transformed(view.outputs)
    return copied, info


def copy(
    sgv: Parts,
    dst_graph: tf.Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    """The copy's inputs are placeholders."""
    return copy_with_input_replacements(sgv, {}, dst_graph, dst_scope, src_scope, reuse_dst_scope, cut_inputs=True)


def graph_replace(
    target_ts: Nest,
    replacement_ts: dict[tf.Tensor, tf.Tensor],
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> Nest:
    """The targets as they would be if computed from the replacements."""
    targets = tf.nest.flatten(target_ts)
    waiting = selecting.ControlOutputs(targets[0].graph)
    between = selecting.get_walks_intersection_ops(list(replacement_ts), targets, control_ios=waiting)
    if not between:
        raise ValueError("The targets do not depend on the tensors to be replaced.")
    _, info = copy_with_input_replacements(between, replacement_ts, None, dst_scope, src_scope, reuse_dst_scope)
    return info.transformed(target_ts, lambda unchanged: unchanged)


def _scoped(scope: str, name: str) -> str:
    return f"{scope}/{name}" if scope else name


def copy_variable_to_graph(org_instance: tf.Variable, to_graph: tf.Graph, scope: str = "") -> tf.Variable:
    """The copy starts from the original's initial value."""
    graph = org_instance.graph
    with tf.Session(graph=graph) as session:
        value = session.run(org_instance.initial_value)
    keys = [key for key in graph.get_all_collection_keys() if any(v is org_instance for v in graph.get_collection(key))]
    kept = tf.GraphKeys.GLOBAL_VARIABLES, tf.GraphKeys.TRAINABLE_VARIABLES
    keys = [key if key in kept else _scoped(scope, key) for key in keys]
    with to_graph.as_default():
        return tf.Variable(value, org_instance.trainable, collections=keys, name=_scoped(scope, org_instance.op.name))


def get_copied_op(org_instance: Any, graph: tf.Graph, scope: str = "") -> Any:
    return graph.as_graph_element(_scoped(scope, org_instance.name))


def copy_op_to_graph(org_instance: Any, to_graph: tf.Graph, variables: list[tf.Variable], scope: str = "") -> Any:
    """Copy an op or a tensor with all that it needs, except what the other graph already has by that name."""
    present = {op.name for op in to_graph.get_operations()}
    root = org_instance.op if isinstance(org_instance, tf.Tensor) else org_instance
    needed = selecting.get_backward_walk_ops(
        root, within_ops_fn=lambda op: _scoped(scope, op.name) not in present, control_inputs=True
    )
    if _scoped(scope, root.name) not in present:
        view = SubGraphView(needed)
        copied = {tensor: get_copied_op(tensor, to_graph, scope) for tensor in view.inputs}
        copy_with_input_replacements(view, copied, to_graph, scope, reuse_dst_scope=True)
    return get_copied_op(org_instance, to_graph, scope)
