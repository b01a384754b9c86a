"""The two models behind `contrib.learn`'s ready-made estimators: a linear one and a network."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim
from tf_slim.layers.optimizers import OPTIMIZER_CLS_NAMES

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.layers import column_models
from tf1compat.legacy.contrib.layers.columns import Column

_LARGE_SLICE = 64 << 20


def _optimizer(choice: Any, default: str, rate: float) -> tf.train.Optimizer:
    """`choice` is an optimizer, a function that makes one, or a name."""
    choice = choice or default
    if isinstance(choice, str):
        return OPTIMIZER_CLS_NAMES[choice](learning_rate=rate)
    return choice() if callable(choice) else choice


def _are_contrib(columns: Collection[Any]) -> bool:
    return all(isinstance(column, Column) for column in columns)


@dataclasses.dataclass
class Linear:
    columns: Collection[Any]
    optimizer: Any
    clip_norm: float | None
    is_joint: bool = False

    scope = "linear"

    def logits(self, features: dict[str, Any], width: int, mode: str, servers: int) -> tf.Tensor:
        partitioner = tf.min_max_variable_partitioner(servers, min_slice_size=_LARGE_SLICE)
        with tf.variable_scope("linear", partitioner=partitioner) as scope:
            if not _are_contrib(self.columns):
                return tf.feature_column.linear_model(features, self.columns, width, weight_collections=["linear"])
            add_up = column_models.weighted_sum_from_feature_columns
            if self.is_joint:
                add_up = column_models.joint_weighted_sum_from_feature_columns  # type: ignore[assignment]
            return add_up(features, self.columns, width, ["linear"], scope=scope)[0]

    def train_op(self, loss: tf.Tensor, is_alone: bool, counts_step: bool) -> tf.Operation:
        rate = min(0.2, len(self.columns) ** -0.5)
        optimizer, variables = _optimizer(self.optimizer, "Ftrl", rate), tf.get_collection("linear")
        if not is_alone:
            return _optimize(loss, "linear", rate, optimizer, self.clip_norm, counts_step, None)
        gradients = tf.gradients(loss, variables)
        if self.clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.clip_norm)
        return optimizer.apply_gradients(zip(gradients, variables, strict=True), tf.train.get_global_step())


@dataclasses.dataclass
class Network:
    columns: Collection[Any]
    hidden_units: list[int]
    optimizer: Any
    activation_fn: Function | str | None
    dropout: float | None
    clip_norm: float | None
    embedding_lr_multipliers: dict[Column, float] | None
    min_slice_size: int | None

    scope = "dnn"

    def logits(self, features: dict[str, Any], width: int, mode: str, servers: int) -> tf.Tensor:
        activation = getattr(tf.nn, self.activation_fn) if isinstance(self.activation_fn, str) else self.activation_fn
        for_input = tf.min_max_variable_partitioner(servers, min_slice_size=self.min_slice_size or _LARGE_SLICE)
        with tf.variable_scope("dnn", partitioner=tf.min_max_variable_partitioner(servers)):
            with tf.variable_scope("input_from_feature_columns", partitioner=for_input) as scope:
                if _are_contrib(self.columns):
                    values = column_models.input_from_feature_columns(features, self.columns, ["dnn"], scope=scope)
                else:
                    values = tf.feature_column.input_layer(features, self.columns, ["dnn"])
            for depth, units in enumerate(self.hidden_units):
                name = f"hiddenlayer_{depth}"
                values = tf_slim.fully_connected(values, units, activation, variables_collections=["dnn"], scope=name)
                if self.dropout and mode == "train":
                    values = tf.nn.dropout(values, rate=self.dropout)
            return tf_slim.fully_connected(values, width, None, variables_collections=["dnn"], scope="logits")

    def train_op(self, loss: tf.Tensor, is_alone: bool, counts_step: bool) -> tf.Tensor:
        multipliers = {
            variable: multiplier
            for column, multiplier in (self.embedding_lr_multipliers or {}).items()
            for variable in tf.get_collection("dnn", f"dnn/input_from_feature_columns/{column.name}/")
        }
        optimizer = _optimizer(self.optimizer, "Adagrad", 0.05)
        return _optimize(loss, "dnn", 0.05, optimizer, self.clip_norm, counts_step, multipliers or None)


def _optimize(
    loss: tf.Tensor,
    part: str,
    rate: float,
    optimizer: tf.train.Optimizer,
    clip_norm: float | None,
    counts_step: bool,
    multipliers: dict[tf.Variable, float] | None,
) -> tf.Tensor:
    return tf_slim.optimize_loss(
        loss,
        tf.train.get_global_step(),
        rate,
        optimizer,
        gradient_multipliers=multipliers,
        clip_gradients=clip_norm and float(clip_norm),
        variables=tf.get_collection(part),
        name=part,
        summaries=[],
        increment_global_step=counts_step,
    )
