"""What the decoders of one pipeline share: the record of how it was built, its constants, tables and seed."""

from __future__ import annotations

import dataclasses
from collections import Counter

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals, recorder, tables
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, identifier
from tf1compat.graph import ops
from tf1compat.graph.ops import Op, Value
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Map, Producer, Queue

#: The first of an op's two seeds, where only the op was given one.
NO_GRAPH_SEED = 87654321


class Context:
    def __init__(self, description: Description, module: Module) -> None:
        self.description, self.module = description, module
        members = [op for stage in description.stages(Map) for op in stage.fragment.ops]
        self.recording = recorder.recording_for([*description.last_dequeues, *members])
        self._variables = {op.name: value for op, value in description.state.variables.items()}
        #: The source that makes each lookup table, by the name of its variable.
        self.tables: dict[str, str] = {}
        self._table_names: dict[str, str] = {}
        seeds = [ops.seeds_of(op) for op in members if ops.is_random(op)]
        seeds += [stage.seeds for stage in description.stages(Producer) if stage.shuffle]
        seeds += [stage.seeds for stage in description.stages(Queue)]
        firsts = Counter(pair[0] for pair in seeds if pair and pair[0] in (description.graph.seed, NO_GRAPH_SEED))
        #: The seed of the graph. An op that was seeded under another is written with both of its seeds.
        self.graph_seed: int = next(iter(firsts.most_common(1)), (NO_GRAPH_SEED,))[0]

    def twin(self, op: Op) -> Op:
        """An imported op has no source line, but the op that was exported does."""
        try:
            return self.recording.graph.get_operation_by_name(op.name)
        except KeyError:
            return op

    def as_recorded(self, fragment: Fragment) -> Fragment:
        graph = self.recording.graph
        if graph is self.description.graph:
            return fragment

        def twin(value: Value | None) -> Value | None:
            return tf.nest.map_structure(
                lambda t: t if t is None else graph.get_tensor_by_name(t.name), value, expand_composites=True
            )

        members = {
            name: tuple(graph.get_operation_by_name(op.name) for op in getattr(fragment, name))
            for name in ("ops", "effects")
        }
        values = {name: tuple(map(twin, getattr(fragment, name))) for name in ("inputs", "outputs")}
        return dataclasses.replace(fragment, **members, **values)

    def name_of(self, value: Value | None) -> str | None:
        """The script's variable for a value."""
        tensor = value.values if isinstance(value, tf.SparseTensor) else value
        return None if tensor is None else self.recording.names.get(tensor.name)

    def borrow_name(self, made: Value, batched: Value) -> None:
        """Scripts often name CSV columns and the like only once they are batched."""
        is_part = isinstance(made, tf.Tensor) and made.op.type in ("DecodeCSV", "Unpack", "Split", "SplitV")
        if is_part and (name := self.name_of(batched)):
            self.recording.names.setdefault(made.name, name)

    def variable(self, op: Op) -> np.ndarray | None:
        return self._variables.get(op.name)

    def constant(self, tensor: tf.Tensor, value: np.ndarray) -> str:
        dtype = tensor.op.get_attr("dtype").base_dtype
        typed = None if dtype in literals.DEFAULT_DTYPES and value.size else literals.dtype(dtype)
        if tensor.op in self.module.flags.constants and literals.is_small(value):
            return call("tf.constant", self.module.flags.literal(tensor.op, value), *filter(None, [typed]))
        if value.size == 0 or (value.size > 4 and dtype.is_numeric and not value.any() and not np.signbit(value).any()):
            return call("tf.zeros", repr(list(value.shape)), literals.dtype(dtype))
        if literals.is_small(value):
            return call("tf.constant", literals.array(value), *filter(None, [typed]))
        return call("tf.convert_to_tensor", self.module.stored(self.name_of_constant(tensor), value))

    def name_of_constant(self, tensor: tf.Tensor) -> str:
        return self.name_of(tensor) or tensor.op.name.rpartition("/")[2].lower()

    def table(self, table: Op, default: np.ndarray | None) -> str:
        """The name of the variable that holds a lookup table. `default` is None where any will do."""
        table = self.description.graph.get_operation_by_name(table.name)
        source = tables.source_of(table, default, self.description.state, self.module)
        if source not in self._table_names:
            self._table_names[source] = identifier("table", self.tables)
            self.tables[self._table_names[source]] = source
        return self._table_names[source]
