"""Copies a run's ops out of the script's graph, so that it can be made again on chosen batches, without races."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

import tensorflow as tf

from tf1compat.crosscheck.training.protocol import NORMAL, TRUNCATED_NORMAL, UNIFORM
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import function_library
from tf1compat.graph.ops import Op

v1 = tf.compat.v1
#: The random ops whose numbers can be given to both sides, each with its row of the pools.
PINNABLE = {
    "RandomUniform": UNIFORM,
    "RandomUniformInt": UNIFORM,
    "RandomStandardNormal": NORMAL,
    "TruncatedNormal": TRUNCATED_NORMAL,
    "UniformCandidateSampler": UNIFORM,
    "LogUniformCandidateSampler": UNIFORM,
}
#: Ops that a step may wait for, and that belong to its input or its logging.
_LEFT_OUT = {*ops.DEQUEUES_AND_READS, *ops.ENQUEUES, "IteratorGetNext", "Stage", "Unstage", "Print"}
GRADIENT_SCALE = "tf1compat_gradient_scale"


def placeholder_name(tensor_name: str) -> str:
    return "tf1compat_given/" + tensor_name.replace(":", "_")


def _pivots(op: Op) -> list[Op]:
    """The control inputs that put an op into a branch or a loop, as against those that only make it wait."""
    return [each for each in op.control_inputs if each.inputs and each.inputs[0].op.type in (*ops.SWITCHES, "Enter")]


def needed_for_value(wanted: Iterable[Op | tf.Tensor], given: Collection[str] = ()) -> set[Op]:
    """The ops that compute `wanted`, without those that a `control_dependencies` block only makes it wait for."""
    start = (ops.op_of(each) for each in wanted if each.name not in given)
    return ops.reachable(start, lambda op: [each.op for each in op.inputs if each.name not in given] + _pivots(op))


class Copy:
    """A GraphDef of some ops. Variables and tables share their state with every other copy in a session."""

    def __init__(self, wanted: Sequence[Op | tf.Tensor], given: Sequence[tf.Tensor] = (), waits: bool = True) -> None:
        """Copy all that `wanted` needs, with a placeholder for each of `given`. See `needed_for_value` on `waits`."""
        self._renamed = {_edge(tensor): placeholder_name(tensor.name) for tensor in given}
        self.ops = (steps.needed_ops if waits else needed_for_value)(wanted, {tensor.name for tensor in given})
        graph = wanted[0].graph
        self.definition = v1.GraphDef(versions=graph.graph_def_versions)
        self.definition.library.function.extend(function_library(graph))
        for tensor in given:
            self._add_placeholder(placeholder_name(tensor.name), tensor.dtype.base_dtype)
        self._nodes = {op: self._add(op) for op in self.ops}

    def _add_placeholder(self, name: str, dtype: tf.DType) -> None:
        self.definition.node.add(name=name, op="Placeholder").attr["dtype"].type = dtype.as_datatype_enum

    def _add(self, op: Op) -> tf.compat.v1.NodeDef:
        node = self.definition.node.add()
        if ops.kind(op) in _LEFT_OUT and not any(map(self._is_read, op.outputs)):
            node.name, node.op = op.name, "NoOp"
            return node
        node.CopyFrom(op.node_def)
        node.device = ""
        node.attr.pop("_class", None)
        dropped = {f"^{each.name}" for each in op.control_inputs if each not in self.ops}
        node.input[:] = [self._renamed.get(name, name) for name in node.input if name not in dropped]
        if "shared_name" in node.attr and not node.attr["shared_name"].s:
            node.attr["shared_name"].s = op.name.encode()
        if ops.kind(op) in _LEFT_OUT and op.type != "Print":
            raise ops.declined(op, f"the step reads {op.name} past its batch", "Feed that value, or batch it.")
        if op.type == "Print":
            node.op = "Identity"
            del node.input[1:]
            for name in set(node.attr) - {"T"}:
                del node.attr[name]
        return node

    def _is_read(self, tensor: tf.Tensor) -> bool:
        return _edge(tensor) not in self._renamed and not self.ops.isdisjoint(tensor.consumers())

    def pin_random_ops(self, token_for: Callable[[Op], bytes]) -> None:
        """Make each random op a `py_func`, which works inside a loop too."""
        for op, node in self._nodes.items():
            if op.type in PINNABLE:
                node.op = "PyFunc"
                node.ClearField("attr")
                node.attr["token"].s = token_for(op)
                node.attr["Tin"].list.type.extend(tensor.dtype.base_dtype.as_datatype_enum for tensor in op.inputs)
                node.attr["Tout"].list.type.extend(tensor.dtype.as_datatype_enum for tensor in op.outputs)

    def scale(self, gradients: Sequence[tf.Tensor]) -> None:
        """Multiply each of `gradients` by what is fed to GRADIENT_SCALE."""
        self._add_placeholder(GRADIENT_SCALE, tf.float32)
        scaled = {_edge(tensor): f"tf1compat_scaled/{number}" for number, tensor in enumerate(gradients)}
        dtypes = {_edge(tensor): tensor.dtype.base_dtype.as_datatype_enum for tensor in gradients}
        for node in self._nodes.values():
            node.input[:] = [scaled.get(name, name) for name in node.input]
        for edge, name in scaled.items():
            cast = self.definition.node.add(name=f"{name}/by", op="Cast", input=[GRADIENT_SCALE])
            cast.attr["SrcT"].type, cast.attr["DstT"].type = tf.float32.as_datatype_enum, dtypes[edge]
            self.definition.node.add(name=name, op="Mul", input=[edge, cast.name]).attr["T"].type = dtypes[edge]
        self._renamed |= scaled

    def wait_for(self, earlier: Collection[Op], later: Iterable[Op]) -> None:
        """Let none of `later` run until all of `earlier` have."""
        barrier = self.definition.node.add(name="tf1compat_barrier", op="NoOp", input=[f"^{op.name}" for op in earlier])
        for op in later:
            self._nodes[op].input.append(f"^{barrier.name}")

    def name_of(self, tensor: tf.Tensor) -> str:
        """What one of the script's tensors is called here."""
        name = self._renamed.get(_edge(tensor))
        return f"{name}:0" if name else str(tensor.name)


def _edge(tensor: tf.Tensor) -> str:
    """A tensor as a NodeDef's inputs name it."""
    return str(tensor.name).removesuffix(":0")
