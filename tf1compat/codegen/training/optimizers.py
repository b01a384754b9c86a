"""The Keras optimizer that does what each of TensorFlow 1's did."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tf1compat.codegen.literals import call
from tf1compat.codegen.training import settings
from tf1compat.codegen.training.scope import Scope, declined
from tf1compat.codegen.training.tracing import LibraryCall
from tf1compat.graph.ops import Op


@dataclass(frozen=True)
class Kind:
    constructor: str
    #: The old optimizer's attribute for the learning rate.
    rate: str
    #: For each argument of the constructor, the old attribute, and the default that makes it needless.
    options: dict[str, tuple[str, Any]] = field(default_factory=dict)
    #: What the new optimizer calls each of the old one's slots.
    slots: dict[str, str] = field(default_factory=dict)
    #: For a sparse gradient: "dense" if the old one acted as on a dense one, "rows" if both keep to its rows.
    sparse: str | None = None
    fixed: dict[str, str] = field(default_factory=dict)


_KINDS = {
    "GradientDescentOptimizer": Kind("keras.optimizers.SGD", "_learning_rate", sparse="rows"),
    "AdamOptimizer": Kind(
        "keras.optimizers.Adam",
        "_lr",
        {"beta_1": ("_beta1", 0.9), "beta_2": ("_beta2", 0.999), "epsilon": ("_epsilon", 1e-7)},
        {"m": "momentum", "v": "velocity"},
        "dense",
    ),
    "MomentumOptimizer": Kind(
        "Momentum",
        "_learning_rate",
        {"momentum": ("_momentum", None), "nesterov": ("_use_nesterov", False)},
        {"momentum": "momentum"},
        "rows",
    ),
    "RMSPropOptimizer": Kind(
        "RMSProp",
        "_learning_rate",
        {
            "rho": ("_decay", 0.9),
            "momentum": ("_momentum", 0),
            "epsilon": ("_epsilon", 1e-10),
            "centered": ("_centered", False),
        },
        {"rms": "mean_square", "mg": "mean_gradient", "momentum": "momentum"},
        "rows",
    ),
    "AdagradOptimizer": Kind(
        "keras.optimizers.Adagrad",
        "_learning_rate",
        {"initial_accumulator_value": ("_initial_accumulator_value", 0.1)},
        {"accumulator": "accumulator"},
        "dense",
        {"epsilon": "0.0"},
    ),
    "AdadeltaOptimizer": Kind(
        "keras.optimizers.Adadelta",
        "_lr",
        {"rho": ("_rho", 0.95), "epsilon": ("_epsilon", 1e-7)},
        {"accum": "accumulated_grad", "accum_update": "accumulated_delta_var"},
    ),
    "FtrlOptimizer": Kind(
        "keras.optimizers.Ftrl",
        "_learning_rate",
        {
            "learning_rate_power": ("_learning_rate_power", -0.5),
            "initial_accumulator_value": ("_initial_accumulator_value", 0.1),
            **{
                f"{name}_regularization_strength": (f"_{name}_regularization_strength", 0)
                for name in ("l1", "l2", "l2_shrinkage")
            },
        },
        {"accum": "accumulator", "linear": "linear"},
    ),
}


@dataclass(eq=False)
class Optimizer:
    """One of the script's optimizers, as an attribute of the Trainer."""

    old: Any
    kind: Kind
    attribute: str
    #: The learning rate as the script gave it. A tensor is assigned before each update.
    rate: Any
    source: str
    #: Those of all its updates.
    variables: list[Op] = field(default_factory=list)


def pairs_of(update: LibraryCall) -> list[tuple[Any, Op]]:
    """Each gradient that a call of `apply_gradients` was given, and its variable."""
    return [
        (gradient, variable.op) for gradient, variable in update.arguments["grads_and_vars"] if gradient is not None
    ]


def describe(update: LibraryCall, attribute: str, scope: Scope) -> Optimizer:
    old, place = update.arguments["self"], update.ops[-1]
    name = type(old).__name__
    if name not in _KINDS or not type(old).__module__.startswith("tensorflow.python."):
        raise declined(place, f"{name} has no Keras form here")
    kind = _KINDS[name]

    def value_of(attribute: str) -> Any:
        value = getattr(old, attribute)
        if isinstance(value, Callable):  # type: ignore[arg-type]
            raise declined(place, f"{name} was given a function as its {attribute[1:]}")
        known = scope.static(value)
        return value if known is None else known

    options = {}
    for option, (attribute_name, default) in kind.options.items():
        if tf.is_tensor(value := value_of(attribute_name)):
            raise declined(place, f"the {option} of {name} changes during training")
        if value != default or settings.is_flag(value):
            options[option] = settings.source_of(value)
    rate = value_of(kind.rate)
    source = call(kind.constructor, "0.0" if tf.is_tensor(rate) else settings.as_float(rate), **options, **kind.fixed)
    return Optimizer(old, kind, attribute, rate, source)


def powers_of(optimizer: Optimizer, scope: Scope) -> dict[str, Op]:
    """Adam's two powers, by the Keras attribute that holds their base."""
    if "beta_1" not in optimizer.kind.options:
        return {}
    with scope.graph.as_default():
        first, second = optimizer.old._get_beta_accumulators()
    return {"beta_1": first.op, "beta_2": second.op}
