"""`contrib.predictor`: a trained model as a function from a dict of arrays to a dict of arrays."""

from __future__ import annotations

import tempfile
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function


class Predictor:
    def __init__(self, session: tf.Session, inputs: dict[str, str], outputs: dict[str, str]) -> None:
        self.session, self.graph = session, session.graph
        self.feed_tensors = {key: self.graph.as_graph_element(name) for key, name in inputs.items()}
        self.fetch_tensors = {key: self.graph.as_graph_element(name) for key, name in outputs.items()}

    def __call__(self, input_dict: dict[str, Any]) -> dict[str, Any]:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(f"The model has no input {sorted(unknown)}. Its inputs are {sorted(self.feed_tensors)}.")
        feed = {self.feed_tensors[key]: value for key, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feed)


def from_saved_model(
    export_dir: str,
    signature_def_key: str | None = None,
    signature_def: Any = None,
    input_names: dict[str, str] | None = None,
    output_names: dict[str, str] | None = None,
    tags: str | None = None,
    graph: tf.Graph | None = None,
    config: tf.ConfigProto | None = None,
) -> Predictor:
    session = tf.Session(graph=graph or tf.Graph(), config=config)
    with session.graph.as_default():
        signatures = tf.saved_model.loader.load(session, (tags or "serve").split(","), export_dir).signature_def
    if input_names and output_names:
        return Predictor(session, input_names, output_names)
    if signature_def is None:
        key = signature_def_key or tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
        found = [name for name in (key, f"default_input_alternative:{key}") if name in signatures]
        if not found:
            raise ValueError(f"The model has no signature {key!r}. Its signatures are {sorted(signatures)}.")
        signature_def = signatures[found[0]]
    ends = signature_def.inputs, signature_def.outputs
    return Predictor(session, *({key: info.name for key, info in end.items()} for end in ends))


def from_estimator(
    estimator: Any,
    serving_input_receiver_fn: Function,
    output_key: str | None = None,
    graph: tf.Graph | None = None,
    config: tf.ConfigProto | None = None,
) -> Predictor:
    with tempfile.TemporaryDirectory() as folder:
        exported = estimator.export_savedmodel(folder, serving_input_receiver_fn)
        return from_saved_model(exported, output_key, graph=graph, config=config)


def from_contrib_estimator(
    estimator: Any,
    prediction_input_fn: Function,
    input_alternative_key: None = None,
    output_alternative_key: str | None = None,
    graph: tf.Graph | None = None,
    config: tf.ConfigProto | None = None,
) -> Predictor:
    return from_estimator(estimator, prediction_input_fn, output_alternative_key, graph, config)
