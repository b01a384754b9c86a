"""Writes one call of one of the script's functions, for one kind of run, working back from what is asked of it.

A tensor made in an inner call becomes a result of that call, and one made outside becomes a parameter.
"""

from __future__ import annotations

import ast
import copy
import dataclasses
import graphlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals, recorder, tables
from tf1compat.codegen.context import NO_GRAPH_SEED, Context
from tf1compat.codegen.decoder import Decoder
from tf1compat.codegen.invocations import Invocation
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module
from tf1compat.codegen.site import Site
from tf1compat.codegen.statements import Node
from tf1compat.codegen.training import recurrent, rules, settings
from tf1compat.codegen.training.layers import LayerUse
from tf1compat.codegen.training.scope import (
    PASSES_ON,
    Method,
    Scope,
    declined,
    folded,
    is_switch,
    values_of,
    variable_behind,
)
from tf1compat.codegen.training.structure import Member, Structure
from tf1compat.codegen.training.tracing import LibraryCall, position
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.state import State, is_constant, table_initializer

#: Stand for a bool that the script passed as `is_training`. Wherever one appears, it becomes a parameter.
MODES = {True: "TRAINING_ON", False: "TRAINING_OFF"}
MODE_NAME = re.compile(r"(?i)(is_?)?(train(ing)?)(_?(phase|mode))?|phase(_?train)?")
#: Added to the order of the statements that come after the tape, and again for those that come after a write.
LATER = 1e8
_NEW_THINGS = {"Log", "Add", "AddV2", "Sub", "Equal", "ConcatV2", "Square"}
_METHODS = {"Assign": "assign", "AssignAdd": "assign_add", "AssignSub": "assign_sub"}
_NOT_IN_A_MODEL = {"Placeholder", "IteratorGetNext", "Unstage", *ops.ELEMENT_SOURCES}


class ModelContext(Context):
    """What a decoder asks of its pipeline, answered for a model."""

    def __init__(self, scope: Scope, module: Module, names: dict[str, str]) -> None:
        self.module, self.recording = module, copy.copy(scope.recording)
        self.recording.names = names
        self.graph_seed = NO_GRAPH_SEED if scope.graph.seed is None else scope.graph.seed

    def as_recorded(self, fragment: Fragment) -> Fragment:
        return fragment

    def variable(self, op: Op) -> None:
        return None


class Argument(NamedTuple):
    """A tensor that a call takes from its caller."""

    parameter: Node
    tensor: tf.Tensor
    #: The caller's source for it.
    text: str
    #: Whether it is a Python bool by then.
    is_switch: bool


@dataclass(eq=False)
class Writing:
    """What the bodies of one method share."""

    structure: Structure
    method: Method
    module: Module
    #: The layer call behind each tensor that one gives.
    uses: dict[str, LayerUse]
    bodies: dict[Invocation, Body] = field(default_factory=dict)


