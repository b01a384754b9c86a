"""Turns a fragment of the script's graph into the source of a function, working back from its outputs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.codegen import call_rules, literals, op_rules, python_functions, raw_ops
from tf1compat.codegen.context import Context
from tf1compat.codegen.recorder import Body, Call
from tf1compat.codegen.site import NotOnBatches, Site
from tf1compat.codegen.statements import Block, Code, Node
from tf1compat.engines import schedule
from tf1compat.graph import ops
from tf1compat.graph.ops import Op, Value
from tf1compat.pipeline.fragments import Fragment

_PASSES_ON = {"Identity", "Snapshot", "StopGradient", "ReadVariableOp", "PlaceholderWithDefault", "Enter", "RefEnter"}
_PASSES_ON |= {"Print", *ops.SWITCHES}
_EFFECTS = {"Assert", "Print", *ops.PYTHON}
#: A mere subscript, such as `features["label"]`, needs no variable to be returned.
_PICK = re.compile(r"\0\d+\0(\[[^]:]*\])+")
_BY_HAND = "Port this pipeline by hand, and check the port with `tf1compat compare --against`."


class Decoder:
    """With `batched`, the function takes a whole batch; NotOnBatches is raised if it cannot."""

    def __init__(self, fragment: Fragment, preferred_names: list[str], context: Context, batched: bool = False) -> None:
        self.context, self.module, self.recording, self.code = context, context.module, context.recording, Code()
        self.fragment = fragment = context.as_recorded(fragment)
        self.top = Block()
        self.code.origin_comment = self._origin_comment
        self.tables: dict[str, Node] = {}
        self._texts: dict[str, str] = {}
        #: Tensors that have source, but not yet the script's name and shape.
        self._unfinished: set[str] = set()
        self._sparse: dict[tuple[str, ...], str] = {}
        self._lists: dict[str, int] = {}
        self._written: dict[Call | Op, Node] = {}
        self._arguments: dict[Call, dict[str, Any] | None] = {}
        self._blocks: list[tuple[Callable[[Op], bool], Block]] = []
        self._count: Node | None = None
        varying = [t for op in schedule.varying_ops(fragment) for t in op.outputs] + fragment.input_tensors
        self._batched = {tensor.name for tensor in varying} if batched else set()
        for value, preferred_name in zip(fragment.inputs, preferred_names, strict=True):
            self.top.parameters.append(self.code.add(self.top, preferred_name=preferred_name))
            self._bind(value, self.top.parameters[-1].marker)

    def results(self, shapes: Iterable[tuple[int | None, ...] | None]) -> list[Node]:
        """A variable for each output, checked against what its queue insisted on."""
        if self._batched and not all(self.is_batched(tensor) for tensor in self.fragment.outputs):
            raise NotOnBatches
        texts = [self.value(value) for value in self.fragment.outputs]
        self._add_effects()
        nodes = []
        for value, text, shape in zip(self.fragment.outputs, texts, shapes, strict=True):
            if shape is not None and not value.shape.is_subtype_of(tf.TensorShape(shape)):
                text = self.with_shape(text, value, tf.TensorShape(shape), bool(self._batched))
            last = ops.tensors_of([value])[-1]
            node = self.code.node_of(text) or self.code.add(
                self.top, text=text, order=Node.LAST, preferred_name=self._preferred_name(last, text)
            )
            node.named = node.named or (len(texts) > 1 and not _PICK.fullmatch(node.text))
            nodes.append(node)
        return nodes

    def _add_effects(self) -> None:
        """A traced function runs its assertions without being told to, so each is a plain statement."""
        for op in (op for op in self.fragment.ops if ops.kind(op) in _EFFECTS):
            for call in self.recording.calls_behind(op):
                if self._is_writable(call) and not self._is_plain_op(call):
                    self._as_effect(self._write_call(call))
                    if not any(self.recording.position(op) in body.span for body in call.bodies):
                        break
            else:
                self._as_effect(self._write_op(op))

    def _as_effect(self, node: Node) -> None:
        if node not in node.block.effects:
            node.block.effects.append(node)

    def _origin_comment(self, nodes: list[Node]) -> list[str]:
        if not self.module.origins:
            return []
        made = self.recording.operations
        return self.module.origins.comment(made[round(node.order)] for node in nodes if 0 < node.order < len(made))

    # What the rules ask for.

    def is_batched(self, tensor: tf.Tensor) -> bool:
        return tensor.name in self._batched

    def length_of(self, marker: str) -> int | None:
        return self._lists.get(marker)

    def count(self) -> str:
        """The number of rows in the batch."""
        if not self._count:
            self._count = self.code.add(
                self.top, text=f"tf.shape({self.top.parameters[0].marker})[0]", preferred_name="count"
            )
            self._count.named = True
        return self._count.marker

    def with_shape(self, text: str, tensor: tf.Tensor, shape: tf.TensorShape, batched: bool) -> str:
        if shape.rank is None:
            return f"tf.ensure_shape({text}, None)"
        sizes = self.module.flags.dimensions(tensor, shape.as_list())
        return f"tf.ensure_shape({text}, [{', '.join(['None', *sizes] if batched else sizes)}])"

    def table(self, handle: tf.Tensor, default: np.ndarray | None) -> str:
        name = self.context.table(ops.origin(handle).op, default)
        if name not in self.tables:
            self.tables[name] = self.code.add(self.top, preferred_name=name)
            self.top.parameters.append(self.tables[name])
        return self.tables[name].marker

    def _passed_on_from(self, tensor: tf.Tensor) -> tf.Tensor:
        while tensor.name not in self._texts and tensor.op.type in _PASSES_ON:
            tensor = tensor.op.inputs[0]
        return tensor

    def constant(self, tensor: tf.Tensor) -> np.ndarray | None:
        tensor = self._passed_on_from(tensor)
        if tensor.op.type == "Const" and not any(tensor is given for given in self.fragment.input_tensors):
            return tf.make_ndarray(tensor.op.get_attr("value"))
        return self.context.variable(tensor.op)

    def entries(self, vector: tf.Tensor) -> list[str] | None:
        """Each entry of an integer vector, if it was made from them."""
        value = tf.get_static_value(vector) if vector.op.type in ("Fill", "OnesLike") else self.constant(vector)
        if value is not None:
            return self.rows(vector, value) if value.ndim == 1 and value.size <= 16 else None
        if vector.op.type != "Pack" or vector.shape.rank != 1 or self.is_batched(vector):
            return None
        return [self.argument(entry, typed=False) for entry in vector.op.inputs]

    def rows(self, tensor: tf.Tensor, value: np.ndarray) -> list[str]:
        return self.module.flags.entries(self._passed_on_from(tensor).op, value)

    def argument(self, tensor: tf.Tensor, typed: bool = True) -> str:
        """Source for a function's argument, which is a bare literal where that converts to the same tensor."""
        value = self.constant(tensor)
        # An empty literal has no dtype, and only an empty vector keeps its shape.
        spelled = value is not None and literals.is_small(value) and (value.size or (value.ndim == 1 and not typed))
        if spelled and (not typed or tensor.dtype.base_dtype in literals.DEFAULT_DTYPES):
            return self.module.flags.literal(self._passed_on_from(tensor).op, np.asarray(value))
        anonymous = tensor.name not in self._texts and tensor.name not in self.recording.names
        is_stacked = tensor.dtype == tf.int32 and tensor.op.type == "Pack"
        if not typed and is_stacked and anonymous and (entries := self.entries(tensor)):
            return f"[{', '.join(entries)}]"
        return self.tensor(tensor)

    def value(self, value: Value) -> str:
        if not isinstance(value, tf.SparseTensor):
            return self.tensor(value)
        parts = [self.tensor(tensor) for tensor in ops.tensors_of([value])]
        return self._sparse.get(tuple(parts)) or literals.call("tf.SparseTensor", *parts)

    def tensor(self, tensor: tf.Tensor) -> str:
        """Source for a tensor, to which a subscript can be added."""
        if tensor.name not in self._texts:
            self._write_maker(tensor)
        text, name = self._texts[tensor.name], self.recording.names.get(tensor.name)
        if tensor.name in self._unfinished:
            self._unfinished.remove(tensor.name)
            text = self._texts[tensor.name] = self._finish(tensor, text, name)
        if (node := self.code.node_of(text)) and not node.tensor:
            node.tensor = tensor.name
        return text

    def _finish(self, tensor: tf.Tensor, text: str, name: str | None) -> str:
        """Add the script's `set_shape` and the script's name."""
        fields = {"order": self.recording.position(tensor.op) + 0.1, "named": bool(name)}
        if tensor.name in self.recording.shaped:
            checked = self.with_shape(text, tensor, tensor.shape, self.is_batched(tensor))
            return self.code.add(
                self._block_of(tensor.op), text=checked, preferred_name=self._preferred_name(tensor, text), **fields
            ).marker
        node = self.code.node_of(text)
        if name and node and node.text and not node.named:
            node.preferred_name, node.named = name, True
        elif name and not node and not text.endswith(".values"):
            return self.code.add(self._block_of(tensor.op), text=text, preferred_name=name, **fields).marker
        return text

    def callback(self, body: Body, call: Call, preferred_name: str) -> str:
        """A nested function, for `tf.cond` and its kin."""
        outer = self._block_of(self._members(call)[0])
        block = Block(outer)
        self._blocks.append((lambda op: self.recording.position(op) in body.span, block))
        values = tf.nest.flatten(body.parameters)
        if call.composite.name == "map_fn" and len(values) > 1:
            block.parameters = [self.code.add(block, preferred_name="parts")]
            texts = [f"{block.parameters[0].marker}[{index}]" for index in range(len(values))]
        else:
            block.parameters = [
                self.code.add(block, preferred_name=self._preferred_name(value, "")) for value in values
            ]
            texts = [parameter.marker for parameter in block.parameters]
        for value, text in zip(values, texts, strict=True):
            self._bind(value, text)
        results = [
            self.value(value) if isinstance(value, tf.Tensor | tf.SparseTensor) else literals.array(value)
            for value in tf.nest.flatten(body.result)
        ]
        block.result = f"({', '.join(results)},)" if preferred_name == "step" else literals.sequence(results)
        return self.code.add(outer, function=block, preferred_name=preferred_name, order=call.span[-1] - 0.1).marker

    # Finding what made a tensor.

    def _bind(self, value: Any, text: str, finish: bool = False) -> None:
        if isinstance(value, tf.SparseTensor):
            parts = tuple(f"{text}.{part}" for part in ("indices", "values", "dense_shape"))
            self._sparse[parts] = text
            self._texts |= {tensor.name: part for tensor, part in zip(ops.tensors_of([value]), parts, strict=True)}
        elif isinstance(value, tf.Tensor):
            self._texts[value.name] = text
            if finish or value.name in self.recording.shaped:
                self._unfinished.add(value.name)

    def _write_maker(self, tensor: tf.Tensor) -> None:
        op = tensor.op
        for call in self.recording.calls_behind(op):
            made = ops.tensors_of(v for _, v in call_rules.results(call) if isinstance(v, tf.Tensor | tf.SparseTensor))
            if any(result is tensor for result in made) and not self._is_plain_op(call) and self._is_writable(call):
                self._write_call(call)
                return
        value = self.constant(tensor)
        if op.type in _PASSES_ON:
            self._bind(tensor, self.tensor(op.inputs[0]), finish=True)
        elif value is not None:
            text, preferred_name = self.context.constant(tensor, value), self.context.name_of_constant(tensor)
            self._bind(
                tensor,
                text
                if "ARRAYS[" not in text
                else self.code.add(self.top, text=text, preferred_name=preferred_name).marker,
            )
        else:
            self._write_op(op)

    def _members(self, call: Call) -> list[Op]:
        return self.recording.operations[call.span.start : call.span.stop]

    def _is_plain_op(self, call: Call) -> bool:
        made = [op for op in self._members(call) if op.type != "Const"]
        return len(made) == 1 and made[0].type in op_rules.RULES and not call.bodies

    def _is_writable(self, call: Call) -> bool:
        if call not in self._arguments:
            members = self._members(call)
            dequeues = any(ops.kind(op) in ops.ELEMENT_SOURCES for op in members)
            self._arguments[call] = (
                None if dequeues else call_rules.arguments_of(call, members, self.context.graph_seed)
            )
        return self._arguments[call] is not None

    def _block_of(self, op: Op) -> Block:
        # An inner function is met after the one around it.
        return next((block for holds, block in reversed(self._blocks) if holds(op)), self.top)

    def _write_call(self, call: Call) -> Node:
        if call not in self._written:
            members = self._members(call)
            batched = any(self.is_batched(tensor) for op in members for tensor in op.outputs)
            block = self._block_of(members[0])
            if not call.bodies:
                # The call is written with its own arguments, from which these constants were made.
                self.module.flags.written.update(members)
            text = call_rules.write(self, call, self._arguments[call] or {}, batched)
            made = [(p, v) for p, v in call_rules.results(call) if isinstance(v, tf.Tensor | tf.SparseTensor)]
            made = [(p, v) for p, v in made if self.recording.position(ops.tensors_of([v])[-1].op) in call.span]
            preferred_name = (
                "features" if "parse" in call.composite.name else "columns" if "csv" in call.composite.name else ""
            )
            node = self._written[call] = self.code.add(
                block, text=text, order=call.span[-1], named=bool(preferred_name)
            )
            if "sequence_example" in call.composite.name:
                kinds = ("context", "sequences", "lengths")[: len(call.result)]
                node.parts = [self.code.add(block, whole=node, preferred_name=kind) for kind in kinds]
                for path, value in made:
                    self._bind(value, node.parts[int(path[1])].marker + path[3:], finish=True)
                return node
            self._bind_results(node, made, len(call_rules.results(call)), preferred_name, call.bodies)
        return self._written[call]

    def _write_op(self, op: Op) -> Node:
        if op in self._written:
            return self._written[op]
        site, remark = Site(self, op), ""
        if ops.kind(op) in ops.ELEMENT_SOURCES | ops.QUEUES | {"Placeholder", "Exit", "NextIteration", "HashTable"}:
            what = "a tf.while_loop that carries more than plain tensors" if op.type == "Exit" else op.type
            raise ops.declined(op, f"the decoder uses {what}, which cannot be written as source", _BY_HAND)
        if site.batched and op.type not in op_rules.ON_BATCHES:
            raise NotOnBatches
        paths = raw_ops.output_paths(op)
        if op.type in ("Merge", "RefMerge"):
            text, paths = self._merge(op), [""]
        elif ops.kind(op) in ops.PYTHON:
            text, paths = python_functions.write(site), [""] if len(paths) == 1 else paths
        elif not (text := op_rules.RULES.get(op.type, lambda _: None)(site) or ""):
            if site.batched:
                raise NotOnBatches
            text, remark = raw_ops.write(site)
        node = self._written[op] = self.code.add(
            self._block_of(op), text=text, order=self.recording.position(op), remark=remark
        )
        outputs = [] if op.type == "Print" else list(zip(paths, op.outputs, strict=False))
        self._bind_results(node, outputs, len(outputs), "")
        return node

    def _bind_results(
        self, node: Node, made: list[tuple[str, Any]], count: int, preferred_name: str, bodies: Sequence[Body] = ()
    ) -> None:
        names = self.recording.names
        tensors = [value.values if isinstance(value, tf.SparseTensor) else value for _, value in made]
        is_list = [path for path, _ in made] == [f"[{index}]" for index in range(count)]
        node.preferred_name = preferred_name or (
            self._preferred_name(tensors[0], node.text) if [path for path, _ in made] == [""] else "parts"
        )
        if is_list and count and (bodies or sum(tensor.name in names for tensor in tensors) * 2 >= count):
            for index, tensor in enumerate(tensors):
                # What a branch returns, or a loop carries, is the best clue to an unnamed result.
                nests = [tf.nest.flatten(nest) for body in bodies for nest in (body.parameters, body.result)]
                alike = [tensor, *(nest[index] for nest in nests if len(nest) == count)]
                found = (names.get(getattr(value, "name", "")) for value in alike)
                node.parts.append(
                    self.code.add(node.block, whole=node, preferred_name=next(filter(None, found), "part"))
                )
            for part, (_, value) in zip(node.parts, made, strict=True):
                self._bind(value, part.marker)
            return
        if is_list:
            self._lists[node.marker] = count
        for (path, value), tensor in zip(made, tensors, strict=True):
            if isinstance(value, tf.SparseTensor) and not path and tensor.name in names:
                node.named = True
            self._bind(value, node.marker + path, finish=True)

    def _preferred_name(self, tensor: tf.Tensor, text: str) -> str:
        """The script's name for a tensor, or else that of the feature or variable that it is made from."""
        if name := self.recording.names.get(tensor.name):
            return name
        return self.code.guess_name(text)

    def _merge(self, merge: Op) -> str:
        """A `merge` of `switch`es that the script wired itself, as slim's `apply_with_random_selector` does."""
        outer, cases = self._block_of(merge), []
        guarded = ops.guarded(ops.in_order(ops.ancestors([merge], stop_at=ops.ELEMENT_SOURCES)))
        for result in merge.inputs:
            members = ops.reachable([result.op], lambda op: () if op.type in ops.SWITCHES else ops.parents(op))
            exits = [t for t in (result, *(t for op in members for t in op.inputs)) if t.op.type in ops.SWITCHES]
            tests = {(ops.origin(t.op.inputs[1]).name, t.value_index) for t in exits if t.op in members}
            if len(tests) != 1 or merge.outputs[1].consumers() or merge in guarded:
                raise ops.declined(merge, "this control flow cannot be written as tf.cond or tf.case", _BY_HAND)
            test = self.tensor(exits[0].op.inputs[1])
            block = Block(outer)
            self._blocks.append((((members & guarded) - {t.op for t in exits}).__contains__, block))
            block.result = self.tensor(result)
            function = self.code.add(
                outer, function=block, preferred_name="branch", order=self.recording.position(merge) - 0.1
            )
            cases.append(f"({test if exits[0].value_index else f'~{test}'}, {function.marker})")
        return f"tf.case([{', '.join(cases)}])"
