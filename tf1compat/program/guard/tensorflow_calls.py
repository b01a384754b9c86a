"""Sees the file changes that TensorFlow makes in C++: its file functions, its writers and the ops that write."""

from __future__ import annotations

import os
import re
import urllib.parse
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.graph import internals, ops, steps
from tf1compat.hooks import Layer, sessions, wrap
from tf1compat.hooks.sessions import Run
from tf1compat.program.guard import changes
from tf1compat.program.guard.outputs import is_training_output

#: A function of `changes` that is told of a path before it changes.
Note = Callable[[str], None]
_REMOTE = re.compile(r"(?!file:)\w+://")
_remote_said: set[str] = set()


def _before_events(prefix: str) -> None:
    changes.before_new_files(prefix, ".out.tfevents.*")


def _before_merge(part: str) -> None:
    """The parts of a sharded checkpoint are the script's own new files, so there is nothing more to note."""


#: For each op that writes files, what to note of the path in each of its first inputs.
_WRITING_OPS: dict[str, tuple[Note | None, ...]] = {
    "Save": (changes.before_save,),
    "SaveSlices": (changes.before_save,),
    "SaveV2": (changes.before_save,),
    "MergeV2Checkpoints": (_before_merge, changes.before_save),
    "WriteFile": (changes.before_write,),
    "CreateSummaryFileWriter": (None, lambda folder: _before_events(os.path.join(folder, "events"))),
}


def watch() -> None:
    """Install the hooks. Call it once TensorFlow is imported."""
    for name, note in {
        "WritableFile": changes.before_write,
        "CreateDir": changes.before_mkdir,
        "RecursivelyCreateDir": changes.before_mkdir,
    }.items():
        _watch_first_argument(internals.file_functions, name, note)
    _watch_first_argument(internals.event_writing, "EventsWriter", _before_events)
    wrap(internals.file_functions, "DeleteFile")(_delete)
    wrap(internals.file_functions, "DeleteRecursively")(_delete)
    wrap(internals.file_functions, "RenameFile")(_rename)
    wrap(internals.file_functions, "CopyFile")(_copy)
    wrap(tf.io.TFRecordWriter, "__init__")(_write_records)
    wrap(internals.eager_runtime, "TFE_Py_FastPathExecute")(_run_eagerly)
    sessions.on_run.add(Layer.PROGRAM, _run_in_session)


def _is_remote(path: str | bytes) -> bool:
    """Whether the script is using a URL such as gs://. The command's own paths never count."""
    return bool(_REMOTE.match(os.fsdecode(path))) and not changes.is_exempt()


def _local(path: str | bytes) -> str:
    return os.fsdecode(path).removeprefix("file://")


def _noted(path: str | bytes, note: Note) -> bytes:
    """Note a change to `path`, and return where to make it.

    A remote write could not be undone, so it goes to a stand-in in the journal's folder.
    """
    if not _is_remote(path):
        note(_local(path))
        return os.fsencode(path)
    url = urllib.parse.urlsplit(os.fsdecode(path))
    if url.netloc not in _remote_said:
        _remote_said.add(url.netloc)
        say(f"{current_user_line() or 'the script'}: nothing is written to {url.scheme}://{url.netloc} by this command")
    stand_in = os.path.join(changes.folder, "remote", url.path.replace("..", "_").lstrip("/"))
    os.makedirs(os.path.dirname(stand_in), exist_ok=True)
    return os.fsencode(stand_in)


def _watch_first_argument(module: object, name: str, note: Note) -> None:
    """Wrap a function that writes to the path in its first argument."""
    wrap(module, name)(lambda original, path, *rest: original(_noted(path, note), *rest))


def _delete(delete: Callable[[bytes], None], path: bytes) -> None:
    _noted(path, changes.before_delete)
    if not _is_remote(path):
        delete(path)


def _rename(rename: Callable[..., None], source: bytes, target: bytes, overwrite: bool) -> None:
    if not _is_remote(source) and not _is_remote(target):
        changes.before_rename(_local(source), _local(target))
        rename(source, target, overwrite)


def _copy(copy: Callable[..., None], source: bytes, target: bytes, overwrite: bool) -> None:
    is_output = is_training_output(_local(source))
    copy(source, _noted(target, lambda path: changes.before_write(path, is_output)), overwrite)


def _write_records(start: Callable[..., None], writer: object, path: str, *args: object, **kwargs: object) -> None:
    """Wrap TFRecordWriter. Records are data that the script may read back, so even remote ones are written."""
    if not _is_remote(path):
        changes.before_write(_local(path))
    start(writer, path, *args, **kwargs)


def _noted_paths(paths: object, note: Note) -> np.ndarray:
    """`_noted`, for each path of an array."""
    array = np.asarray(paths, dtype=object)
    return np.array([_noted(path, note) for path in array.flat], dtype=object).reshape(array.shape)


def _run_eagerly(execute: Callable[..., object], context: object, op_type: str, name: str, *inputs: object) -> object:
    """Wrap the execution of every eager op, to note the paths of those that write."""
    if op_type not in _WRITING_OPS:
        return execute(context, op_type, name, *inputs)
    values = list(inputs)
    for index, note in enumerate(_WRITING_OPS[op_type]):
        if note:
            values[index] = tf.constant(_noted_paths(tf.convert_to_tensor(values[index]).numpy(), note), tf.string)
    return execute(context, op_type, name, *values)


def _paths_written(run: Run) -> list[tuple[tf.Tensor, Note]]:
    """The tensors that hold the paths to which a run writes.

    They are worked out ahead of the run, so those are left out that would take from a queue or set off a write.
    """
    found = []
    for op in ops.in_order(op for op in run.needed_ops() if op.type in _WRITING_OPS):
        for path, note in zip(op.inputs, _WRITING_OPS[op.type], strict=False):
            if note and op.graph.is_fetchable(path.op) and not any(map(_has_effect, steps.needed_ops([path]))):
                found.append((path, note))
    return found


def _has_effect(op: ops.Op) -> bool:
    """Whether running `op` one more time would change a file, a queue or a variable."""
    return op.type in _WRITING_OPS or ops.kind(op) in ops.ELEMENT_SOURCES or steps.writes_variable(op)


def _run_in_session(proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
    """The hook on `sess.run`: note the paths that it will write, and feed stand-ins for remote ones."""
    if run.is_fixed or changes.is_exempt() or not (written := run.once(_paths_written)):
        return proceed(run)
    feeds = dict(run.feeds)
    for tensor, note in written:
        value = run.feeds.get(tensor.ref())
        if value is None:
            (value,) = proceed(run.changed([tensor], [], run.feeds))
        paths = _noted_paths(value, note)
        if any(map(_is_remote, np.asarray(value, dtype=object).flat)):
            feeds[tensor.ref()] = paths
    return proceed(run.changed(run.fetched, run.targets, feeds))
