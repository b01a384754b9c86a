"""`keras.wrappers.scikit_learn`: a function that builds a model, as an estimator for cross-validation and searches."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from tf_keras.src.engine import training_v1
from tf_keras.src.utils import np_utils


class BaseWrapper(BaseEstimator):
    """Each of `sk_params` goes to whichever of `build_fn`, `fit`, `predict` and `evaluate` takes it."""

    def __init__(self, build_fn: Callable[..., Any] | None = None, **sk_params: Any) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params
        users = (self._builder(), training_v1.Model.fit, training_v1.Model.predict, training_v1.Model.evaluate)
        for name in sk_params.keys() - {"nb_epoch"}:
            if not any(name in inspect.signature(user).parameters for user in users):
                raise ValueError(f"{name} is not a legal parameter")

    def _builder(self) -> Callable[..., Any]:
        """A subclass may build the model in its own `__call__`."""
        return self.build_fn or self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**self.sk_params, "build_fn": self.build_fn}

    def set_params(self, **params: Any) -> BaseWrapper:
        BaseWrapper.__init__(self, **{**self.get_params(), **params})
        return self

    def filter_sk_params(self, fn: Callable[..., Any], override: dict[str, Any] | None = None) -> dict[str, Any]:
        taken = inspect.signature(fn).parameters
        return {**{name: value for name, value in self.sk_params.items() if name in taken}, **(override or {})}

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        """Build a new model, train it, and return the history."""
        self.model_ = self.model = self._builder()(**self.filter_sk_params(self._builder()))
        return self.model.fit(x, self._targets(y), **self.filter_sk_params(self.model.fit, options))

    def _targets(self, y: Any) -> Any:
        is_categorical = getattr(self.model.loss, "__name__", self.model.loss) == "categorical_crossentropy"
        return np_utils.to_categorical(y) if is_categorical and np.ndim(y) != 2 else y

    def _outputs(self, x: Any, options: dict[str, Any]) -> np.ndarray:
        return self.model.predict(x, **self.filter_sk_params(self.model.predict, options))

    def _scores(self, x: Any, y: Any, options: dict[str, Any]) -> dict[str, float]:
        values = self.model.evaluate(x, self._targets(y), **self.filter_sk_params(self.model.evaluate, options))
        return dict(zip(self.model.metrics_names, np.atleast_1d(values), strict=True))


class KerasClassifier(BaseWrapper):
    """Its score is the accuracy. scikit-learn did not take it for a classifier, so its folds are not stratified."""

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        self.classes_ = np.arange(np.shape(y)[1]) if _is_one_hot(y) else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, self._numbered(y), **options)

    def _numbered(self, y: Any) -> np.ndarray:
        return np.asarray(y) if _is_one_hot(y) else np.searchsorted(self.classes_, y)

    def predict_proba(self, x: Any, **options: Any) -> np.ndarray:
        shares = self._outputs(x, options)
        return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        shares = self._outputs(x, options)
        return self.classes_[shares.argmax(-1) if shares.shape[-1] > 1 else (shares > 0.5).astype(int)]

    def score(self, x: Any, y: Any, **options: Any) -> float:
        scores = self._scores(x, self._numbered(y), options)
        for name in scores.keys() & {"acc", "accuracy"}:
            return scores[name]
        raise ValueError('The model does not measure accuracy. Compile it with metrics=["accuracy"].')


class KerasRegressor(RegressorMixin, BaseWrapper):
    """Its score is minus the loss."""

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        return np.squeeze(self._outputs(x, options))

    def score(self, x: Any, y: Any, **options: Any) -> float:
        return -self._scores(x, y, options)["loss"]


def _is_one_hot(y: Any) -> bool:
    return np.ndim(y) == 2 and np.shape(y)[1] > 1
