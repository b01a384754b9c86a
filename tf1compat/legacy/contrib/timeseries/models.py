"""`contrib.timeseries`' autoregressive estimator, and its base for models that go step by step."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow.compat.v1 as tf
import tf_keras

import tf1compat.legacy.tf.estimator  # noqa: F401 (makes tensorflow_estimator importable)

# isort: split
from tensorflow_estimator.python.estimator.canned.timeseries import ar_model, estimators, model, state_management

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.seq2seq.decoding import swap_leading_axes
from tf1compat.legacy.contrib.timeseries.reading import STATE, TIMES, VALUES


class FlatPredictionModel(tf_keras.Model):
    """Dense layers from both windows' features to the output window's means and variances."""

    def __init__(
        self,
        num_features: int,
        input_window_size: int,
        output_window_size: int,
        hidden_layer_sizes: list[int] | None = None,
    ) -> None:
        super().__init__()
        dense = tf_keras.layers.Dense
        hidden = [dense(size, tf.nn.relu) for size in hidden_layer_sizes or ()]
        self._hidden = tf_keras.Sequential(hidden) if hidden else tf.identity
        self._mean = dense(num_features * output_window_size, name="predicted_mean")
        self._log_variance = dense(num_features * output_window_size, name="log_sigma_square")
        self._shape = -1, output_window_size, num_features

    def call(self, input_window_features: tf.Tensor, output_window_features: tf.Tensor) -> dict[str, tf.Tensor]:
        windows = [
            window for window in (input_window_features, output_window_features) if window.shape[1:].num_elements()
        ]
        values = tf.concat([tf.reshape(window, [-1, window.shape[1:].num_elements()]) for window in windows], 1)
        values = self._hidden(values)
        mean, variance = self._mean(values), tf.exp(self._log_variance(values))
        return {"mean": tf.reshape(mean, self._shape), "covariance": tf.reshape(variance, self._shape)}


class ARModel(ar_model.ARModel):
    """Its successor predicts with an LSTM unless it is told otherwise."""

    def __init__(
        self,
        periodicities: Any,
        input_window_size: int,
        output_window_size: int,
        num_features: int,
        prediction_model_factory: Function = FlatPredictionModel,
        *args: Any,
        **options: Any,
    ) -> None:
        sizes = input_window_size, output_window_size, num_features
        super().__init__(periodicities, *sizes, prediction_model_factory, *args, **options)

    def loss_op(self, targets: tf.Tensor, prediction_ops: dict[str, tf.Tensor]) -> tf.Tensor:
        """1.15's likelihood had only half of the term log(sigma), and trained accordingly."""
        loss = super().loss_op(targets, prediction_ops)
        if self.loss != self.NORMAL_LIKELIHOOD_LOSS:
            return loss
        return loss - tf.reduce_mean(tf.log(tf.maximum(prediction_ops["covariance"], 1e-5))) / 4


class ARRegressor(estimators.TimeSeriesRegressor):
    def __init__(
        self,
        periodicities: Any,
        input_window_size: int,
        output_window_size: int,
        num_features: int,
        exogenous_feature_columns: Any = None,
        num_time_buckets: int = 10,
        loss: str = ARModel.NORMAL_LIKELIHOOD_LOSS,
        hidden_layer_sizes: list[int] | None = None,
        anomaly_prior_probability: None = None,
        anomaly_distribution: None = None,
        optimizer: tf.train.Optimizer | None = None,
        model_dir: str | None = None,
        config: Any = None,
    ) -> None:
        if anomaly_prior_probability is not None:
            raise NotImplementedError("anomaly_prior_probability is not restored. Remove outliers beforehand.")
        network = functools.partial(FlatPredictionModel, hidden_layer_sizes=hidden_layer_sizes)
        sizes = input_window_size, output_window_size, num_features
        series_model = ARModel(periodicities, *sizes, network, num_time_buckets, loss, exogenous_feature_columns)
        optimizer = optimizer or tf.train.AdagradOptimizer(0.1)
        super().__init__(series_model, state_management.FilteringOnlyStateManager(), optimizer, model_dir, config)


