"""Writing and loading a bundle: a meta graph, a checkpoint and assets, in a folder named for the step."""

from __future__ import annotations

import collections
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import any_pb2

from tf1compat.legacy.contrib.session_bundle import manifest

Path = collections.namedtuple("Path", "path export_version")


def _bindings(**tensors: tf.Tensor | None) -> dict[str, Any]:
    return {key: manifest.TensorBinding(tensor_name=each.name) for key, each in tensors.items() if each is not None}


def regression_signature(input_tensor: tf.Tensor, output_tensor: tf.Tensor) -> Any:
    return manifest.Signature(regression_signature=_bindings(input=input_tensor, output=output_tensor))


def classification_signature(
    input_tensor: tf.Tensor, classes_tensor: tf.Tensor | None = None, scores_tensor: tf.Tensor | None = None
) -> Any:
    bindings = _bindings(input=input_tensor, classes=classes_tensor, scores=scores_tensor)
    return manifest.Signature(classification_signature=bindings)


def generic_signature(name_tensor_map: dict[str, tf.Tensor]) -> Any:
    return manifest.Signature(generic_signature={"map": _bindings(**name_tensor_map)})


def _collect(key: str, message: Any) -> None:
    packed = any_pb2.Any()
    packed.Pack(message)
    tf.add_to_collection(key, packed)


def gfile_copy_callback(files_to_copy: dict[str, str], export_dir_path: str) -> None:
    for name, source in files_to_copy.items():
        tf.gfile.Copy(source, os.path.join(export_dir_path, name), overwrite=True)


class Exporter:
    def __init__(self, saver: tf.train.Saver) -> None:
        # A copy that keeps every checkpoint, since the user's saver would delete earlier exports.
        definition = tf.train.SaverDef()
        definition.CopyFrom(saver.as_saver_def())
        definition.max_to_keep = 0
        self._saver = tf.train.Saver(saver_def=definition)
        self._assets: dict[str, str] | None = None

    def init(
        self,
        graph_def: tf.GraphDef | None = None,
        init_op: tf.Operation | None = None,
        clear_devices: bool = False,
        default_graph_signature: Any = None,
        named_graph_signatures: dict[str, Any] | None = None,
        assets_collection: list[tf.Tensor] | None = None,
        assets_callback: Callable[[dict[str, str], str], None] | None = gfile_copy_callback,
    ) -> None:
        if self._assets is not None:
            raise RuntimeError("An Exporter's init() may be called only once.")
        self._assets, self._copy_assets = {}, assets_callback
        if graph_def or clear_devices:
            served = tf.GraphDef()
            served.CopyFrom(graph_def or tf.get_default_graph().as_graph_def())
            for node in served.node if clear_devices else ():
                node.device = ""
            _collect(manifest.GRAPH_KEY, served)
        if init_op is not None:
            tf.add_to_collection(manifest.INIT_OP_KEY, init_op)
        signatures = {"default_signature": default_graph_signature, "named_signatures": named_graph_signatures}
        _collect(manifest.SIGNATURES_KEY, manifest.Signatures(**signatures))
        for tensor in assets_collection or ():
            path = os.fsdecode(np.asarray(tf.get_static_value(tensor), object).item())
            name = os.path.basename(path)
            self._assets[name] = path
            _collect(manifest.ASSETS_KEY, manifest.AssetFile(filename=name, **_bindings(tensor_binding=tensor)))

    def export(
        self, export_dir_base: str, global_step_tensor: tf.Tensor, sess: tf.Session, exports_to_keep: Any = None
    ) -> bytes:
        if self._assets is None:
            raise RuntimeError("Call init() before export().")
        step = tf.train.global_step(sess, global_step_tensor)
        base = os.fsdecode(export_dir_base)
        folder = os.path.join(base, manifest.VERSION_FORMAT_SPECIFIER % step)
        if tf.gfile.Exists(folder):
            raise RuntimeError(f"{folder} exists already, and an export is never overwritten.")
        unfinished = folder + "-tmp"
        tf.gfile.MakeDirs(unfinished)
        self._saver.save(sess, os.path.join(unfinished, manifest.EXPORT_BASE_NAME))
        if self._assets and self._copy_assets:
            assets = os.path.join(unfinished, manifest.ASSETS_DIRECTORY)
            tf.gfile.MakeDirs(assets)
            self._copy_assets(self._assets, assets)
        tf.gfile.Rename(unfinished, folder)
        if exports_to_keep:
            names = sorted(name.rstrip("/") for name in tf.gfile.ListDirectory(base))
            exports = [Path(os.path.join(base, name), int(name)) for name in names if name.isdigit()]
            for export in set(exports) - set(exports_to_keep(exports)):
                tf.gfile.DeleteRecursively(export.path)
        return os.fsencode(folder)


def load_session_bundle_from_path(
    export_dir: str, target: str = "", config: tf.ConfigProto | None = None, meta_graph_def: Any = None
) -> tuple[tf.Session, tf.MetaGraphDef]:
    folder = os.fsdecode(export_dir)
    if meta_graph_def is None:
        with tf.gfile.GFile(os.path.join(folder, manifest.META_GRAPH_DEF_FILENAME), "rb") as file:
            meta_graph_def = tf.MetaGraphDef.FromString(file.read())

    def collected(key: str) -> list[bytes]:
        found = meta_graph_def.collection_def
        return [each.value for each in found[key].any_list.value] if key in found else []

    for served in collected(manifest.GRAPH_KEY):
        meta_graph_def.graph_def.ParseFromString(served)
    loadable = tf.MetaGraphDef()
    loadable.CopyFrom(meta_graph_def)
    for key in (manifest.GRAPH_KEY, manifest.SIGNATURES_KEY, manifest.ASSETS_KEY):
        loadable.collection_def.pop(key, None)
    session = tf.Session(target, tf.Graph(), config)
    with session.graph.as_default():
        saver = tf.train.import_meta_graph(loadable)
    names = manifest.VARIABLES_FILENAME, manifest.VARIABLES_FILENAME_PATTERN
    is_sharded = tf.gfile.Glob(os.path.join(folder, manifest.VARIABLES_FILENAME_PATTERN))
    if saver:
        saver.restore(session, os.path.join(folder, names[1] if is_sharded else names[0]))
    feed = {
        asset.tensor_binding.tensor_name: os.path.join(folder, manifest.ASSETS_DIRECTORY, asset.filename)
        for asset in map(manifest.AssetFile.FromString, collected(manifest.ASSETS_KEY))
    }
    session.run(session.graph.get_collection(manifest.INIT_OP_KEY), feed)
    return session, meta_graph_def
