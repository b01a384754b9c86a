"""Keeps a script that is run only to be looked at from touching its checkpoints and logs."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
from collections.abc import Callable
from typing import Any

from tf1compat._locations import current_user_line
from tf1compat._messages import say

_MARKS = (".ckpt", ".index", ".meta", ".data-0", "events.out.tfevents")
#: Folders that the script believes to be gone.
_spared: set[str] = set()


def _is_training_output(name: str) -> bool:
    return name == "checkpoint" or any(mark in name for mark in _MARKS)


def _holds_checkpoints(path: str) -> bool:
    if os.path.isdir(path):
        return any(_is_training_output(name) for _, _, names in os.walk(path) for name in names)
    return os.path.exists(path) and _is_training_output(os.path.basename(path))


def _unless_checkpoints(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def remove(*args: Any, **kwargs: Any) -> Any:
        target = args[0] if args else next(iter(kwargs.values()), None)
        named = isinstance(target, str | bytes | os.PathLike) and kwargs.get("dir_fd") is None
        if named and _holds_checkpoints(path := os.fsdecode(target)):  # type: ignore[arg-type]
            _spared.add(os.path.abspath(path))
            say(f"{current_user_line() or 'the script'}: left {path} in place, since it holds checkpoints or logs")
            return None
        return original(*args, **kwargs)

    return remove


@functools.cache
def spare_checkpoints() -> None:
    """Skip deletions of checkpoints through the standard library. Call it before the script starts."""
    shutil.rmtree = _unless_checkpoints(shutil.rmtree)  # type: ignore[assignment]
    os.remove = _unless_checkpoints(os.remove)
    make_folder = os.mkdir

    @functools.wraps(make_folder)
    def mkdir(path: Any, *args: Any, **kwargs: Any) -> None:
        inside_spared = any((os.path.abspath(os.fsdecode(path)) + os.sep).startswith(p + os.sep) for p in _spared)
        with contextlib.suppress(*([FileExistsError] if inside_spared else [])):
            make_folder(path, *args, **kwargs)

    os.mkdir = mkdir


@functools.cache
def suppress_training_output() -> None:
    """Skip TensorFlow's own deletions, and its writing of checkpoints, graphs and events."""
    import tensorflow as tf

    from tf1compat.graph.internals import file_io, graph_io, summary_writer
    from tf1compat.hooks import wrap

    for name in ("delete_recursively_v2", "delete_file_v2"):
        setattr(file_io, name, _unless_checkpoints(getattr(file_io, name)))
    tf.io.gfile.rmtree = tf.compat.v1.io.gfile.rmtree = file_io.delete_recursively_v2
    tf.io.gfile.remove = tf.compat.v1.io.gfile.remove = file_io.delete_file_v2

    @wrap(tf.compat.v1.train.Saver, "save")
    def save(original: Any, saver: Any, sess: Any, save_path: Any, *args: Any, **kwargs: Any) -> str:
        return os.fsdecode(save_path)

    def write_graph(graph_or_graph_def: Any, logdir: str, name: str, as_text: bool = True) -> str:
        return os.path.join(logdir, name)

    # The function is imported by name all over TensorFlow, so its body is what must change.
    graph_io.write_graph.__code__ = write_graph.__code__
    summary_writer.EventFileWriter = _NoEvents


class _NoEvents:
    def __init__(self, logdir: str, *args: Any, **kwargs: Any) -> None:
        self._logdir = logdir

    def get_logdir(self) -> str:
        return self._logdir

    def _discard(self, *args: Any) -> None:
        pass

    add_event = flush = close = reopen = _discard
