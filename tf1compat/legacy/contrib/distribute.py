"""`contrib.distribute.MirroredStrategy`, which could be given a number of GPUs in place of their names."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.notices import tell_once


class MirroredStrategy(tf.distribute.MirroredStrategy):
    def __init__(
        self,
        devices: list[str] | None = None,
        num_gpus: int | None = None,
        num_gpus_per_worker: int | None = None,
        cross_device_ops: Any = None,
        auto_shard_dataset: bool = False,
        cross_tower_ops: Any = None,
    ) -> None:
        wanted = num_gpus_per_worker if num_gpus is None else num_gpus
        if wanted is not None:
            if devices is not None:
                raise ValueError("Give MirroredStrategy only one of devices and num_gpus.")
            found = min(wanted, len(tf.config.list_physical_devices("GPU")))
            devices = [f"/device:GPU:{index}" for index in range(found)] or ["/device:CPU:0"]
            if len(devices) < wanted:
                tell_once(
                    "mirrored replicas",
                    f"this MirroredStrategy asks for {wanted} GPUs, and runs on {', '.join(devices)}",
                    "Each replica takes a batch, so a step sees fewer examples. Raise the batch size to match.",
                )
        super().__init__(devices, cross_device_ops or cross_tower_ops)