class SequentialTimeSeriesModel(model.TimeSeriesModel):
    """A subclass has `_imputation_step`, `_prediction_step`, `_filtering_step` and `_exogenous_input_step`."""

    def __init__(
        self,
        train_output_names: list[str],
        predict_output_names: list[str],
        num_features: int,
        normalize_features: bool = False,
        dtype: tf.DType = tf.float32,
        exogenous_feature_columns: Any = None,
        exogenous_update_condition: None = None,
        static_unrolling_window_size_threshold: int | None = None,
    ) -> None:
        if exogenous_update_condition is not None:
            raise NotImplementedError("exogenous_update_condition is not restored. Test it in _exogenous_input_step.")
        super().__init__(num_features, exogenous_feature_columns, dtype)
        self._train_output_names, self._predict_output_names = train_output_names, predict_output_names
        self._normalize_features = normalize_features

    def _unroll(self, features: dict[str, Any], state: Nest, names: list[str], values: Any) -> tuple[Nest, Nest]:
        """Return the last state, and the named outputs of each step. Without `values`, the model sees nothing."""
        times = tf.cast(features[TIMES], tf.int64)
        others = {key: value for key, value in features.items() if key not in (TIMES, VALUES, STATE)}
        regressors = self._process_exogenous_features(times, others)

        def step(index: tf.Tensor, state: Nest, arrays: dict[str, tf.TensorArray]) -> Any:
            now = times[:, index]
            state = self._imputation_step(now - 1, state)
            state, outputs = self._prediction_step(current_times=now, state=state)
            if values is not None:
                state, outputs = self._filtering_step(now, values[:, index], state, outputs)
            if regressors is not None:
                state = self._exogenous_input_step(now, regressors[:, index], state)
            return index + 1, state, {name: arrays[name].write(index, outputs[name]) for name in names}

        def unknown_batch(part: tf.Tensor) -> tf.Tensor:
            return tf.placeholder_with_default(part, tf.TensorShape([None]).concatenate(part.shape[1:]))

        def loop(index: tf.Tensor, flat: list[tf.Tensor], arrays: Any) -> Any:
            # A model may start with a list where it goes on with a tuple.
            index, following, arrays = step(index, tf.nest.pack_sequence_as(state, flat), arrays)
            parts = zip(tf.nest.flatten(following), flat, strict=True)
            return index, [tf.ensure_shape(new, old.shape) for new, old in parts], arrays

        count = tf.shape(times)[1]
        start = [unknown_batch(part) for part in tf.nest.flatten(state)]
        arrays = {name: tf.TensorArray(self.dtype, count) for name in names}
        _, end, arrays = tf.while_loop(lambda index, *_: index < count, loop, (0, start, arrays))
        outputs = {name: swap_leading_axes(array.stack()) for name, array in arrays.items()}
        return tf.nest.pack_sequence_as(state, end), outputs

    def _scaled_back(self, outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        scalings = {"mean": self._scale_back_data, "covariance": self._scale_back_variance}
        scalings = scalings if self._normalize_features else {}
        return {name: scalings[name](value) if name in scalings else value for name, value in outputs.items()}

    def get_batch_loss(self, features: dict[str, Any], mode: str, state: Nest) -> model.ModelOutputs:
        observed = tf.cast(features[VALUES], self.dtype)
        values = self._scale_data(observed) if self._normalize_features else observed
        state, outputs = self._unroll(features, state, ["loss", *self._train_output_names], values)
        loss = tf.reduce_mean(outputs.pop("loss"))
        return model.ModelOutputs(loss, state, {**self._scaled_back(outputs), "observed": observed}, features[TIMES])

    def predict(self, features: dict[str, Any]) -> dict[str, tf.Tensor]:
        return self._scaled_back(self._unroll(features, features[STATE], self._predict_output_names, None)[1])
