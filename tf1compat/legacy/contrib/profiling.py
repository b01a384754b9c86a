"""`contrib.tfprof.model_analyzer`, which became `tf.profiler`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

TRAINABLE_VARS_PARAMS_STAT_OPTIONS = tf.profiler.ProfileOptionBuilder.trainable_variables_parameter()
FLOAT_OPS_OPTIONS = tf.profiler.ProfileOptionBuilder.float_operation()


def print_model_analysis(
    graph: tf.Graph,
    run_meta: Any = None,
    op_log: Any = None,
    tfprof_cmd: str = "scope",
    tfprof_options: Any = TRAINABLE_VARS_PARAMS_STAT_OPTIONS,
) -> Any:
    return tf.profiler.profile(graph, run_meta, op_log, tfprof_cmd, tfprof_options)
