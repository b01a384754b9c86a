"""A lifted training step: from a batch and the variables, to a loss and the variables' new values.

A *run* is one `sess.run` that writes variables. A *step* is one pass of the script's loop: usually one run, and for
a GAN two or three. Tensors, ops and variables here are the script's own, in its own graph.
"""

from __future__ import annotations

import enum
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.description import type_of

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices


class Role(enum.Enum):
    """What the training step does with a variable."""

    #: Trained by an optimizer, or by hand.
    WEIGHT = "weight"
    #: Written, but not from a gradient: batch norm's moving mean, the average of a loss.
    STATISTIC = "statistic"
    #: An optimizer's own: `w/Adam`, `beta1_power`.
    SLOT = "slot"
    #: An ExponentialMovingAverage of another variable.
    AVERAGE = "average"
    #: A written scalar that counts, such as the global step.
    COUNTER = "counter"
    #: Not written by the step: a frozen layer, or moving statistics whose UPDATE_OPS never run.
    FIXED = "fixed"
    #: In the local collection, and so in no checkpoint: a metric's total, an epoch count.
    LOCAL = "local"


@dataclass(frozen=True, eq=False)
class Variable:
    """One variable of the script. `source.initial_value` is its initializer's tensor."""

    #: As in a checkpoint, without ":0".
    name: str
    source: tf.Variable
    role: Role
    #: Of its value. The graph may not know it, as for the result of `match_filenames_once`.
    shape: tuple[int, ...]
    #: For a slot or an average, the name of the variable that it belongs to. Adam's powers belong to none.
    of: str | None = None
    #: For a slot, the optimizer's name for it: "m", "v", "momentum", "rms", "beta1_power".
    slot: str | None = None

    @property
    def location(self) -> Location | None:
        return ops.location(self.source.op)


@dataclass(frozen=True, eq=False)
class Optimizer:
    """One call of `apply_gradients` or `minimize`. An optimizer that is used twice appears twice."""

    #: The class's name without "Optimizer": "Adam", "Momentum", "GradientDescent".
    kind: str
    #: The script's object; None where only its kernels are known, as in an imported graph.
    source: Any
    #: Under the constructor's names. "learning_rate" may be a constant, a schedule or a placeholder.
    settings: dict[str, tf.Tensor]
    #: The constructor's switches that are on: "use_nesterov", "centered".
    flags: frozenset[str]
    #: By variable name, the gradient as it is applied: after clipping, and after averaging over towers.
    gradients: dict[str, Gradient]
    #: The name of the variable that it adds 1 to.
    global_step: str | None
    writes: tuple[Op, ...]

    @property
    def location(self) -> Location | None:
        return ops.location(self.writes[0])


@dataclass(frozen=True, eq=False)
class Objective:
    """One call of `tf.gradients` with respect to variables. Each tower makes one."""

    #: Usually one scalar. All their elements are summed.
    losses: tuple[tf.Tensor, ...]
    #: By variable name, before any clipping.
    gradients: dict[str, Gradient]


@dataclass(frozen=True, eq=False)
class Average:
    """The moving average of a variable: `average -= (average - variable) * share`."""

    name: str
    of: str
    #: 1 - decay. With `num_updates`, it depends on the step.
    share: tf.Tensor
    write: Op


@dataclass(frozen=True, eq=False)
class Input:
    """A tensor whose value comes from outside the step."""

    #: A placeholder's name, a dict's key, or else the tensor's name.
    name: str
    tensor: tf.Tensor
    #: The op that delivers it, such as a dequeue or an IteratorGetNext. None if it comes by `feed_dict`.
    source: Op | None
    #: False for a part of the batch that the step ignores, as a GAN does the labels.
    is_used: bool
    #: A fed scalar, such as a learning rate, `keep_prob` or `is_training`.
    is_setting: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    """One kind of `sess.run`. Those that differ only in what else they fetch, such as summaries, are one kind."""

    #: What the script asked for, the first time.
    fetches: tuple[Op | tf.Tensor, ...]
    #: Batches in the order that they were built, then feeds in the order that their placeholders were.
    inputs: tuple[Input, ...]
    #: The batches among `inputs` as the script got them: for each source, a nest of tensors and SparseTensors.
    batches: tuple[Any, ...]
    #: The names of the fed tensors, in the order of the `feed_dict`.
    fed: tuple[str, ...]
    #: Every op between the inputs and the fetches.
    needed: frozenset[Op]
    #: Every op that writes a variable, local ones aside.
    writes: tuple[Op, ...]
    #: The writes that train. There are none in a run that only clips weights or assigns a rate, or in an evaluation.
    updates: tuple[Op, ...]
    objectives: tuple[Objective, ...]
    location: Location | None


class Call(NamedTuple):
    """One `sess.run` that happened."""

    run: Run
    #: By tensor name, the value of each input. Past the first steps, only of the settings.
    values: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What a script does in its training loop."""

    #: Still open. It has taken every step in `steps`.
    session: tf.compat.v1.Session
    #: In the order that the script made them.
    variables: tuple[Variable, ...]
    #: Those that ran, in the order that the script made them.
    optimizers: tuple[Optimizer, ...]
    #: Those that were built, and did not run in the steps seen.
    idle_optimizers: tuple[Optimizer, ...]
    averages: tuple[Average, ...]
    #: Every step that was seen, as its calls in order. Some steps may have an extra one, such as a rate's assignment.
    steps: tuple[tuple[Call, ...], ...]
    #: How many of the first `steps` still have their batches. At least 1.
    recorded: int
    #: The first call of each run that reads the weights and writes nothing.
    evaluations: tuple[Call, ...]
    #: By name, each variable's value just before the first step.
    start: dict[str, np.ndarray]
    #: What was seen and left out of this description, as sentences for the user.
    notes: tuple[str, ...] = ()

    @property
    def graph(self) -> tf.Graph:
        return self.session.graph

    @functools.cached_property
    def runs(self) -> tuple[Run, ...]:
        """The runs that every step makes, in order. One that is made twice is here twice."""
        regular = set.intersection(*({call.run for call in step} for step in self.steps))
        return tuple(call.run for call in self.steps[0] if call.run in regular)

    @functools.cached_property
    def needed(self) -> frozenset[Op]:
        """Every op of a step."""
        return frozenset().union(*(run.needed for run in self.runs))

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The inputs of all `runs`, each once."""
        return tuple({each.tensor.name: each for run in self.runs for each in run.inputs}.values())

    @property
    def objectives(self) -> tuple[Objective, ...]:
        return tuple(dict.fromkeys(objective for run in self.runs for objective in run.objectives))

    @property
    def random_ops(self) -> list[Op]:
        """The ops of a step that draw random numbers: dropout, noise, sampled classes."""
        return ops.in_order(filter(ops.is_random, self.needed))

    @property
    def location(self) -> Location | None:
        return next(run.location for run in self.runs if run.updates)

    def with_role(self, *roles: Role) -> list[Variable]:
        return [variable for variable in self.variables if variable.role in roles]

    def __repr__(self) -> str:
        lines = [f"training step ({self.location})"]
        for each in self.inputs:
            origin = "feed_dict" if each.source is None else each.source.name
            lines.append(f"  input {each.name}: {type_of(each.tensor)} from {origin}")
        for run in self.runs:
            kinds = [each.kind for each in self.optimizers if set(each.writes) & run.needed]
            lines.append(f"  run {' and '.join(kinds) or 'assignments'} ({run.location})")
        lines += [f"  {role.value}: {len(found)}" for role in Role if (found := self.with_role(role))]
        return "\n".join(lines)
