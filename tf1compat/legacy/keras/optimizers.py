"""The optimizers of Keras as a package of its own. Their learning rates were not `tf.keras`'s: Adadelta's was 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tf_keras.src.optimizers import optimizer_v1


class Optimizer(optimizer_v1.Optimizer):
    """Also what a script's own optimizer derives from."""

    def __init__(self, **clipping: float) -> None:
        super().__init__(**{name: limit for name, limit in clipping.items() if limit})

    def get_gradients(self, loss: tf.Tensor, params: list[tf.Variable]) -> list[tf.Tensor]:
        """`clipnorm` limited the norm of all the gradients together, and not that of each."""
        gradients = optimizer_v1.Optimizer().get_gradients(loss, params)
        if hasattr(self, "clipnorm"):
            gradients, _ = tf.clip_by_global_norm(gradients, self.clipnorm)
        if hasattr(self, "clipvalue"):
            gradients = [tf.clip_by_value(gradient, -self.clipvalue, self.clipvalue) for gradient in gradients]
        return gradients


class _AnyVersion:
    """Takes Keras 2.3's `learning_rate` for `lr`, and Keras 1's arguments of `get_updates`."""

    lr: tf.Variable

    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)
        if "learning_rate" in options:
            options["lr"] = options.pop("learning_rate")
        super().__init__(*args, **options)

    @property
    def learning_rate(self) -> tf.Variable:
        return self.lr

    def _create_all_weights(self, params: list[tf.Variable]) -> Any:
        """Once for the same weights. Otherwise `load_model` fills one set of slots, and training starts on another."""
        key = tuple(map(id, params))
        made = vars(self).setdefault("_slots_made", {})
        if key not in made:
            made[key] = super()._create_all_weights(params)  # type: ignore[misc]
        return made[key]

    def get_updates(self, *args: Any, constraints: Any = None, **named: Any) -> list[tf.Operation]:
        if len(args) == 3:
            args = (args[2], args[0])
        return super().get_updates(*args, **named)  # type: ignore[misc]


def _restored(name: str) -> type:
    return type(name, (_AnyVersion, getattr(optimizer_v1, name), Optimizer), {"__module__": __name__})


_ALL = SGD, RMSprop, Adagrad, Adadelta, Adam, Adamax, Nadam = tuple(
    map(_restored, ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam"))
)


def deserialize(todays: Callable[..., Any], config: dict[str, Any], *args: Any, **options: Any) -> Any:
    """Stands around the function that makes an optimizer from its name, or from a saved model."""
    for kind in _ALL:
        if kind.__name__.lower() == config["class_name"].lower():
            return kind(**config["config"])
    return todays(config, *args, **options)
