"""Writes one method of the Trainer: all of a run that is not inside one of the model's functions."""

from __future__ import annotations

from typing import Any, Protocol

import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, indented
from tf1compat.codegen.statements import Node
from tf1compat.codegen.training import optimizers, polish, settings
from tf1compat.codegen.training.bodies import LATER, Body, Writing
from tf1compat.codegen.training.gradients import TAPE_GRADIENT, Gradients, Lists
from tf1compat.codegen.training.scope import declined, is_switch, variable_behind
from tf1compat.codegen.training.structure import Member
from tf1compat.codegen.training.tracing import LibraryCall, position
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import loop_of
from tf1compat.graph.ops import Op

_END_OF_TAPE = "END_OF_TAPE"


class Attributes(Lists, Protocol):
    """What a method may ask of the Trainer. Each answer is source that starts with `self.`."""

    def member(self, member: Member) -> str: ...

    def optimizer(self, update: LibraryCall) -> optimizers.Optimizer: ...

    def averages(self, update: LibraryCall) -> str: ...

    def schedule(self, source: str) -> str: ...

    def penalties(self, terms: list[tf.Tensor]) -> tuple[list[tf.Tensor], list[str]]:
        """Those of the terms of a sum that are no layer's regularizers, and the lists that hold the others."""


class Step(Body):
    def __init__(self, writing: Writing, trainer: Attributes, module: Module) -> None:
        super().__init__(writing, writing.structure.root, None, module)
        self.trainer, self.gradients = trainer, Gradients(self, trainer)
        self._writes: list[Op] = []
        for name, value in self.method.parameters.items():
            self.top.parameters.append(self.code.add(self.top, preferred_name=name))
            self.bind(value, self.top.parameters[-1].marker)
        # A dataset gives its batches their shapes.
        self._unfinished.clear()
        for tensor in self.method.defaults:
            default = tensor.op.inputs[0]
            self.bind(tensor, self.argument(default) if is_switch(tensor) else self._typed_constant(default))

    def _typed_constant(self, tensor: tf.Tensor) -> str:
        return self.context.constant(tensor, tf.get_static_value(tensor))

    def write(self) -> None:
        needed, covered = self.method.needed, set()
        for made in self.scope.step_calls:
            if made.name != "gradients" and (
                writes := [op for op in made.ops if op in needed and steps.writes_variable(op)]
            ):
                (self._write_update if made.name == "apply_gradients" else self._write_averages)(made)
                self._writes += writes
                covered.update(made.ops)
        by_write = {write: use for use in self.structure.uses for write in use.writes}
        for op in ops.in_order(needed - covered):
            if steps.writes_variable(op):
                self.perform(op, by_write.get(op))
                if op not in by_write and self.is_own(op):
                    self._writes.append(op)
        self.top.result = self._nest(self.method.results)

    def _nest(self, value: Any) -> str:
        if isinstance(value, dict):
            return literals.mapping(list(value), list(map(self._nest, value.values())))
        if isinstance(value, list):
            return f"[{', '.join(map(self._nest, value))}]"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            name, fields = type(value).__name__, list(value._fields)
            self.module.imports.add("from collections import namedtuple")
            self.module.constant(name, f"namedtuple({name!r}, {fields!r})", exact=True)
            return call(name, *map(self._nest, value))
        if isinstance(value, tuple):
            return f"({''.join(f'{self._nest(item)},' for item in value)})"
        return "None" if value is None else self.value(value)

    def _statement(self, text: str, op: Op) -> None:
        self._as_effect(self.code.add(self.top, text=text, order=position(op)))

    def _write_update(self, update: LibraryCall) -> None:
        optimizer, pairs = self.trainer.optimizer(update), optimizers.pairs_of(update)
        own = [op for op in update.ops if op in self.method.needed and steps.writes_variable(op)]
        if loop_of(own[0]) is not None:
            raise declined(own[0], "the optimizer runs inside a tf.cond or a tf.while_loop")
        variables = [variable for _, variable in pairs]
        if gradients := self.gradients.whole(pairs):
            listed = self.trainer.variable_list(variables)
        else:
            gradients = f"[{', '.join(self._gradient(gradient) for gradient, _ in pairs)}]"
            listed = self.trainer.variable_list(variables, in_order=True)
        if any(isinstance(gradient, tf.IndexedSlices) for gradient, _ in pairs):
            if not optimizer.kind.sparse:
                raise declined(
                    own[0], f"{type(optimizer.old).__name__} treats sparse gradients as no Keras optimizer does"
                )
            if optimizer.kind.sparse == "dense":
                text = f"[tf.convert_to_tensor(gradient) for gradient in {gradients}]"
                remark = "Keras would treat the repeated rows of a sparse gradient differently."
                order = position(own[0]) - 0.5
                gradients = self.code.add(
                    self.top, text=text, order=order, preferred_name="gradients", remark=remark
                ).marker
        if tf.is_tensor(optimizer.rate):
            rate = self.given(optimizer.rate, typed=True)
            rate = rate if optimizer.rate.dtype.base_dtype == tf.float32 else f"tf.cast({rate}, tf.float32)"
            self._statement(f"self.{optimizer.attribute}.learning_rate.assign({rate})", own[0])
        self._statement(call(f"self.{optimizer.attribute}.apply", gradients, listed), own[0])
        if (counter := update.arguments["global_step"]) is not None:
            self._statement(f"{self.variable(variable_behind(counter))}.assign_add(1)", own[-1])

    def _gradient(self, gradient: Any) -> str:
        if not isinstance(gradient, tf.IndexedSlices):
            return self.tensor(gradient)
        parts = [gradient.values, gradient.indices, gradient.dense_shape]
        return call("tf.IndexedSlices", *(self.tensor(part) for part in parts if part is not None))

    def _write_averages(self, update: LibraryCall) -> None:
        count = update.arguments["self"]._num_updates
        arguments = [] if count is None else [self.given(count, typed=True)]
        last = max((op for op in update.ops if op in self.method.needed), key=position)
        self._statement(call(f"{self.trainer.averages(update)}.update", *arguments), last)

    # What differs from the body of a layer.

    def member(self, member: Member) -> str:
        return self.trainer.member(member)

    def schedule(self, source: str) -> str:
        return self.trainer.schedule(source)

    def write_library_call(self, tensor: tf.Tensor) -> bool:
        for made in self.scope.trace.calls_behind(tensor.op):
            if made.name == "gradients" and made in self.scope.step_calls:
                self.bind(tensor, self.gradients.single(made, tensor))
                return True
            if made.name == "global_norm" and made.result is tensor:
                pairs = self.gradients.with_variables([each for each in made.arguments["t_list"] if each is not None])
                if pairs and (gradients := self.gradients.whole(pairs)):
                    self.add_result(tensor, call("tf.linalg.global_norm", gradients))
                    return True
        return super().write_library_call(tensor)

    def special_op(self, op: Op) -> str | None:
        if op.type != "AddN":
            return None
        others, lists = self.trainer.penalties(list(op.inputs))
        squared = [variable_behind(term.op.inputs[0]) if term.op.type == "L2Loss" else None for term in others]
        if len(others) > 2 and all(squared) and len(set(squared)) == len(squared):
            variables = self.trainer.variable_list([variable for variable in squared if variable])
            others, lists = [], [*lists, f"[tf.nn.l2_loss(variable) for variable in {variables}]"]
        if not lists:
            return None
        terms = [*map(self.tensor, others), *(f"*{each}" for each in lists)]
        return call("tf.add_n", lists[0] if len(terms) == 1 else f"[{', '.join(terms)}]")

    # Laying it out.

    def source(self) -> tuple[list[str], list[str]]:
        """The names of the parameters, and the statements: those under the tape, the other reads, then the writes."""
        statements = [node for node in self.code.statements_under(self.top) if node.block is self.top]
        after_writes = {position(op) for op in ops.descendants(self._writes, self.method.needed)}
        late = {node for node in statements if round(node.order) in after_writes and node not in self._call_nodes()}
        taped = set(self.code.needed_by(self.gradients.losses))
        for node in statements:
            node.named = node.named or (bool(self._writes) and self._reads_changing(node))
            if late.intersection(self.code.needed_by([node]) if late and node not in taped else [node]):
                late.add(node)
        has_tape = bool(taped) and taped.isdisjoint(late)
        for node in statements:
            if not has_tape:
                node.text = node.text.replace(f"{TAPE_GRADIENT}(", "tf.gradients(")
            node.order += 2 * LATER if node in late else LATER if has_tape and node not in taped else 0
        if has_tape:
            self._as_effect(self.code.add(self.top, text=_END_OF_TAPE, order=LATER / 2))
        self.keep_operands_first()
        names, lines = self.code.write(
            self.top, {*self.module.names, *self.writing.module.names, "self", "tape", "flags"}
        )
        switches = [
            name for name, value in zip(names, self.method.parameters.values(), strict=True) if is_switch(value)
        ]
        lines = polish.branches_as_python(polish.with_modes_as_bools(lines), [*switches, "True", "False"])
        lines = polish.with_direct_return(polish.without_defaults(lines))
        if has_tape:
            end = lines.index(_END_OF_TAPE)
            is_reused = sum(line.count(f"{TAPE_GRADIENT}(") for line in lines) > 1
            opening = f"with {call('tf.GradientTape', persistent=is_reused or None)} as tape:"
            lines = [opening, *indented(lines[:end]), *lines[end + 1 :]]
        return names, [settings.in_trainer(line) for line in lines]

    def _call_nodes(self) -> set[Node]:
        """A layer that waits for the moving statistics of another is no later than the rest of the model."""
        return {node for statement in self.calls.values() for node in (statement, *statement.parts)}

    def _reads_changing(self, node: Node) -> bool:
        """Such an expression must not be nested in a statement that comes after a write."""
        is_for_a_write = any(node in self.code.within(effect.text) for effect in self.top.effects)
        return "self." in node.text and not is_for_a_write and node not in self.code.needed_by(self.gradients.losses)
