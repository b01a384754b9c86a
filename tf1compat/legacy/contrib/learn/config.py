"""`contrib.learn`'s configuration, constants and errors."""

from __future__ import annotations

import json
import os
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.tf.estimator import v1 as core


class PredictionKey:
    CLASSES, PROBABILITIES, LOGITS, LOGISTIC = "classes", "probabilities", "logits", "logistic"
    SCORES, TOP_K, GENERIC = "scores", "top_k", "output"


class ProblemType:
    UNSPECIFIED, CLASSIFICATION, LINEAR_REGRESSION, LOGISTIC_REGRESSION = range(4)


class TaskType:
    MASTER, PS, WORKER = "master", "ps", "worker"


class NotFittedError(ValueError, AttributeError):
    """An estimator was asked to evaluate or predict, and has no checkpoint."""


class RunConfig(core.RunConfig):
    """Scripts change `tf_config` after they have made the configuration."""

    def __init__(
        self,
        master: str | None = None,
        num_cores: int = 0,
        log_device_placement: bool = False,
        gpu_memory_fraction: float = 1,
        tf_random_seed: int | None = None,
        save_summary_steps: int = 100,
        save_checkpoints_secs: int | None = 0,
        save_checkpoints_steps: int | None = None,
        keep_checkpoint_max: int = 5,
        keep_checkpoint_every_n_hours: float = 10_000,
        log_step_count_steps: int = 100,
        protocol: str | None = None,
        evaluation_master: str = "",
        model_dir: str | None = None,
        session_config: tf.ConfigProto | None = None,
        **options: Any,
    ) -> None:
        self.tf_config = tf.ConfigProto(
            allow_soft_placement=True,
            log_device_placement=log_device_placement,
            inter_op_parallelism_threads=num_cores,
            intra_op_parallelism_threads=num_cores,
            gpu_options=tf.GPUOptions(per_process_gpu_memory_fraction=gpu_memory_fraction),
        )
        if save_checkpoints_secs == 0:
            save_checkpoints_secs = 600
        super().__init__(
            model_dir,
            tf_random_seed,
            save_summary_steps,
            save_checkpoints_steps,
            None if save_checkpoints_steps else save_checkpoints_secs,
            session_config or self.tf_config,
            keep_checkpoint_max,
            keep_checkpoint_every_n_hours,
            log_step_count_steps,
            protocol=protocol,
            **options,
        )
        self.environment = json.loads(os.environ.get("TF_CONFIG") or "{}").get("environment", "local")
        if master is not None:
            self._master = master
        self._evaluation_master = evaluation_master
