"""tensorflow-estimator stopped at 2.15. It runs on later TensorFlows once the few things it lost are supplied."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

from tensorflow.python import distribute

from tf1compat.legacy.facade import resolve


def _refuse_coordinator(config: Any) -> bool:
    """A distribution strategy across machines needed TensorFlow's coordinator. Plain ps/worker clusters don't."""
    if config._train_distribute and config.cluster_spec:
        raise NotImplementedError(
            "RunConfig(train_distribute=...) over a cluster is not restored. "
            "Drop train_distribute to train with parameter servers."
        )
    return False


def _init_run_config(config: Any, tf_config: dict[str, Any]) -> None:
    config._init_distributed_setting_from_environment_var(tf_config)
    _refuse_coordinator(config)


def _from_tpu(name: str) -> Any:
    """The package's own TPU modules no longer import, and its `estimator_lib` asks them for `TPUEstimator`."""
    if name.startswith("_"):
        raise AttributeError(name)
    return resolve(f"tensorflow.contrib.tpu.{name}")


class _Export:
    """The decorator that listed the package's public names when it was built. Those lists are already written."""

    def __init__(self, *names: str, v1: Any = None) -> None:
        pass

    def __call__(self, symbol: Any) -> Any:
        return symbol

    def export_constant(self, module_name: str, name: str) -> None:
        pass


def _supply(name: str, **contents: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(contents)
    return module


if not importlib.util.find_spec("tensorflow.python.distribute.estimator_training"):
    distribute.estimator_training = _supply(
        "tensorflow.python.distribute.estimator_training",
        init_run_config=_init_run_config,
        should_run_distribute_coordinator=_refuse_coordinator,
    )
_supply("tensorflow_estimator.python.estimator.estimator_export", estimator_export=_Export)
for _package in ("_api.v1", "python.estimator.api._v1"):
    _supply(f"tensorflow_estimator.{_package}.estimator.tpu", __getattr__=_from_tpu)
_supply("tensorflow_estimator.python.estimator.tpu.tpu_estimator", __getattr__=_from_tpu)

v1: Any = importlib.import_module("tensorflow_estimator._api.v1.estimator")
v2: Any = importlib.import_module("tensorflow_estimator._api.v2.estimator")
internal = importlib.import_module("tensorflow_estimator.python.estimator")