class Body(Decoder):
    def __init__(self, writing: Writing, invocation: Invocation, outer: Body | None, module: Module) -> None:
        self.writing, self.invocation, self.outer = writing, invocation, outer
        self.structure, self.scope, self.method = writing.structure, writing.structure.scope, writing.method
        names = {name: _plain_name(own) for name, own in self.structure.names_in(invocation).items()}
        empty = Fragment(**{each.name: () for each in dataclasses.fields(Fragment)})
        super().__init__(empty, [], ModelContext(self.scope, module, names))
        self.arguments: list[Argument] = []
        #: Its own source and its caller's, for each tensor that it returns.
        self.returned: dict[tf.Tensor, tuple[str, Node]] = {}
        #: The statement that makes each inner call. Its text is known only once that call's function is.
        self.calls: dict[Body, Node] = {}
        #: The layers and variables that it names.
        self.touched: set[Member] = set()
        self.tables_used: set[str] = set()
        #: Its dropouts and batch norms that act as in training whatever it is told.
        self.always_training: list[Op] = []
        self._written_uses: dict[LayerUse, Node] = {}

    # Where a tensor comes from.

    def inner(self, invocation: Invocation, op: Op) -> Body:
        """The body of a call that this one makes. `op` is one of that call's."""
        if invocation not in self.writing.bodies:
            body = self.writing.bodies[invocation] = Body(self.writing, invocation, self, self.writing.module)
            is_network = self.structure.is_network(invocation)
            block = self.top if is_network else self._block_of(op)
            self.calls[body] = self.code.add(block, order=-1 if is_network else position(op), named=True)
        return self.writing.bodies[invocation]

    def next_towards(self, op: Op) -> Body | None:
        """The inner call during which `op` was made, if there is one."""
        chain = self.structure.chain(self.structure.home(op))
        if self.invocation not in chain[:-1]:
            return None
        return self.inner(chain[chain.index(self.invocation) + 1], op)

    def is_bound(self, tensor: tf.Tensor) -> bool:
        """Whether this body or one around it has source for `tensor` that is not its op's."""
        return tensor.name in self._texts or bool(self.outer and self.outer.is_bound(tensor))

    def is_own(self, op: Op) -> bool:
        return self.structure.home(op) is self.invocation

    def _write_maker(self, tensor: tf.Tensor) -> None:
        op = tensor.op
        if tensor.name in self.method.given:
            self._take(tensor)
        elif ops.kind(op) in ops.VARIABLES:
            self._bind(tensor, self.variable(op))
        elif self.constant(tensor) is not None and not self._is_call_result(tensor):
            self._write_constant(tensor)
        elif self._only_passes_on(tensor):
            self._bind(tensor, self.tensor(op.inputs[0]), finish=self.is_own(op))
        elif body := self.next_towards(op):
            self._bind(tensor, body.give(tensor).marker)
        elif not self.is_own(op) or (self.outer and self.outer.is_bound(tensor)):
            self._take(tensor)
        elif use := self.writing.uses.get(tensor.name):
            self._write_use(use)
        elif not self.write_library_call(tensor):
            self._write_plain(tensor)

    def _write_plain(self, tensor: tf.Tensor) -> None:
        if tensor.op.type == "StopGradient" and self.scope.is_learnt(tensor):
            self._write_op(tensor.op)
        else:
            super()._write_maker(tensor)

    def _only_passes_on(self, tensor: tf.Tensor) -> bool:
        if tensor.op.type not in PASSES_ON or self.is_bound(tensor) or tensor.name in self.writing.uses:
            return False
        is_result = self._is_call_result(tensor) or any(
            tensor is result
            for made in self.recording.calls_behind(tensor.op)
            for result in tf.nest.flatten(made.result)
        )
        return not is_result and tensor.name not in self.recording.shaped

    def constant(self, tensor: tf.Tensor) -> np.ndarray | None:
        while tensor.name not in self.method.given and tensor.op.type in PASSES_ON:
            tensor = tensor.op.inputs[0]
        is_fixed = tensor.op.type == "Const" and tensor.name not in self.method.given
        return tf.make_ndarray(tensor.op.get_attr("value")) if is_fixed else self._size_in(tensor)

    def _size_in(self, tensor: tf.Tensor) -> np.ndarray | None:
        """The sizes that `tf.shape(x)[:2]` and its like are, where TensorFlow knew the shape."""
        op = tensor.op
        is_size = tensor.shape.rank == 0 or (tensor.shape.rank == 1 and tensor.dtype.is_integer and op.type != "Cast")
        if op.type not in ("StridedSlice", "Cast", "ConcatV2") or not is_size or tensor.name in self.method.given:
            return None
        known = [None if settings.numbers_in(each.op) else self.constant(each) for each in op.inputs]
        if any(each is None for each in known):
            return None
        value = _sliced(op, *known) if op.type == "StridedSlice" else tf.get_static_value(tensor)
        return None if value is None else np.asarray(value)

    def _write_constant(self, tensor: tf.Tensor) -> None:
        source = _past_identities(tensor)
        if source.op.type != "Const":
            self._bind(tensor, call("tf.constant", literals.array(self.constant(source)), literals.dtype(tensor.dtype)))
        elif flags := settings.of_constant(source):
            self._bind(tensor, call("tf.constant", flags, literals.dtype(tensor.dtype)))
        else:
            self._bind(tensor, self.context.constant(source, np.asarray(self.constant(source))))

    def _from_flags(self, tensor: tf.Tensor) -> str | None:
        return None if self.constant(tensor) is None else settings.of_constant(_past_identities(tensor))

    def argument(self, tensor: tf.Tensor, typed: bool = True) -> str:
        if flags := self._from_flags(tensor):
            return self.tensor(tensor) if typed else flags
        if tensor.shape.rank and self._is_call_result(tensor):
            return self.tensor(tensor)
        return super().argument(tensor, typed)

    def callback(self, body: recorder.Body, call: recorder.Call, preferred_name: str) -> str:
        """A branch may return a variable, as the one that picks a moving average does."""
        result = [x.op.outputs[0] if isinstance(x, tf.Variable) else x for x in tf.nest.flatten(body.result)]
        return super().callback(dataclasses.replace(body, result=result), call, preferred_name)

    def entries(self, vector: tf.Tensor) -> list[str] | None:
        if flags := self._from_flags(vector):
            return [ast.unparse(entry) for entry in ast.parse(flags, mode="eval").body.elts]  # type: ignore[attr-defined]
        return super().entries(vector)

    def _take(self, tensor: tf.Tensor) -> None:
        """Make `tensor` a parameter."""
        assert self.outer, tensor
        switch = is_switch(tensor) and tensor.name in self.method.given
        name = self.recording.names.get(tensor.name) or self._borrowed_name(tensor)
        parameter = self.code.add(self.top, preferred_name="training" if switch and MODE_NAME.fullmatch(name) else name)
        self._texts[tensor.name] = parameter.marker
        self.arguments.append(Argument(parameter, tensor, self.outer.tensor(tensor), switch))

    def _borrowed_name(self, tensor: tf.Tensor) -> str:
        """A method's parameter is called the same everywhere. Any other name would differ from call to call."""
        return next(
            (name for each in self.scope.methods for name, value in each.parameters.items() if value is tensor), "x"
        )

    def give(self, tensor: tf.Tensor) -> Node:
        """Return `tensor` from this call, and give the caller's variable for it."""
        assert self.outer
        if tensor not in self.returned:
            text, statement = self.tensor(tensor), self.outer.calls[self]
            name = self.outer.recording.names.get(tensor.name) or self._preferred_name(tensor, text)
            self.returned[tensor] = text, self.outer.code.add(statement.block, whole=statement, preferred_name=name)
        return self.returned[tensor][1]

    def _preferred_name(self, tensor: tf.Tensor, text: str) -> str:
        """An unnamed result takes its operand's name only if it is the same sort of thing."""
        if name := self.recording.names.get(tensor.name):
            return name
        if "cross_entropy" in text or "reduce_mean" in text:
            return "cross_entropy" if "cross_entropy" in text else "mean"
        name = super()._preferred_name(tensor, text)
        first = next(iter(tensor.op.inputs), tensor)
        is_other = first.shape.rank != tensor.shape.rank or text.startswith("self.") or tensor.op.type in _NEW_THINGS
        return "x" if name == "value" or is_other else name

    # Variables and layers.

    def member(self, member: Member) -> str:
        """Source for a layer or a variable of this body's instance."""
        instance = self.structure.instance_of.get(self.invocation)
        if not instance or member not in instance.members:
            variable = self.structure.variables_in(member)[0]
            raise declined(variable, f"{variable.name} is shared in a way that no layer can hold")
        self.touched.add(member)
        return f"self.{instance.members[member]}"

    def variable(self, variable: Op) -> str:
        if variable not in self.scope.variables:
            raise declined(variable, f"the variable {variable.name} is in no collection, or was never initialized")
        layer = self.structure.layer_of.get(variable)
        return f"{self.member(layer)}.{weight_path(layer, variable)}" if layer else self.member(variable)

    def table(self, handle: tf.Tensor, default: np.ndarray | None) -> str:
        """A constant of model.py, since a traced step may not make one."""
        table = ops.origin(handle).op
        if ops.kind(table) != "HashTable" or not all(map(is_constant, table_initializer(table).inputs[1:])):
            raise declined(table, "the model uses a lookup table that is filled or changed as the script runs")
        module = self.writing.module
        name = module.constant("table", tables.source_of(table, default, State(None), module))
        self.tables_used.add(name)
        return name

    def _write_use(self, use: LayerUse) -> None:
        if use.call:
            (self._write_recurrence if use.layers[0].is_recurrent else self._write_cell)(use)
            return
        named = {}
        if use.training is not None:
            named["training"] = self.mode(use.training)
            if named["training"] == "True" and not rules.is_under_a_switch(use.last_op):
                self.always_training.append(use.last_op)
            if use.layers[0].constructor == "BatchNorm":
                # In inference it makes no difference, so it agrees with the other calls, which can then be merged.
                is_ever_updated = any(each.writes for each in self.structure.uses if each.layers == use.layers)
                is_updated = not self.method.needed.isdisjoint(use.writes)
                named["update"] = repr(is_ever_updated if use.training is False else is_updated)
        text = call(self.member(use.layers[0]), self.given(use.input, typed=True), **named)
        self._written_uses[use] = self.add_result(use.outputs[0], text)
        self._written_uses[use].named = use.training is not None

    def _write_cell(self, use: LayerUse) -> None:
        assert use.call
        state = self.given(tf.nest.flatten(use.call.arguments["more"][0]), typed=True)
        text = call(self.member(use.layers[0]), self.given(use.input, typed=True), state)
        output, *parts = use.outputs
        node = self.code.add(self._block_of(use.last_op), text=text, order=position(use.last_op))
        node.parts = [self.code.add(node.block, whole=node, preferred_name=name) for name in ("output", "state")]
        for index, part in enumerate(parts):
            self._bind(part, f"{node.parts[1].marker}[{index}]")
        self._bind(output, node.parts[0].marker)

    def _write_recurrence(self, use: LayerUse) -> None:
        assert use.call
        given, (outputs, final) = use.call.arguments, use.call.result
        block, order = self._block_of(use.last_op), position(use.call.ops[0])
        is_static = use.call.name == "static_rnn"

        def add(text: str, name: str = "outputs") -> Node:
            return self.code.add(block, text=text, order=order, preferred_name=name, named=True)

        sequence = self.given(use.input, typed=True)
        if is_static or given["time_major"]:
            sequence = f"tf.stack({sequence}, axis=1)" if is_static else f"tf.transpose({sequence}, [1, 0, 2])"
            sequence = add(sequence, "sequences").marker
        mask = None
        if given["sequence_length"] is not None:
            lengths = self.given(given["sequence_length"], typed=True)
            mask = add(f"tf.sequence_mask({lengths}, tf.shape({sequence})[1])", "steps_taken").marker
        starts, finals = tf.nest.flatten(given["initial_state"]), tf.nest.flatten(final)
        for layer, level in zip(use.layers, recurrent.levels(given["cell"]), strict=True):
            count = 2 if layer.constructor == "LSTMCell" else 1
            start, starts = starts[:count], starts[count:]
            if any(self.scope.static(keep) not in (None, 1) for keep in (*level.before, *level.after)):
                self.always_training.append(use.last_op)
            for keep in level.before:
                sequence = add(rules.dropout(self, sequence, keep)).marker
            is_zero = all(each is None or self._is_zero(each) for each in start)
            initial = None if is_zero else self.given(start, typed=True)
            node = add(call(self.member(layer), sequence, initial_state=initial, mask=mask))
            names = ["outputs", *["cell_state", "hidden_state"][-count:]]
            node.parts = [self.code.add(block, whole=node, preferred_name=name) for name in names]
            for part in node.parts[1:]:
                self._bind(finals.pop(0), part.marker)
            sequence = node.parts[0].marker
            for keep in level.after:
                sequence = add(rules.dropout(self, sequence, keep)).marker
        if is_static:
            for index, output in enumerate(outputs):
                self._bind(output, f"{sequence}[:, {index}]")
        else:
            self._bind(outputs, f"tf.transpose({sequence}, [1, 0, 2])" if given["time_major"] else sequence)

    def _is_zero(self, state: tf.Tensor) -> bool:
        return state.name not in self.method.given and any(made.name == "zeros" for made in self._calls_giving(state))

    # Library calls and ops.

    def _calls_giving(self, tensor: tf.Tensor) -> list[LibraryCall]:
        return [made for made in self.scope.trace.calls_behind(tensor.op) if values_of(made.result) is tensor]

    def _is_call_result(self, tensor: tf.Tensor) -> bool:
        return bool(self._calls_giving(tensor))

    def write_library_call(self, tensor: tf.Tensor) -> bool:
        """Write the call whose result `tensor` is, if there is a rule for it."""
        for made in self.scope.trace.calls_behind(tensor.op):
            if made.name == "gradients" and made not in self.scope.step_calls:
                return self._write_input_gradient(made, tensor)
            is_fed_inside = any(t.name in self.method.given for op in made.ops for t in op.outputs)
            if values_of(made.result) is tensor and not is_fed_inside:
                if made.name == "dropout":
                    self.recording.shaped.discard(tensor.name)
                try:
                    self.add_result(tensor, rules.write_call(self, made))
                except rules.NoRule:
                    continue
                self.always_training += [tensor.op] if rules.always_drops(self, made) else []
                return True
        return False

    def _write_input_gradient(self, made: LibraryCall, tensor: tf.Tensor) -> bool:
        """A gradient that is part of the loss, as in a gradient penalty."""
        sources = tf.nest.flatten(made.arguments["xs"])
        index = next((n for n, result in enumerate(made.result) if result is tensor), None)
        if index is None or made.arguments["grad_ys"] is not None or made.arguments["stop_gradients"]:
            raise declined(tensor.op, "this use of tf.gradients has no form here")
        text = call(
            "tf.gradients", self.given(made.arguments["ys"], typed=True), self.given(sources[index], typed=True)
        )
        self.add_result(tensor, f"{text}[0]")
        return True

    def bind(self, value: Any, text: str) -> None:
        """Have `text` stand for a tensor from now on."""
        self._bind(value, text)

    def as_variable(self, text: str, tensor: tf.Tensor) -> Node:
        """A statement of its own for an expression, which is then computed where the script computed it."""
        node = self.code.node_of(text) or self.code.add(self.top, text=text, order=position(tensor.op))
        if not node.named and node.text:
            node.named, node.preferred_name = True, self.recording.names.get(tensor.name, "loss")
        return node

    def add_result(self, tensor: tf.Tensor, text: str) -> Node:
        name = self._preferred_name(tensor, text)
        node = self.code.add(self._block_of(tensor.op), text=text, order=position(tensor.op), preferred_name=name)
        self._bind(tensor, node.marker, finish=True)
        return node

    def _write_op(self, op: Op) -> Node:
        if op in self._written:
            return self._written[op]
        if ops.kind(op) in _NOT_IN_A_MODEL:
            raise declined(op, f"the step takes {op.name}, a {op.type}, from something other than a pipeline or a feed")
        if ops.kind(op) in ("Exit", "NextIteration") or op.type.startswith("TensorArray"):
            raise declined(op, "the model has a tf.while_loop over a TensorArray, as tf.scan and decoders do")
        if steps.writes_variable(op):
            return self._write_assignment(op)
        text = self.special_op(op) or rules.OP_RULES.get(op.type, lambda _: None)(Site(self, op))
        self._written[op] = self.add_result(op.outputs[0], text) if text else super()._write_op(op)
        return self._written[op]

    def special_op(self, op: Op) -> str | None:
        """Source for an op that only some bodies know how to write."""
        return None

    def _write_assignment(self, op: Op) -> Node:
        method = _METHODS.get(op.type.removesuffix("VariableOp"))
        if not method:
            raise declined(op, f"a variable is changed by {op.type}, which has no form here")
        variable = self.variable(steps.written_variable(op))
        change = self._change_of_average(op, variable) or self.argument(op.inputs[1], typed=False)
        text = call(f"{variable}.{method}", change)
        self._written[op] = self.code.add(self._block_of(op), text=text, order=position(op))
        self._as_effect(self._written[op])
        for output in op.outputs:
            self._bind(output, variable)
        return self._written[op]

    def _change_of_average(self, write: Op, variable: str) -> str | None:
        """What a moving average loses at each step, as one expression."""
        product = write.inputs[1].op
        if product.type != "Mul" or product.inputs[0].op.type != "Sub":
            return None
        (average, value), share = product.inputs[0].op.inputs, product.inputs[1]
        if variable_behind(average) is not steps.written_variable(write):
            return None
        behind = ops.reachable([share.op], lambda op: [each.op for each in op.inputs])
        is_open = any(settings.numbers_in(op) or self.is_bound(each) for op in behind for each in op.outputs)
        known = None if is_open or any(op.type.startswith("Placeholder") for op in behind) else folded(share)
        text = self.tensor(share) if known is None or np.ndim(known) else _short_share(float(known))
        return f"({variable} - ({self.tensor(value)})) * ({text})"

    def perform(self, write: Op, use: LayerUse | None) -> None:
        """Make sure that a write happens, though nothing may use its value. `use` is the layer call that makes it."""
        op = use.last_op if use else write
        for made in self.recording.calls_behind(op):
            is_inside = any(position(op) in body.span for body in made.bodies)
            if is_inside and self.is_own(self._members(made)[-1]) and self._is_writable(made):
                self._as_effect(self._write_call(made))
        if body := self.next_towards(op):
            self._as_effect(self.calls[body])
            body.perform(write, use)
        elif use:
            self.tensor(use.outputs[0])
            self._written_uses[use].named = True
            self._as_effect(self._written_uses[use])
        else:
            self._write_op(write)

    # What the rules ask for.

    def given(self, value: Any, typed: bool = False) -> str:
        if isinstance(value, tf.Variable):
            return self.tensor(value.op.outputs[0])
        if isinstance(value, tf.SparseTensor):
            return self.value(value)
        if isinstance(value, tf.IndexedSlices):
            return self.tensor(value.values)
        if isinstance(value, tf.Tensor):
            return self.tensor(value) if typed else self.argument(value, typed=False)
        if isinstance(value, tf.TensorShape):
            return literals.shape(value)
        if isinstance(value, list | tuple):
            return f"[{', '.join(self.given(item, typed) for item in value)}]"
        if isinstance(value, np.ndarray) and not literals.is_small(value):
            return self.module.stored("values", value)
        return settings.source_of(value.value if isinstance(value, tf.compat.v1.Dimension) else value)

    def mode(self, training: Any) -> str:
        if tf.is_tensor(training):
            return self.given(training, typed=True)
        stack = self.structure.chain(self.invocation)[1:]
        passed = [
            v for each in stack for name, v in each.values.items() if MODE_NAME.fullmatch(name.rpartition(".")[2])
        ]
        return MODES[bool(training)] if any(value is bool(training) for value in passed) else repr(bool(training))

    def schedule(self, source: str) -> str:
        return source

    # The result.

    def finish(self, source_of_call: Callable[[Body], str]) -> None:
        """Fill in the inner calls, whose functions must be known by now."""
        for body, statement in self.calls.items():
            statement.text = source_of_call(body)
            statement.parts = [body.returned[tensor][1] for tensor in body.results_in_order()]
            if len(statement.parts) == 1:
                (result,) = statement.parts
                result.text, result.order, result.named, result.whole = statement.text, statement.order, True, None
                effects = statement.block.effects
                effects[:] = [result if node is statement else node for node in effects]

    def _origin_comment(self, nodes: list[Node]) -> list[str]:
        made, positions = self.recording.operations, [round(node.order % LATER) for node in nodes]
        members = [made[position] for position in positions if 0 < position < len(made)]
        return self.structure.origin_comment(members, self.invocation, self.module)

    def results_in_order(self) -> list[tf.Tensor]:
        return sorted(self.returned, key=lambda tensor: (position(tensor.op), tensor.value_index))

    def lines(self) -> tuple[list[str], list[str]]:
        """The names of `arguments`, and the statements."""
        signature = list(self.invocation.parameters)
        outermost = list(self.method.parameters)
        order = {name: index for index, name in reversed(list(enumerate(signature + outermost)))}
        self.arguments.sort(key=lambda each: (each.is_switch, order.get(each.parameter.preferred_name, len(order))))
        self.top.parameters = [argument.parameter for argument in self.arguments]
        self.top.result = ", ".join(self.returned[tensor][0] for tensor in self.results_in_order()) or "None"
        self.keep_reads_in_place()
        self.keep_operands_first()
        return self.code.write(self.top, {*self.module.names, "self", "mask"})

    def keep_operands_first(self) -> None:
        """A call is placed by one of its ops, and may take something that the script made after that one."""
        statements = [node for node in self.code.statements_under(self.top) if node.block is self.top and node.text]
        operands = {node: [each.whole or each for each in self.code.within(node.text)] for node in statements}
        for node in graphlib.TopologicalSorter(operands).static_order():
            if (latest := max((each.order for each in operands.get(node, ()) if each.text), default=-2)) >= node.order:
                node.order = latest + 1e-3

    def keep_reads_in_place(self) -> None:
        """An expression that reads a variable must not be nested in a statement that comes after a write."""
        if any(steps.writes_variable(op) for op in self._written if isinstance(op, tf.Operation)):
            for node in self.code.statements_under(self.top):
                is_for_a_write = any(node in self.code.within(effect.text) for effect in node.block.effects)
                node.named = node.named or ("self." in node.text and not is_for_a_write)


