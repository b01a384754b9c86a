"""The variables and tables that a pipeline reads, frozen so that its ops can be copied elsewhere."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.graph import internals, ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession

v1 = tf.compat.v1


class State:
    """The values of a pipeline's variables and tables.

    They come from `session` where it has them, and otherwise from the initialisers.
    """

    def __init__(self, session: tf.compat.v1.Session | None = None) -> None:
        self._session = session
        self.variables: dict[Op, np.ndarray] = {}
        self._tables: dict[Op, list[np.ndarray]] = {}
        #: Variables that the session has not initialised.
        self.uninitialised: list[Op] = []
        #: The placeholders behind a batch size, each with the value that the script first fed it.
        self.fed: dict[Op, np.ndarray] = {}
        #: For the op with which `QueueBase.from_list` picks a queue, the queue that this pipeline stands for.
        self.chosen: dict[Op, Op] = {}

    def queue_of(self, op: Op) -> Op:
        """The queue that an enqueue, dequeue or read works on in this pipeline."""
        queue = ops.queue_of(op)
        return self.chosen.get(queue, queue)

    def freeze(self, members: Iterable[Op]) -> None:
        """Note the values of the variables among `members`, and behind the initialisers of their tables."""
        for op in members:
            if ops.kind(op) in ops.VARIABLES and op not in self.variables:
                self.variables[op] = self._value_of(op)
            elif ops.kind(op) == "HashTable":
                self.freeze(ops.ancestors([table_initializer(op)]) - {op})

    def _value_of(self, variable: Op) -> np.ndarray:
        """A variable's value. Declines one that the script changes as it runs."""
        writers = [op for op in steps.writes_to(variable) if not steps.is_restore(op)]
        if len(writers) != 1 or writers[0].type not in steps.ASSIGNS:
            raise ops.declined(
                writers[-1] if writers else variable,
                f"the pipeline reads the variable {variable.name}, which the script changes while it runs",
                "Which records see which value depends on thread timing. Apply the variable after batching.",
            )
        if self._session is not None:
            reads = [op for op in ops.users(variable) if op.type == "ReadVariableOp"]
            try:
                return np.asarray(self._session.run((ops.in_order(reads) or [variable])[0].outputs[0]))
            except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
                self.uninitialised.append(variable)
        initial = writers[0].inputs[1]
        if not is_constant(initial):
            raise ops.declined(
                variable,
                f"the value of the variable {variable.name} is not known until the script initialises it",
                "Lift the pipeline with a session in which it is initialised.",
            )
        return self.evaluate([initial])[0]

    def evaluate(self, tensors: Sequence[tf.Tensor]) -> list[np.ndarray]:
        """The values of tensors that depend on no element."""
        if all(tensor.op.type == "Const" for tensor in tensors):
            return [tf.make_ndarray(tensor.op.get_attr("value")) for tensor in tensors]
        with self._copy([tensor.op for tensor in tensors]) as session:
            values = self._run(session, [tensor.name for tensor in tensors], tensors[0].op)
        return [np.asarray(v, t.dtype.as_numpy_dtype) for v, t in zip(values, tensors, strict=True)]

    def table(self, table: Op) -> list[np.ndarray]:
        """A lookup table's keys and values."""
        if table not in self._tables:
            with self._copy([table]) as session:
                contents = tf.raw_ops.LookupTableExportV2(
                    table_handle=session.graph.get_tensor_by_name(table.outputs[0].name),
                    Tkeys=table.get_attr("key_dtype"),
                    Tvalues=table.get_attr("value_dtype"),
                )
                self._tables[table] = self._run(session, list(contents), table)
        return self._tables[table]

    def _copy(self, roots: Sequence[Op]) -> tf.compat.v1.Session:
        """A private session on a copy of `roots` and all that they need."""
        members = with_table_initializers(ops.ancestors(roots))
        self.freeze(members)
        with tf.Graph().as_default() as graph:
            tf.graph_util.import_graph_def(self.export(members), name="")
        return PrivateSession(graph)

    @staticmethod
    def _run(session: tf.compat.v1.Session, fetches: Sequence[str | tf.Tensor], blamed: Op) -> list[np.ndarray]:
        """Evaluate `fetches`, turning a failure into BadInput at the line that made `blamed`."""
        try:
            initialise_tables(session)
            return session.run(fetches)
        except tf.errors.OpError as error:
            raise BadInput(f"{ops.location(blamed) or blamed.name}: {plain_message(error)}") from None

    def export(self, members: Iterable[Op]) -> tf.compat.v1.GraphDef:
        """Copy ops without their devices, turning frozen variables into constants.

        Control edges from outside are dropped, and data edges from outside are left for an `input_map`.
        """
        ordered = ops.in_order(members)
        inside = {f"^{op.name}" for op in ordered}
        definition = v1.GraphDef()
        for op in ordered:
            node = definition.node.add()
            node.CopyFrom(op.node_def)
            node.ClearField("device")
            node.input[:] = [name for name in node.input if not name.startswith("^") or name in inside]
            for name in [name for name in node.attr if name in ("_class", "_output_shapes", "_XlaCompile")]:
                del node.attr[name]
            if op in self.chosen:
                node.input[:] = [self.chosen[op].name]
                _rewrite(node, "Identity", T=node.attr["Tparams"])
            elif op in self.variables or op in self.fed:
                value = tf.make_tensor_proto(self.variables.get(op, self.fed.get(op)), op.get_attr("dtype"))
                node.input[:] = [name for name in node.input if name.startswith("^")]
                _rewrite(node, "Const", dtype=node.attr["dtype"], value=v1.AttrValue(tensor=value))
            elif op.inputs and ops.origin(op.inputs[0]).op in self.variables:
                _read_from_constant(op, node)
        if ordered:
            definition.versions.CopyFrom(ordered[0].graph.graph_def_versions)
        if any(value.HasField("func") or value.list.func for n in definition.node for value in n.attr.values()):
            definition.library.function.extend(internals.function_library(ordered[0].graph))
        return definition


