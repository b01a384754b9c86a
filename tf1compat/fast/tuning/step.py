"""A copy of all that one kind of `sess.run` computes, which can be rewritten without touching the script's graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TypeAlias

import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import function_names, is_stateful, old_control_flow, reroute, set_control_inputs
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import Run

GraphDef: TypeAlias = tf.compat.v1.GraphDef
Shape = tuple[int | None, ...]
#: Stateful ops whose state is in a variable, or lasts for one run. A copy of one does just what it does.
_COPYABLE = ops.VARIABLES | {"ReadVariableOp", "ResourceGather", "VariableShape", "Assert", "CheckNumerics"}
_COPYABLE_FAMILIES = ("TensorArray", "Stack")
_LARGEST_COPIED_CONSTANT = 1 << 18


class Outline:
    """Divides a run's ops into those that can be copied, and those that must stay the script's own.

    The latter are `kept`: a dequeue, a `py_func`, or a seeded random op, whose place in its stream would be lost.
    """

    def __init__(self, run: Run, shapes: Mapping[str, Shape]) -> None:
        """`shapes` says, by name, what the copy may assume of each fed tensor."""
        self.graph, self.fetched, self.targets = run.session.graph, run.fetched, run.targets
        needed, fed, functions = run.needed_ops(), run.fed_names, function_names(self.graph)
        self.kept = {op for op in needed if not _can_copy(op, functions)}
        self._check_kept(needed)
        self.copied = ops.in_order(needed - self.kept)
        used = [*self.fetched, *(tensor for op in self.copied for tensor in op.inputs)]
        #: What kept ops take from the copy.
        self.given = distinct(
            tensor for op in self.kept for tensor in op.inputs if tensor.op not in self.kept or tensor.name in fed
        )
        #: What the copy takes from the run's feeds.
        self.fed = distinct(tensor for tensor in [*used, *self.given] if tensor.name in fed)
        #: What the copy takes from kept ops.
        self.taken = distinct(tensor for tensor in used if tensor.op in self.kept and tensor.name not in fed)
        self.variables = [op for op in self.copied if ops.kind(op) in ops.VARIABLES]
        self.shapes = {tensor.name: shapes[tensor.name] for tensor in self.fed}
        for tensor in (*self.fed, *self.taken, *self.given):
            if tensor.dtype in (tf.resource, tf.variant) or tensor.dtype != tensor.dtype.base_dtype:
                raise cannot_tune(tensor.op, "is handed on by reference, to or from an op that can't be copied")

    def _check_kept(self, needed: set[Op]) -> None:
        awaited = {*self.targets, *(before for op in needed for before in op.control_inputs)}
        guarded = ops.guarded(ops.in_order(needed)) if self.kept else set()
        for op in ops.in_order(self.kept):
            if op in guarded:
                raise cannot_tune(op, "can't be copied, and is inside a tf.cond or a tf.while_loop")
            if op in awaited or op.control_inputs:
                raise cannot_tune(op, "can't be copied, and is run for its effect or under control_dependencies")

    def given_behind(self, taken: tf.Tensor) -> set[str]:
        """The names of the tensors that the copy must give, before it can take this one."""
        kept = ops.reachable([taken.op], lambda op: self.kept.intersection(ops.parents(op)))
        return {tensor.name for op in kept for tensor in op.inputs} & {tensor.name for tensor in self.given}

    def definition(self) -> GraphDef:
        """The copied ops under their own names, with a placeholder for each tensor that comes from outside."""
        definition = GraphDef(versions=self.graph.graph_def_versions)
        inputs = {tensor.name: input_name(tensor) for tensor in (*self.fed, *self.taken)}
        for tensor in (*self.fed, *self.taken):
            node = definition.node.add(name=inputs[tensor.name], op="Placeholder")
            node.attr["dtype"].type = tensor.dtype.as_datatype_enum
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(self.shapes.get(tensor.name, tensor.shape)).as_proto())
        for op in self.copied:
            node = definition.node.add(name=op.name, op=op.type)
            node.input.extend(inputs.get(tensor.name, tensor.name) for tensor in op.inputs)
            node.input.extend(f"^{before.name}" for before in op.control_inputs)
            for key, value in op.node_def.attr.items():
                if key not in ("_class", "_output_shapes"):
                    node.attr[key].CopyFrom(value)
            if op.type == "VariableV2" and not node.attr["shared_name"].s:
                # A session finds a variable by this name, so the copy works on the script's own memory.
                node.attr["shared_name"].s = op.name.encode()
        return definition


def _can_copy(op: Op, functions: Collection[str]) -> bool:
    if op.type in functions or any(attr.type in ("func", "list(func)") for attr in op.op_def.attr):
        return False
    if op.type == "Const":
        return bool(op.control_inputs) or op.outputs[0].shape.num_elements() <= _LARGEST_COPIED_CONSTANT
    if op.type == "VarHandleOp":
        return bool(op.get_attr("shared_name"))
    if ops.is_random(op):
        return ops.seeds_of(op) is None
    if ops.kind(op) in ops.PYTHON or op.type.startswith("Placeholder") or op.type == "Variable":
        return op.type == "PlaceholderWithDefault"
    if ops.kind(op) in _COPYABLE or op.type.startswith(_COPYABLE_FAMILIES) or steps.writes_variable(op):
        return True
    # The oldest ops on queues, readers and tables are marked only by the handle that they take.
    return not is_stateful(op) and not any(ops.origin(t).dtype.name == "string_ref" for t in op.inputs)


def cannot_tune(op: Op, what: str) -> Unsupported:
    """The error that says which op is in the way."""
    return Unsupported(f"{ops.location(op) or op.name}: {op.name} {what}")


def distinct(tensors: Iterable[tf.Tensor]) -> list[tf.Tensor]:
    """Each tensor once, in order."""
    return list({tensor.name: tensor for tensor in tensors}.values())


def input_name(tensor: tf.Tensor) -> str:
    """The placeholder that stands in a copy for a tensor of the script's."""
    return f"tf1compat.input/{tensor.op.name}/{tensor.value_index}"


