"""The part of a script's graph that is to be written: the runs, and the ops and variables that they need."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.codegen import recorder
from tf1compat.codegen.training import settings, tracing
from tf1compat.codegen.training.tracing import LibraryCall
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op, Value

BY_HAND = "Port this part by hand, and check the port with `tf1compat compare --training --against`."
#: Ops whose first output is their first input.
PASSES_ON = {"Identity", "Snapshot", "ReadVariableOp", "Enter", "RefEnter", "PlaceholderWithDefault", "Print"}
PASSES_ON |= ops.SWITCHES
_ARITHMETIC: dict[str, Any] = {"Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply}
_ARITHMETIC |= {"RealDiv": np.divide, "Neg": np.negative, "Sqrt": np.sqrt, "Maximum": np.maximum}


@dataclass(eq=False)
class Method:
    """One kind of `sess.run`, which becomes a method of the Trainer."""

    name: str
    #: What it returns: a nest of tensors, with None where the script fetched an op.
    results: Any
    #: The ops that it runs for their effect.
    targets: list[Op]
    #: Its parameters in order: the batches' tensors, then those that the script fed.
    parameters: dict[str, Value]
    docstring: str = ""
    #: The placeholders that other runs feed, and that this one leaves at their defaults.
    defaults: list[tf.Tensor] = field(default_factory=list)

    @property
    def fetched(self) -> list[tf.Tensor]:
        leaves = [leaf for leaf in tf.nest.flatten(self.results) if leaf is not None]
        return ops.tensors_of(leaves)

    @functools.cached_property
    def given(self) -> frozenset[str]:
        """The names of the tensors that its parameters stand for."""
        return frozenset(tensor.name for tensor in ops.tensors_of([*self.parameters.values(), *self.defaults]))

    @functools.cached_property
    def needed(self) -> set[Op]:
        return steps.needed_ops([*self.fetched, *self.targets], self.given)


def is_switch(tensor: Value) -> bool:
    """Whether a fed tensor is one like `is_training`, which is passed as a Python bool."""
    return tensor.dtype == tf.bool and not tensor.shape.rank


def variable_behind(value: Any) -> Op | None:
    """The variable that a tensor or a `tf.Variable` is, if it is one."""
    if isinstance(value, tf.Variable):
        return value.op
    if not isinstance(value, tf.Tensor):
        return None
    while value.op.type in PASSES_ON:
        value = value.op.inputs[0]
    return value.op if ops.kind(value.op) in ops.VARIABLES else None


def values_of(gradient: Any) -> Any:
    """A dense gradient itself, or a sparse one's rows."""
    return gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient


def folded(tensor: tf.Tensor) -> Any:
    """A constant tensor's value, or None. `tf.get_static_value` alone does no arithmetic."""
    op, value = ops.origin(tensor).op, tf.get_static_value(ops.origin(tensor))
    if value is None and op.type in _ARITHMETIC:
        operands = [folded(each) for each in op.inputs]
        return None if any(each is None for each in operands) else _ARITHMETIC[op.type](*operands)
    return value


def declined(op: Op, reason: str) -> Unsupported:
    return ops.declined(op, reason, BY_HAND)