def _rewrite(node: tf.compat.v1.NodeDef, op_type: str, **attributes: tf.compat.v1.AttrValue) -> None:
    """Turn a NodeDef into another op with the same name and inputs."""
    replacement = v1.NodeDef(name=node.name, op=op_type, input=node.input, attr=attributes)
    node.CopyFrom(replacement)


def _read_from_constant(op: Op, node: tf.compat.v1.NodeDef) -> None:
    """Rewrite an op that reads a variable, now that the variable is a constant."""
    dtype = v1.AttrValue(type=ops.origin(op.inputs[0]).op.get_attr("dtype").base_dtype.as_datatype_enum)
    if op.type == "ReadVariableOp":
        _rewrite(node, "Identity", T=dtype)
    elif op.type == "ResourceGather":
        _rewrite(node, "Gather", Tparams=dtype, Tindices=node.attr["Tindices"])
    elif op.type in ("RefSwitch", "RefEnter", "Switch", "Enter", "Identity"):
        node.op = op.type.removeprefix("Ref")
        node.attr["T"].CopyFrom(dtype)


def table_initializer(table: Op) -> Op:
    """The one op that fills a lookup table. Declines a table that has none or several."""
    found = [op for op in ops.users(table) if ops.kind(op) in ops.TABLE_INITIALIZERS]
    if len(found) != 1:
        raise ops.declined(table, "this lookup table has no single initialiser", "Build it from keys or from a file.")
    return found[0]


def with_table_initializers(members: set[Op]) -> set[Op]:
    """`members`, and all the ops needed to initialise the tables among them."""
    return members | ops.ancestors(table_initializer(op) for op in members if ops.kind(op) == "HashTable")


def initialise_tables(session: tf.compat.v1.Session) -> None:
    """Run every table initialiser of the session's graph. A copied graph has no collection of them."""
    for op in session.graph.get_operations():
        if ops.kind(op) in ops.TABLE_INITIALIZERS:
            session.run(op)


def is_constant(tensor: tf.Tensor, given: Collection[Op] = ()) -> bool:
    """Whether a tensor has one value for the whole run, if its variables and the `given` placeholders do."""
    changing = (
        ops.ELEMENT_SOURCES | ops.RANDOM | ops.PYTHON | ops.FUNCTIONAL | {"Placeholder", "IteratorGetNext", "Timestamp"}
    )
    return not any(ops.kind(op) in changing and op not in given for op in ops.ancestors([tensor.op], stop_at=changing))


def plain_message(error: tf.errors.OpError) -> str:
    """TensorFlow's own words for a failure, without the stack traces and node markers around them."""
    text = error.message
    if "Node: '" in text:
        text = text.rsplit("Node: '", 1)[1].partition("\n")[2]
    lines = [line.strip() for line in text.split("[[")[0].splitlines() if line.strip()]
    return (lines[-1].rpartition("}} ")[2] if lines else type(error).__name__).strip()