def _reads_after_a_write(op: Op) -> bool:
    """Whether it sees a variable as this very step has changed it. New ops that prepare its inputs might not wait."""
    read = {ops.origin(tensor).op for tensor in op.inputs}
    return any(steps.writes_variable(each) and steps.written_variable(each) in read for each in ops.ancestors([op]))


class Step:
    """One copy, in a graph of its own. Its results pass through ops that no rewrite replaces, so their names hold."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.graph = outline, tf.Graph()
        self._inputs = {tensor.name for tensor in (*outline.fed, *outline.taken)}
        with self.building():
            tf.graph_util.import_graph_def(outline.definition(), name="")
            #: In the order of the run's fetches, and then of `outline.given`.
            self.results = [
                tf.identity(self.copy_of(tensor), "tf1compat.result") for tensor in (*outline.fetched, *outline.given)
            ]
            with tf.control_dependencies([self.graph.get_operation_by_name(op.name) for op in outline.targets]):
                self.done = tf.no_op("tf1compat.done")
        self.ends = {self.done, *(result.op for result in self.results)}
        giving = {
            t.name: result.op for t, result in zip(outline.given, self.results[len(outline.fetched) :], strict=True)
        }
        #: For each placeholder that a kept op fills, the results that it waits for.
        self.awaited = {self.copy_of(t).op: [giving[name] for name in outline.given_behind(t)] for t in outline.taken}

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """New ops go into the copy."""
        with self.graph.as_default(), old_control_flow():
            yield

    def copy_of(self, tensor: tf.Tensor) -> tf.Tensor:
        """What a tensor of the script's is in the copy, before any rewrite."""
        return self.graph.get_tensor_by_name(f"{input_name(tensor)}:0" if tensor.name in self._inputs else tensor.name)

    def ops(self) -> list[Op]:
        """The ops that the copy still needs, inputs first."""
        return ops.in_order(steps.needed_ops(self.ends))

    def replace_each(self, suits: Callable[[Op], bool], build: Callable[[Op], tf.Tensor]) -> bool:
        """Put `build(op)` in place of the one result of each op that suits. Returns whether there was any."""
        ordered = self.ops()
        guarded, replaced = ops.guarded(ordered), {}
        for op in [op for op in ordered if op not in guarded and suits(op) and not _reads_after_a_write(op)]:
            with self.building(), tf.control_dependencies(op.control_inputs):
                new = build(op)
            new.set_shape(op.outputs[0].shape)
            reroute(op.outputs[0], new)
            replaced[op] = new.op
        self.wait_instead(replaced)
        return bool(replaced)

    def wait_instead(self, replaced: Mapping[Op, Op]) -> None:
        """Make each op that waits for a replaced op wait for what replaces it."""
        for op in self.graph.get_operations():
            if op not in replaced and any(before in replaced for before in op.control_inputs):
                set_control_inputs(op, dict.fromkeys(replaced.get(before, before) for before in op.control_inputs))

    def definition(self) -> GraphDef:
        """The copy as it now stands. Placeholders stay even if a rewrite has no more use for them."""
        whole = self.graph.as_graph_def()
        names = {op.name for op in self.ops()}
        nodes = [node for node in whole.node if node.name in names or node.op == "Placeholder"]
        return GraphDef(node=nodes, library=whole.library, versions=whole.versions)
