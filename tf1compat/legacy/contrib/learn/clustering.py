"""`contrib.learn.KMeansClustering`, which calls its successor's methods by other names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.learn.arrays import chosen_input_fn
from tf1compat.legacy.tf.estimator import v1 as core


class KMeans(core.experimental.KMeans):
    """`contrib.factorization.KMeansClustering`. Its successor calls `random_seed` `seed`."""

    def __init__(self, num_clusters: int, *args: Any, **options: Any) -> None:
        if "random_seed" in options:
            options["seed"] = options.pop("random_seed")
        super().__init__(num_clusters, *args, **options)


class KMeansClustering:
    SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE = "squared_euclidean", "cosine"
    RANDOM_INIT, KMEANS_PLUS_PLUS_INIT = "random", "kmeans_plus_plus"
    SCORES, CLUSTER_IDX, CLUSTERS, ALL_SCORES = "scores", "cluster_idx", "clusters", "all_scores"

    def __init__(self, num_clusters: int, *args: Any, **options: Any) -> None:
        self._core = KMeans(num_clusters, *args, **options)
        self.model_dir = self._core.model_dir

    def fit(
        self,
        x: Any = None,
        y: None = None,
        input_fn: Function | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        max_steps: int | None = None,
    ) -> KMeansClustering:
        self._core.train(chosen_input_fn(x, None, input_fn, batch_size, True), steps=steps, max_steps=max_steps)
        return self

    def clusters(self) -> np.ndarray:
        return self._core.cluster_centers()

    def predict(self, input_fn: Function, as_iterable: bool = True) -> Iterator[dict[str, Any]]:
        for result in self._core.predict(input_fn):
            yield {self.CLUSTER_IDX: result["cluster_index"], self.ALL_SCORES: result["all_distances"]}

    def predict_cluster_idx(self, input_fn: Function) -> Iterator[int]:
        return self._core.predict_cluster_index(input_fn)

    def score(self, input_fn: Function, steps: int | None = None) -> float:
        return self._core.evaluate(input_fn, steps)["score"]
