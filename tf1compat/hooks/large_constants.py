"""Every pass of Grappler copies a graph's constants several times, which for a whole data set takes seconds."""

from __future__ import annotations

import tensorflow as tf

_LARGE_BYTES = 16 << 20


def skip_idle_passes(config: tf.compat.v1.ConfigProto, graph: tf.Graph) -> None:
    """If `graph` has a large constant, turn off passes that change no value. The script's own choices are kept."""
    if not any(op.type == "Const" and _bytes_of(op.outputs[0]) >= _LARGE_BYTES for op in graph.get_operations()):
        return
    passes = config.graph_options.rewrite_options
    passes.disable_tfg_optimizer = True
    if config.device_count.get("GPU") == 0 or not tf.config.get_visible_devices("GPU"):
        passes.memory_optimization = passes.memory_optimization or passes.NO_MEM_OPT
        passes.layout_optimizer = passes.layout_optimizer or passes.OFF
        passes.implementation_selector = passes.implementation_selector or passes.OFF


def _bytes_of(tensor: tf.Tensor) -> int:
    return (tensor.shape.num_elements() or 0) * tensor.dtype.size
