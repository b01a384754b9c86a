"""Runs code that names GPUs on a machine that lacks them."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from tf1compat._locations import Location, current_user_line
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, large_constants, sessions, wrap
from tf1compat.hooks.sessions import Opening, Run
from tf1compat.legacy.notices import tell_once

#: For each graph that has yet to run, where each GPU was first named.
_pins: weakref.WeakKeyDictionary[tf.Graph, dict[int, Location | None]] = weakref.WeakKeyDictionary()
_READERS = {"TextLineReader", "TFRecordReader", "FixedLengthRecordReader", "WholeFileReader", "IdentityReader"}


def restore() -> None:
    """Place softly in every session of the script, and keep readers and their queues on the CPU."""
    wrap(tf.Graph, "_apply_device_functions")(_place)
    sessions.on_open.add(Layer.LEGACY, _configure)
    sessions.on_run.add(Layer.LEGACY, _tell_of_missing_gpus)


def tell_of_cpu(what: str, instead: str = "the CPU", where: Location | None = None) -> None:
    """The one notice that a script for a GPU gets."""
    tell_once(
        "gpu",
        f"{what}, and runs on {instead}",
        "The results are the same, but may come more slowly.",
        "If this machine has the GPU, check CUDA_VISIBLE_DEVICES and that tensorflow[and-cuda] is installed.",
        where=where,
    )


def device_names() -> list[str]:
    """The full name of each device, as `tf.config.experimental_list_devices` gave them."""
    return list(context.context().devices())


def _place(apply_device_functions: Callable[[tf.Graph, Op], None], graph: tf.Graph, op: Op) -> None:
    apply_device_functions(graph, op)
    if "GPU" not in op.device.upper():
        return
    device = tf.DeviceSpec.from_string(op.device)
    kind = ops.kind(op)
    if kind in _READERS or kind in ops.READS or kind in ops.QUEUES:
        # None of these runs on a GPU. Soft placement used to move them, and now refuses a read's two resources.
        op._set_device(device.replace(device_type="CPU", device_index=0))
    elif device.device_type == "GPU":
        _pins.setdefault(graph, {}).setdefault(device.device_index or 0, current_user_line())


def _configure(proceed: Callable[[Opening], None], opening: Opening) -> None:
    if opening.config is None or isinstance(opening.config, tf.compat.v1.ConfigProto):
        config = tf.compat.v1.ConfigProto()
        # Without one, a session takes the settings of `tf.config`.
        config.CopyFrom(context.context().config if opening.config is None else opening.config)
        config.allow_soft_placement = True
        large_constants.skip_idle_passes(config, opening.graph)
        opening.config = config
    proceed(opening)


def _tell_of_missing_gpus(proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
    if _pins and (pins := _pins.pop(run.session.graph, None)):
        present = [device for device in run.session.list_devices() if device.device_type == "GPU"]
        for index, where in pins.items():
            if index >= len(present):
                what = f"this is pinned to /gpu:{index}, which TensorFlow does not find here"
                tell_of_cpu(what, "another GPU" if present else "the CPU", where)
    return proceed(run)
