"""How `contrib.learn` exports a SavedModel."""

from __future__ import annotations

import collections
import os
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.contrib.learn.config import PredictionKey, ProblemType
from tf1compat.legacy.tf.estimator import v1 as core

InputFnOps = collections.namedtuple("InputFnOps", "features labels default_inputs")


def build_parsing_serving_input_fn(feature_spec: dict[str, Any], default_batch_size: int | None = None) -> Function:
    def input_fn() -> InputFnOps:
        examples = tf.placeholder(tf.string, [default_batch_size], "input_example_tensor")
        return InputFnOps(tf.parse_example(examples, feature_spec), None, {"examples": examples})

    return input_fn


def build_default_serving_input_fn(features: dict[str, tf.Tensor], default_batch_size: int | None = None) -> Function:
    def input_fn() -> InputFnOps:
        receiver = core.export.build_raw_serving_input_receiver_fn(features, default_batch_size)()
        return InputFnOps(receiver.features, None, receiver.receiver_tensors)

    return input_fn


def receiver_fn(serving_input_fn: Function) -> Function:
    """The same input, as `tf.estimator` takes it."""

    def receiver() -> Any:
        ops = serving_input_fn()
        inputs = ops.default_inputs if isinstance(ops, InputFnOps) else ops[0]
        kind = core.export.ServingInputReceiver if isinstance(ops[0], dict) else core.export.TensorServingInputReceiver
        return kind(ops[0], inputs)

    return receiver


class _Output(core.export.ExportOutput):
    """A signature for classifying or regressing where the input is serialized Examples, and otherwise a general one."""

    def __init__(self, problem: int, outputs: dict[str, tf.Tensor]) -> None:
        self.problem, self.outputs = problem, outputs

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        first, *others = receiver_tensors.values()
        signatures, outputs = tf.saved_model.signature_def_utils, self.outputs
        if not others and first.dtype == tf.string:
            if self.problem in (ProblemType.CLASSIFICATION, ProblemType.LOGISTIC_REGRESSION):
                classes = outputs.get(PredictionKey.CLASSES)
                scores = outputs.get(PredictionKey.SCORES, outputs.get(PredictionKey.PROBABILITIES))
                classes = classes if classes is not None and classes.dtype == tf.string else None
                return signatures.classification_signature_def(first, classes, scores)
            if self.problem == ProblemType.LINEAR_REGRESSION and len(outputs) == 1:
                return signatures.regression_signature_def(first, *outputs.values())
        return signatures.predict_signature_def(receiver_tensors, outputs)


def export_outputs(ops: Any, default_key: str | None) -> dict[str, _Output]:
    """A signature for each of a model's output alternatives, and one of them as the default."""
    predictions = ops.predictions if isinstance(ops.predictions, dict) else {PredictionKey.GENERIC: ops.predictions}
    alternatives = ops.output_alternatives or {"default_output_alternative": (ProblemType.UNSPECIFIED, predictions)}
    outputs = {f"default_input_alternative:{key}": _Output(*each) for key, each in alternatives.items()}
    default = alternatives[default_key] if default_key else next(iter(alternatives.values()))
    return {**outputs, tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: _Output(*default)}


class ExportStrategy(collections.namedtuple("ExportStrategy", "name export_fn strip_default_attrs", defaults=[None])):
    """A way of exporting that an `Experiment` applies after it evaluates."""

    def export(self, estimator: Any, export_path: str, checkpoint_path: Any = None, eval_result: Any = None) -> Any:
        offered = {"checkpoint_path": checkpoint_path, "eval_result": eval_result}
        return call_with_wanted(self.export_fn, estimator, export_path, **offered)


def make_export_strategy(
    serving_input_fn: Function,
    default_output_alternative_key: str | None = None,
    assets_extra: dict[str, str] | None = None,
    as_text: bool = False,
    exports_to_keep: int | None = 5,
    strip_default_attrs: bool | None = None,
) -> ExportStrategy:
    def export(estimator: Any, export_dir_base: str, checkpoint_path: str | None = None) -> bytes:
        options = {"assets_extra": assets_extra, "as_text": as_text, "checkpoint_path": checkpoint_path}
        if default_output_alternative_key:
            options["default_output_alternative_key"] = default_output_alternative_key
        folder = estimator.export_savedmodel(export_dir_base, serving_input_fn, **options)
        if exports_to_keep:
            names = (name.rstrip("/") for name in tf.gfile.ListDirectory(export_dir_base))
            timestamps = sorted(name for name in names if name.isdigit() and len(name) == 10)
            for name in timestamps[:-exports_to_keep]:
                tf.gfile.DeleteRecursively(os.path.join(export_dir_base, name))
        return folder

    return ExportStrategy("Servo", export, strip_default_attrs)