class Scope:
    """Sorts the ops that the methods need into the model's, the penalties' and the optimizers'."""

    def __init__(
        self, methods: Sequence[Method], variables: Sequence[tf.Variable], start: Mapping[str, np.ndarray]
    ) -> None:
        """`start` has each variable's value before the first step, by name."""
        self.methods, self.start = methods, start
        self.graph: tf.Graph = variables[0].graph
        self.trace = tracing.trace_of(self.graph)
        self.recording = recorder.recording_for([variables[0].op])
        self.places = self.recording.places
        self.variables = {variable.op: variable for variable in variables}
        fed = {value for method in methods for value in method.parameters.values() if isinstance(value, tf.Tensor)}
        optional = sorted(
            (each for each in fed if each.op.type == "PlaceholderWithDefault"), key=lambda each: each.name
        )
        for method in methods:
            unfed = (each for each in optional if not any(each is value for value in method.parameters.values()))
            method.defaults = [each for each in unfed if each.op.inputs[0].op.type == "Const"]
        self.needed: set[Op] = set().union(*(method.needed for method in methods))
        self.given: frozenset[str] = frozenset().union(*(method.given for method in methods))
        self.fetched = {tensor.name for method in methods for tensor in method.fetched}
        self.trainable = {variable.op for variable in self.graph.get_collection("trainable_variables")}
        #: Such as the counts of a metric, which belong to no model.
        self.local = {variable.op for variable in self.graph.get_collection("local_variables")}
        self.written = {steps.written_variable(op) for op in self.needed if steps.writes_variable(op)}
        self.calls = [call for call in self.trace.calls if not self.needed.isdisjoint(call.ops)]
        #: The calls that belong to a step and not to the model.
        self.step_calls = [call for call in self.calls if _is_step_call(call)]
        hidden = {op for call in self.step_calls for op in call.ops}
        hidden.update(op for call in self.calls if call.name == "gradients" for op in call.ops)
        #: The ops of the model and its losses.
        self.forward = self.needed - hidden
        self.penalties = self._penalty_ops()
        if self.recording.graph is not self.graph or not self.trace.ops:
            raise declined(
                variables[0].op, "the model is imported from a meta graph, which holds no calls to write it from"
            )

    def _penalty_ops(self) -> set[Op]:
        """The ops that make a scalar of trainable variables alone, such as weight decay."""
        ordered = ops.in_order(self.forward)
        from_weights: set[Op] = set()
        from_more: set[Op] = set()
        for op in ordered:
            is_variable = ops.kind(op) in ops.VARIABLES
            is_stateful = is_variable or ops.is_random(op) or steps.writes_variable(op) or op.type in ops.SWITCHES
            inputs = {tensor.op for tensor in op.inputs}
            if op in self.trainable:
                from_weights.add(op)
            elif (
                is_stateful
                or any(t.name in self.given for t in op.inputs)
                or inputs & from_more
                or inputs - self.forward
            ):
                from_more.add(op)
            elif inputs & from_weights:
                from_weights.add(op)
        sums = [op for op in from_weights if op.type in ("L2Loss", "Sum", "Mean") and op.outputs[0].shape.rank == 0]
        scalars = ops.descendants(sums, [op for op in from_weights if op.outputs and op.outputs[0].shape.rank == 0])
        # A norm that goes on to scale a weight is part of the model.
        users = [user for op in scalars for user in ops.consumers(op) if user in self.forward]
        users = [user for user in users if user.type not in ("Pack", "ExpandDims")]
        inside = ops.ancestors(user for user in users if not user.outputs or user.outputs[0].shape.rank != 0)
        return {op for op in ops.ancestors(scalars - inside) & from_weights if not _only_reads(op) and op not in inside}

    def users(self, tensor: tf.Tensor) -> list[Op]:
        """The model's ops that take `tensor`."""
        return [op for op in tensor.consumers() if op in self.forward]

    def reads(self) -> Iterator[tuple[Op, Op]]:
        """Each op of the model that reads or writes a variable, and that variable."""
        for op in ops.in_order(self.forward - self.penalties):
            if op.type not in PASSES_ON:
                for tensor in op.inputs:
                    if tensor.name not in self.given and (variable := variable_behind(tensor)):
                        yield op, variable

    def is_learnt(self, tensor: tf.Tensor) -> bool:
        """Whether a gradient could flow from `tensor` to a weight."""
        return not self.trainable.isdisjoint(steps.needed_ops([tensor], self.given))

    def shape(self, variable: Op) -> list[int]:
        return list(self.variables[variable].shape.as_list())

    def static(self, value: Any) -> Any:
        """A Python value as it is, and a tensor's value if no run can change it. None otherwise."""
        if not tf.is_tensor(value):
            return value
        if isinstance(value, tf.Variable) or any(t.name in self.given for t in _tensors_behind(value)):
            return None
        if value.shape.rank == 0 and (numbers := settings.numbers_in(ops.origin(value).op)):
            return numbers[0]
        found = tf.get_static_value(value)
        return found[()] if isinstance(found, np.ndarray) else found


def _tensors_behind(tensor: tf.Tensor) -> list[tf.Tensor]:
    return [output for op in ops.ancestors([tensor.op]) for output in op.outputs]


def _only_reads(op: Op) -> bool:
    return op.type in PASSES_ON or ops.kind(op) in ops.VARIABLES


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_step_call(call: LibraryCall) -> bool:
    if call.name == "gradients":
        return all(variable_behind(each) for each in as_list(call.arguments["xs"]))
    if call.name == "moving_average":
        averaged = call.arguments["var_list"]
        return averaged is None or all(isinstance(each, tf.Variable) for each in averaged)
    return call.name == "apply_gradients"
