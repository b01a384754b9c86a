"""Turns a checkpoint's slots and step into the state of a Keras 3 optimizer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.training.checkpoints import AVERAGE, Checkpoint
from tf1compat.training.layouts import Link

#: By Keras class: the old optimizer, and the attribute that holds each of its slots, in the order of their names.
_SLOTS = {
    "Adam": ("adam", ("_momentums", "_velocities")),
    "SGD": ("momentum", ("momentums",)),
    "RMSprop": ("rmsprop", ("_velocities", "_momentums")),
    "Adagrad": ("adagrad", ("_accumulators",)),
    "Adadelta": ("adadelta", ("_accumulated_grads", "_accumulated_delta_vars")),
    "Ftrl": ("ftrl", ("_accumulators", "_linears")),
}
_CENTERED_SLOTS = ("_velocities", "_average_gradients", "_momentums")
#: Below this, float32 no longer says how often a power was multiplied.
_LEAST_POWER = 1e-35


def _kind_of(optimizer: Any) -> tuple[str, Sequence[str]]:
    known = [each.__name__ for each in type(optimizer).__mro__ if each.__name__ in _SLOTS]
    if not known or getattr(optimizer, "amsgrad", False):
        raise BadInput(
            f"no TensorFlow 1 optimizer has the slots of this {type(optimizer).__name__}",
            "Pass slots=False to load the weights alone.",
        )
    kind, attributes = _SLOTS[known[0]]
    if kind == "momentum" and not optimizer.momentum:
        return "gradient descent", ()
    return kind, _CENTERED_SLOTS if getattr(optimizer, "centered", False) else attributes


def step_count(checkpoint: Checkpoint, optimizer: Any, links: Sequence[Link]) -> int | None:
    """What `optimizer.iterations` must be. For Adam that is its own count, which need not be the global step."""
    global_step = checkpoint.global_step()
    powers = checkpoint.adam_powers(links[0].old[0]) if links and _kind_of(optimizer)[0] == "adam" else set()
    counts = {_adam_count(optimizer, *pair, global_step) for pair in powers}
    if len(counts) > 1:
        raise BadInput(
            f"the checkpoint has several Adam optimizers, at steps {' and '.join(map(str, sorted(counts)))}",
            "Say which one this is with step=N.",
        )
    return counts.pop() if counts else global_step


def _adam_count(optimizer: Any, first: float, second: float, global_step: int | None) -> int:
    beta_1, beta_2 = (float(np.float32(beta)) for beta in (optimizer.beta_1, optimizer.beta_2))
    if second < _LEAST_POWER:
        return global_step or round(math.log(_LEAST_POWER) / math.log(beta_2))
    count = round(math.log(second) / math.log(beta_2)) - 1
    if first > _LEAST_POWER and not math.isclose(first, beta_1 ** (count + 1), rel_tol=0.01):
        raise BadInput(
            f"the checkpoint's Adam did not have beta_1={beta_1:.6g} and beta_2={beta_2:.6g}",
            "Give the optimizer the old values, or pass step=N to go on with these.",
        )
    return global_step if global_step and abs(global_step - count) <= 1e-4 * count else count


def slot_values(
    checkpoint: Checkpoint, optimizer: Any, links: Sequence[Link], weights: Sequence[Any], step: int
) -> Iterator[tuple[Any, np.ndarray]]:
    """Each slot of the optimizer for the linked `weights`, with its value. The optimizer must be built."""
    kind, attributes = _kind_of(optimizer)
    factor = _momentum_factor(optimizer, step) if kind == "momentum" else 1.0
    for link in links:
        index = optimizer._get_variable_index(weights[link.new])
        slots = {name: checkpoint.companions[name].get(kind, []) for name in link.old}
        others = sorted(checkpoint.companions[link.old[0]].keys() - {kind, AVERAGE})
        if any(len(names) != len(attributes) for names in slots.values()) or (others and not attributes):
            found = [name for each in (kind, *others) for name in checkpoint.companions[link.old[0]].get(each, [])]
            raise BadInput(
                f"{type(optimizer).__name__} needs {len(attributes) or 'no'} {kind} slots for {link.old[0]}, "
                f"and the checkpoint has {', '.join(found) or 'none'}",
                "Use the optimizer that wrote the checkpoint, or pass slots=False to load the weights alone.",
            )
        for position, attribute in enumerate(attributes):
            # RMSprop has no momentum slots unless it uses them.
            if variables := getattr(optimizer, attribute):
                value = link.rearranged({name: checkpoint[names[position]] for name, names in slots.items()})
                yield variables[index], value * factor
        if optimizer.use_ema:
            averages = {name: checkpoint.companions[name].get(AVERAGE, [name])[0] for name in link.old}
            value = link.converted({name: checkpoint[average] for name, average in averages.items()})
            yield optimizer._model_variables_moving_average[index], value


def _momentum_factor(optimizer: Any, step: int) -> float:
    """Keras's SGD keeps -rate times the old accumulator. A subclass may keep the accumulator itself, so try one."""
    trial_rate, variable = 0.25, tf.Variable([0.0])
    twin = type(optimizer).from_config(optimizer.get_config() | {"learning_rate": trial_rate})
    twin.build([variable])
    twin.update_step(tf.constant([1.0]), variable, tf.constant(trial_rate))
    kept = float(twin.momentums[0].numpy()[0])
    if kept == 1:
        return 1.0
    schedule = optimizer._learning_rate
    rate = schedule(step) if hasattr(schedule, "get_config") else optimizer.learning_rate
    return kept / trial_rate * float(np.asarray(rate))
