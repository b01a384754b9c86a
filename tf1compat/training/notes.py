"""Notes, as a script builds its graph, what the graph itself does not hold.

These are the loss that each gradient is of, the object behind an optimizer's ops, and the nest in which a batch came.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.python.data.ops import iterator_ops
from tensorflow.python.ops import gradients_util

from tf1compat.graph import ops, steps
from tf1compat.graph.internals import notes_on
from tf1compat.hooks import queue_notes, when_imported, wrap
from tf1compat.training.description import Objective, Optimizer

v1 = tf.compat.v1
#: The constructor's name for each attribute in which an optimizer leaves a setting's tensor.
_SETTINGS = {
    "_lr_t": "learning_rate",
    "_learning_rate_tensor": "learning_rate",
    "_beta1_t": "beta1",
    "_beta2_t": "beta2",
    "_epsilon_t": "epsilon",
    "_epsilon_tensor": "epsilon",
    "_momentum_tensor": "momentum",
    "_decay_tensor": "decay",
    "_rho_t": "rho",
    "_l1_regularization_strength_tensor": "l1_regularization_strength",
    "_adjusted_l2_regularization_strength_tensor": "l2_regularization_strength",
    "_l2_shrinkage_regularization_strength_tensor": "l2_shrinkage_regularization_strength",
    "_learning_rate_power_tensor": "learning_rate_power",
}
_FLAGS = ("use_nesterov", "centered")


class Notes(NamedTuple):
    """All that was noted on one graph, in the order that it was built."""

    objectives: list[Objective]
    optimizers: list[Optimizer]
    #: Each nest that a tf.data iterator gave, or that an Estimator handed to its model function.
    batches: list[Any]


def of(graph: tf.Graph) -> Notes:
    return notes_on(graph, "training").setdefault(Notes, Notes([], [], []))


@functools.cache
def install() -> None:
    """Start taking notes. Call it before the script builds its graph."""
    queue_notes.install()
    wrap(gradients_util, "_GradientsHelper")(_note_gradients)
    wrap(v1.train.Optimizer, "apply_gradients")(_note_optimizer)
    wrap(iterator_ops.Iterator, "get_next")(_note_iterator)
    when_imported("tensorflow_estimator.python.estimator.estimator", _watch_estimator)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _variable_name(value: Any) -> str | None:
    """The name of the variable that `value` is, or stands for. An optimizer differentiates by a ref or a handle."""
    if isinstance(value, tf.Variable):
        return str(value.op.name)
    is_variable = isinstance(value, tf.Tensor) and ops.kind(ops.origin(value).op) in ops.VARIABLES
    return ops.origin(value).op.name if is_variable else None


def _note_gradients(original: Callable[..., list[Any]], ys: Any, xs: Any, *args: Any, **kwargs: Any) -> list[Any]:
    results = original(ys, xs, *args, **kwargs)
    losses = tuple(y for y in _as_list(ys) if isinstance(y, tf.Tensor))
    if losses and not losses[0].graph.building_function:
        named = zip(map(_variable_name, _as_list(xs)), results, strict=False)
        if gradients := {name: gradient for name, gradient in named if name and gradient is not None}:
            of(losses[0].graph).objectives.append(Objective(losses, gradients))
    return results


def _note_optimizer(
    original: Callable[..., Any],
    optimizer: Any,
    grads_and_vars: Iterable[tuple[Any, Any]],
    global_step: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    pairs, graph = list(grads_and_vars), v1.get_default_graph()
    before = len(graph.get_operations())
    result = original(optimizer, pairs, global_step, *args, **kwargs)
    if tf.executing_eagerly() or graph.building_function:
        return result
    # The slots' initializers are made here too, and the result does not need them.
    made = set(graph.get_operations()[before:])
    needed = ops.reachable([result.op if hasattr(result, "op") else result], lambda op: made & set(ops.parents(op)))
    writes = tuple(ops.in_order(filter(steps.writes_variable, needed)))
    attributes = vars(optimizer)
    noted = Optimizer(
        kind=type(optimizer).__name__.removesuffix("Optimizer"),
        source=optimizer,
        settings={name: attributes[key] for key, name in _SETTINGS.items() if tf.is_tensor(attributes.get(key))},
        flags=frozenset(flag for flag in _FLAGS if attributes.get(f"_{flag}")),
        gradients={name: g for g, variable in pairs if g is not None and (name := _variable_name(variable))},
        global_step=_variable_name(global_step),
        writes=writes,
    )
    if writes:
        of(graph).optimizers.append(noted)
    return result


def _note_iterator(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    batch = original(*args, **kwargs)
    of(v1.get_default_graph()).batches.append(batch)
    return batch


def _watch_estimator(module: ModuleType) -> None:
    @wrap(module.Estimator, "_call_model_fn")
    def note(original: Callable[..., Any], estimator: Any, features: Any, labels: Any, *args: Any, **more: Any) -> Any:
        # A copy, since model functions pop from their features.
        batch = tf.nest.map_structure(lambda value: value, features if labels is None else (features, labels))
        of(v1.get_default_graph()).batches.append(batch)
        return original(estimator, features, labels, *args, **more)
