"""What a TensorFlow 1 checkpoint holds, as far as its names and the graph saved beside it tell."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tf1compat._messages import BadInput
from tf1compat.graph import ops, steps
from tf1compat.training.lifting import forget_bias_of, variable_read_by

AVERAGE = "ExponentialMovingAverage"
_COMPANION = re.compile(rf"(.+)/(AdamW?|Momentum|RMSProp|Adagrad|Adadelta|Ftrl|{AVERAGE})(?:_(\d+))?", re.IGNORECASE)
#: Scalars that belong to the optimizer or the log, and to no model.
_BOOKKEEPING = re.compile(rf"(.*/)?(global_step|beta[12]_power|avg|biased|local_step|{AVERAGE})(_\d+)?")


def natural_order(name: str) -> list[tuple[str, int]]:
    """A key under which dense comes before dense_1, and conv2 before conv10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^\d_/]+)_?(\d*)", name)]


def are_numbered(names: Iterable[str]) -> bool:
    """Whether names differ only in their numbers, which then give their order."""
    return len({re.sub(r"_?\d+", "", name) for name in names}) == 1


def prefix_of(path: str) -> str:
    """The checkpoint that a user means by a prefix, by one of its files, or by its folder."""
    if os.path.basename(path) == "checkpoint" and os.path.isfile(path):
        path = os.path.dirname(path) or "."
    if not os.path.isdir(path):
        return re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", path)
    if state := tf.train.get_checkpoint_state(path):
        # The folder may have been moved since it noted an absolute path.
        beside = os.path.join(path, re.split(r"[/\\]", state.model_checkpoint_path)[-1])
        return beside if os.path.exists(f"{beside}.index") or os.path.isfile(beside) else state.model_checkpoint_path
    found = sorted(name.removesuffix(".index") for name in os.listdir(path) if name.endswith(".index"))
    if len(found) != 1:
        raise BadInput(
            f"{path} holds {len(found) or 'no'} checkpoints", *(f"Name one, such as {n}." for n in found[-1:])
        )
    return os.path.join(path, found[0])


class Checkpoint:
    """Values are read when they are asked for."""

    def __init__(self, path: str) -> None:
        self.prefix = prefix_of(path)
        try:
            self._reader = tf.train.load_checkpoint(self.prefix)
            shapes, dtypes = self._reader.get_variable_to_shape_map(), self._reader.get_variable_to_dtype_map()
        except (tf.errors.OpError, ValueError, IndexError) as error:
            is_there = os.path.exists(f"{self.prefix}.index") or os.path.exists(self.prefix)
            why = getattr(error, "message", error) if is_there else "no such checkpoint"
            raise BadInput(f"cannot read {self.prefix}: {why}") from None
        if "_CHECKPOINTABLE_OBJECT_GRAPH" in shapes:
            raise BadInput(
                f"{self.prefix} was written by tf.train.Checkpoint or save_weights, and has no TensorFlow 1 names",
                "Restore it with tf.train.Checkpoint.",
            )
        self.shapes = {name: tuple(shapes[name]) for name in sorted(shapes, key=natural_order)}
        #: By a variable's name, and then by an optimizer's name in lower case or by AVERAGE, its slots in order.
        self.companions: dict[str, dict[str, list[str]]] = defaultdict(dict)
        #: The integer scalars, one of which may be the global step.
        self.counters = [name for name, shape in self.shapes.items() if not shape and dtypes[name].is_integer]
        #: The model's variables, in the order of their creation if `has_graph`.
        self.variables = [
            name
            for name, shape in self.shapes.items()
            if not self._note_companion(name)
            and dtypes[name].is_floating
            and (shape or not _BOOKKEEPING.fullmatch(name))
        ]
        if self._graph:
            position = {op.name: index for index, op in enumerate(self._graph.get_operations())}
            self.variables.sort(key=lambda name: position[name])

    def _note_companion(self, name: str) -> bool:
        if not (found := _COMPANION.fullmatch(name)):
            return False
        # A variable scope around `minimize` is put in front of the variable's name.
        parts = found[1].split("/")
        for owner in ("/".join(parts[start:]) for start in range(len(parts))):
            if self.shapes.get(owner) == self.shapes[name]:
                kind = AVERAGE if found[2] == AVERAGE else found[2].lower().replace("adamw", "adam")
                self.companions[owner].setdefault(kind, []).append(name)
                return True
        return False

    def __getitem__(self, name: str) -> np.ndarray:
        try:
            return np.asarray(self._reader.get_tensor(name))
        except (tf.errors.OpError, IndexError, RuntimeError) as error:
            raise BadInput(f"cannot read {name} from {self.prefix}: {getattr(error, 'message', error)}") from None

    @functools.cached_property
    def _graph(self) -> tf.Graph | None:
        """The saved graph, if it is there, today's TensorFlow has all its ops, and it has these variables."""
        with contextlib.suppress(OSError, DecodeError, tf.errors.OpError, ValueError, KeyError):
            with open(f"{self.prefix}.meta", "rb") as file:
                definition = tf.compat.v1.MetaGraphDef.FromString(file.read()).graph_def
            with tf.Graph().as_default() as graph:
                tf.graph_util.import_graph_def(definition, name="")
            for name in self.variables:
                graph.get_operation_by_name(name)
            return graph
        return None

    @property
    def has_graph(self) -> bool:
        return self._graph is not None

    def forget_bias(self, name: str) -> float | None:
        """What the LSTM whose bias this is added to its forget gate. None without the graph."""
        return forget_bias_of(self._graph.get_operation_by_name(name)) if self._graph else None

    def global_step(self) -> int | None:
        named = [name for name in self.shapes if name.rpartition("/")[2] == "global_step" and not self.shapes[name]]
        found = named or self.counters
        return int(self[found[0]]) if len(found) == 1 else None

    def adam_powers(self, variable: str) -> set[tuple[float, float]]:
        """`beta1_power` and `beta2_power` of each Adam that may be the one that trained a variable."""
        firsts = [name for name in self.shapes if re.fullmatch(r"(.*/)?beta1_power(_\d+)?", name)]
        if self._graph:
            kernels = filter(steps.is_optimizer_update, ops.users(self._graph.get_operation_by_name(variable)))
            read = {each.name for op in kernels for tensor in op.inputs if (each := variable_read_by(tensor))}
            firsts = [name for name in firsts if name in read] or firsts
        pairs = [(name, name.replace("beta1_power", "beta2_power")) for name in firsts]
        return {(float(self[first]), float(self[second])) for first, second in pairs if second in self.shapes}
