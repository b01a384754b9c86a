"""`contrib.learn`'s ready-made estimators: each is a head on a linear model, a network, or the sum of the two."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.learn import heads
from tf1compat.legacy.contrib.learn.config import PredictionKey, RunConfig
from tf1compat.legacy.contrib.learn.estimator import Estimator, ModelFnOps
from tf1compat.legacy.contrib.learn.towers import Linear, Network


class _Canned(Estimator):
    def __init__(
        self,
        head: Any,
        towers: list[Linear | Network],
        model_dir: str | None,
        config: RunConfig | None,
        feature_engineering_fn: Function | None,
        counts_once: bool = False,
    ) -> None:
        self._head, self._counts_once = head, counts_once
        self._towers = [tower for tower in towers if tower.columns]
        self._is_combined = len(towers) > 1
        if not self._towers:
            raise ValueError("An estimator needs feature columns.")
        super().__init__(self._model, model_dir, config, None, feature_engineering_fn)

    def _model(self, features: Nest, labels: Nest, mode: str) -> ModelFnOps:
        features = features if isinstance(features, dict) else {"": features}
        settings = self._head.logits_dimension, mode, self.config.num_ps_replicas
        logits = tf.add_n([tower.logits(features, *settings) for tower in self._towers])
        if self._is_combined:
            return self._head.create_model_fn_ops(features, mode, labels, self._train_op, logits)
        scope = self._towers[0].scope
        with tf.variable_scope(scope, auxiliary_name_scope=False), tf.name_scope(f"{scope}/"):
            return self._head.create_model_fn_ops(features, mode, labels, self._train_op, logits)

    def _train_op(self, loss: tf.Tensor) -> tf.Operation:
        """Unless told otherwise, each tower adds one to the global step."""
        updates = tf.group(
            [tower.train_op(loss, not self._is_combined, not self._counts_once) for tower in self._towers]
        )
        if not self._counts_once:
            return updates
        with tf.control_dependencies([updates]):
            return tf.assign_add(tf.train.get_global_step(), 1).op

    def _predict_one(self, key: str, x: Any, input_fn: Any, batch_size: int | None, as_iterable: bool) -> Any:
        results = Estimator.predict(self, x, input_fn, batch_size, [key], as_iterable)
        return (result[key] for result in results) if as_iterable else results[key]  # type: ignore[index]


class _Specialised(_Canned):
    """`predict` gives one kind of prediction, unless it is asked for `outputs`."""

    default_output: str

    def predict(  # type: ignore[override]
        self,
        x: Any = None,
        input_fn: Function | None = None,
        batch_size: int | None = None,
        outputs: list[str] | None = None,
        as_iterable: bool = True,
    ) -> Any:
        if outputs:
            return super().predict(x, input_fn, batch_size, outputs, as_iterable)
        return self._predict_one(self.default_output, x, input_fn, batch_size, as_iterable)


class _Classifier(_Specialised):
    default_output = PredictionKey.CLASSES

    def predict_classes(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._predict_one(PredictionKey.CLASSES, x, input_fn, batch_size, as_iterable)

    def predict_proba(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._predict_one(PredictionKey.PROBABILITIES, x, input_fn, batch_size, as_iterable)


class _Regressor(_Specialised):
    default_output = PredictionKey.SCORES

    def predict_scores(
        self, x: Any = None, input_fn: Any = None, batch_size: Any = None, as_iterable: bool = True
    ) -> Any:
        return self._predict_one(PredictionKey.SCORES, x, input_fn, batch_size, as_iterable)


class LinearClassifier(_Classifier):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: str | None = None,
        n_classes: int = 2,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        _joint_weight: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        label_keys: list[str] | None = None,
    ) -> None:
        head = heads.multi_class_head(n_classes, None, weight_column_name, enable_centered_bias, label_keys=label_keys)
        linear = Linear(list(feature_columns), optimizer, gradient_clip_norm, _joint_weight)
        super().__init__(head, [linear], model_dir, config, feature_engineering_fn)


class LinearRegressor(_Regressor):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: str | None = None,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        label_dimension: int = 1,
        _joint_weights: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
    ) -> None:
        head = heads.regression_head(None, weight_column_name, label_dimension, enable_centered_bias)
        linear = Linear(list(feature_columns), optimizer, gradient_clip_norm, _joint_weights)
        super().__init__(head, [linear], model_dir, config, feature_engineering_fn)


class LinearEstimator(_Canned):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        head: Any,
        model_dir: str | None = None,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        gradient_clip_norm: float | None = None,
        _joint_weights: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
    ) -> None:
        linear = Linear(list(feature_columns), optimizer, gradient_clip_norm, _joint_weights)
        super().__init__(head, [linear], model_dir, config, feature_engineering_fn)


class DNNClassifier(_Classifier):
    def __init__(
        self,
        hidden_units: list[int],
        feature_columns: Iterable[Any],
        model_dir: str | None = None,
        n_classes: int = 2,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        activation_fn: Function = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        input_layer_min_slice_size: int | None = None,
        label_keys: list[str] | None = None,
    ) -> None:
        head = heads.multi_class_head(n_classes, None, weight_column_name, enable_centered_bias, label_keys=label_keys)
        settings = activation_fn, dropout, gradient_clip_norm, embedding_lr_multipliers, input_layer_min_slice_size
        network = Network(list(feature_columns), hidden_units, optimizer, *settings)
        super().__init__(head, [network], model_dir, config, feature_engineering_fn)


class DNNRegressor(_Regressor):
    def __init__(
        self,
        hidden_units: list[int],
        feature_columns: Iterable[Any],
        model_dir: str | None = None,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        activation_fn: Function = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        label_dimension: int = 1,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        input_layer_min_slice_size: int | None = None,
    ) -> None:
        head = heads.regression_head(None, weight_column_name, label_dimension, enable_centered_bias)
        settings = activation_fn, dropout, gradient_clip_norm, embedding_lr_multipliers, input_layer_min_slice_size
        network = Network(list(feature_columns), hidden_units, optimizer, *settings)
        super().__init__(head, [network], model_dir, config, feature_engineering_fn)


class DNNEstimator(_Canned):
    def __init__(
        self,
        head: Any,
        hidden_units: list[int],
        feature_columns: Iterable[Any],
        model_dir: str | None = None,
        optimizer: Any = None,
        activation_fn: Function = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        input_layer_min_slice_size: int | None = None,
    ) -> None:
        settings = activation_fn, dropout, gradient_clip_norm, embedding_lr_multipliers, input_layer_min_slice_size
        network = Network(list(feature_columns), hidden_units, optimizer, *settings)
        super().__init__(head, [network], model_dir, config, feature_engineering_fn)


class DNNLinearCombinedClassifier(_Classifier):
    def __init__(
        self,
        model_dir: str | None = None,
        n_classes: int = 2,
        weight_column_name: str | None = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = None,
        _joint_linear_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = None,
        dnn_hidden_units: list[int] | None = None,
        dnn_activation_fn: Function = tf.nn.relu,
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        input_layer_min_slice_size: int | None = None,
        label_keys: list[str] | None = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:
        head = heads.multi_class_head(n_classes, None, weight_column_name, enable_centered_bias, label_keys=label_keys)
        settings = (
            dnn_activation_fn,
            dnn_dropout,
            gradient_clip_norm,
            embedding_lr_multipliers,
            input_layer_min_slice_size,
        )
        network = Network(list(dnn_feature_columns or ()), dnn_hidden_units or [], dnn_optimizer, *settings)
        linear = Linear(list(linear_feature_columns or ()), linear_optimizer, gradient_clip_norm, _joint_linear_weights)
        super().__init__(
            head, [network, linear], model_dir, config, feature_engineering_fn, fix_global_step_increment_bug
        )


class DNNLinearCombinedRegressor(_Regressor):
    def __init__(
        self,
        model_dir: str | None = None,
        weight_column_name: str | None = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = None,
        _joint_linear_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = None,
        dnn_hidden_units: list[int] | None = None,
        dnn_activation_fn: Function = tf.nn.relu,
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        label_dimension: int = 1,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        input_layer_min_slice_size: int | None = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:
        head = heads.regression_head(None, weight_column_name, label_dimension, enable_centered_bias)
        settings = (
            dnn_activation_fn,
            dnn_dropout,
            gradient_clip_norm,
            embedding_lr_multipliers,
            input_layer_min_slice_size,
        )
        network = Network(list(dnn_feature_columns or ()), dnn_hidden_units or [], dnn_optimizer, *settings)
        linear = Linear(list(linear_feature_columns or ()), linear_optimizer, gradient_clip_norm, _joint_linear_weights)
        super().__init__(
            head, [network, linear], model_dir, config, feature_engineering_fn, fix_global_step_increment_bug
        )


class DNNLinearCombinedEstimator(_Canned):
    def __init__(
        self,
        head: Any,
        model_dir: str | None = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = None,
        _joint_linear_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = None,
        dnn_hidden_units: list[int] | None = None,
        dnn_activation_fn: Function = tf.nn.relu,
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
        embedding_lr_multipliers: dict[Any, float] | None = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:
        settings = dnn_activation_fn, dnn_dropout, gradient_clip_norm, embedding_lr_multipliers, None
        network = Network(list(dnn_feature_columns or ()), dnn_hidden_units or [], dnn_optimizer, *settings)
        linear = Linear(list(linear_feature_columns or ()), linear_optimizer, gradient_clip_norm, _joint_linear_weights)
        super().__init__(
            head, [network, linear], model_dir, config, feature_engineering_fn, fix_global_step_increment_bug
        )


class LogisticRegressor(Estimator):
    """Adds a binary classifier's metrics to a model function that predicts probabilities."""

    def __init__(
        self,
        model_fn: Function,
        thresholds: list[float] | None = None,
        model_dir: str | None = None,
        config: RunConfig | None = None,
        feature_engineering_fn: Function | None = None,
    ) -> None:
        def model(features: Nest, labels: Nest, mode: str) -> ModelFnOps:
            ops = ModelFnOps(mode, *model_fn(features, labels, mode))
            if mode != "eval":
                return ops
            return ops._replace(
                eval_metric_ops=heads.binary_metrics(labels, ops.predictions, None, thresholds or [0.5])
            )

        super().__init__(model, model_dir, config, None, feature_engineering_fn)