def _short_share(share: float) -> str:
    """1 - 0.9 is 0.1, less the float32 rounding of 0.9."""
    return repr(round(share, 7) if share > 5e-4 else float(f"{share:.7g}"))


def _sliced(op: Op, vector: Any, begin: Any, end: Any, strides: Any) -> np.ndarray | None:
    """What a StridedSlice takes from a vector. None for any other use of it."""
    if vector.ndim != 1 or len(begin) != 1 or op.get_attr("ellipsis_mask") or op.get_attr("new_axis_mask"):
        return None
    if op.get_attr("shrink_axis_mask"):
        return np.asarray(vector[begin[0]])
    start, stop = (None if op.get_attr(mask) else at[0] for mask, at in (("begin_mask", begin), ("end_mask", end)))
    return np.asarray(vector[start : stop : strides[0]])


def _past_identities(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type in PASSES_ON:
        tensor = tensor.op.inputs[0]
    return tensor


def weight_path(layer: Any, variable: Op) -> str:
    """The attributes that lead from a layer to one of its weights."""
    name = next(name for name, weight in layer.weights.items() if weight is variable)
    return f"cell.{name}" if layer.is_recurrent else name


def _plain_name(name: str) -> str:
    return {"input": "inputs", "self": "x"}.get(name.strip("_"), name.strip("_"))
