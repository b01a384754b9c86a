"""Whether the installed TensorFlow is one that tf1compat can work with."""

from __future__ import annotations

import ast
import functools
import importlib.metadata
import importlib.util
import pkgutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tf1compat._messages import BadInput, say

OLDEST_TESTED, NEWEST_TESTED = (2, 16), (2, 22)
_BUILDS = (
    *("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos", "tensorflow-intel", "tensorflow-rocm"),
    *("tensorflow-cpu-aws", "tf-nightly", "tf-nightly-cpu"),
)
#: The private members that we patch or read, besides those that our source imports.
_PRIVATE_MEMBERS = (
    *(f"client.session:BaseSession.{name}" for name in ("_do_run", "_make_callable_from_options")),
    "training.queue_runner_impl:QueueRunner._run",
    "training.input:_as_original_type",
    "ops.data_flow_ops:QueueBase._dequeue_return_value",
    "ops.script_ops:_py_funcs",
    *(f"framework.ops:Operation.{name}" for name in ("_id", "_is_stateful", "_add_control_input", "_update_input")),
    *(f"lib.io._pywrap_file_io:{name}" for name in ("WritableFile", "DeleteFile", "DeleteRecursively", "RenameFile")),
    "pywrap_tfe:TFE_Py_FastPathExecute",
)


@functools.cache
def check() -> bool:
    """Raise BadInput if there is no TensorFlow to use, and say what is amiss with one that may still work.

    Returns whether it is newer than those tested, in which case call `check_private_parts` once it is imported.
    """
    if importlib.util.find_spec("tensorflow") is None:
        raise BadInput("TensorFlow is not installed", "Install it with: pip install tensorflow tf-keras")
    builds = {name: version for name in _BUILDS if (version := _version(name))}
    if len(builds) > 1:
        # On some systems `tensorflow` is only a name for another build, and has no files of its own.
        builds = {name: version for name, version in builds.items() if _has_the_files(name)}
    for message in problems(builds, _version("tf-keras") or _version("tf-keras-nightly")):
        say(*message)
    return any(_release(version) > NEWEST_TESTED for version in builds.values())


def check_private_parts() -> None:
    """Import TensorFlow, and raise BadInput if it lacks a private part that we use."""
    if missing := missing_private_parts():
        raise BadInput(
            f"this TensorFlow lacks private parts that tf1compat needs: {', '.join(missing)}",
            f"Use TensorFlow {_named(NEWEST_TESTED)}, or a newer tf1compat.",
        )


def problems(builds: Mapping[str, str], tf_keras: str | None) -> Iterator[tuple[str, ...]]:
    """A message for each, given the versions of the installed builds of TensorFlow and of tf-keras."""
    if len(builds) > 1:
        yield (
            f"TensorFlow is installed twice, as {' and '.join(map(' '.join, builds.items()))}, which share their files",
            f"If it fails, run `pip uninstall {' '.join(builds)}`, and then install one of them again.",
        )
        return
    for name, version in builds.items():
        release, tested = _release(version), f"{_named(OLDEST_TESTED)} to {_named(NEWEST_TESTED)}"
        if release < OLDEST_TESTED:
            raise BadInput(f"{name} {version} is too old", f"tf1compat works with TensorFlow {tested}.")
        if release > NEWEST_TESTED:
            yield (f"{name} {version} is newer than the versions that tf1compat is tested with, {tested}",)
        if not tf_keras or _release(tf_keras) != release:
            state = f"tf-keras {tf_keras} does not match" if tf_keras else "tf-keras is not installed beside"
            yield (
                f"{state} {name} {version}, so tf.layers, the RNN cells, Estimator and old Keras may fail",
                f"Run: pip install --no-deps 'tf-keras=={_named(release)}.*'",
                "Without --no-deps, pip would put another TensorFlow over yours.",
            )


def missing_private_parts() -> list[str]:
    """Import TensorFlow, and name each private part of it that we use and that it does not have."""
    missing = []
    for part in sorted({*_imported_private_parts(), *(f"tensorflow.python.{name}" for name in _PRIVATE_MEMBERS)}):
        try:
            pkgutil.resolve_name(part)
        except (ImportError, AttributeError):
            missing.append(part.replace(":", "."))
    return missing


def _imported_private_parts() -> Iterator[str]:
    """Read from our own source, so that the list can't fall behind it."""
    for path in Path(__file__).parent.rglob("*.py"):
        if b"from tensorflow.python" in (source := path.read_bytes()):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.ImportFrom) and str(node.module).startswith("tensorflow.python"):
                    yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def _has_the_files(distribution: str) -> bool:
    return "tensorflow/__init__.py," in (importlib.metadata.distribution(distribution).read_text("RECORD") or "")


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def _named(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))
