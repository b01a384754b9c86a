"""Which code is old, and so gets the old API: the user's own, and installed libraries written for TensorFlow 1."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tf1compat._locations import is_user_file

# Never searched for signs of age: TensorFlow's own family, and large libraries that scripts often import.
_MODERN = frozenset(
    "tf1compat tensorflow keras tf_keras tf_slim tensorflow_estimator tensorboard absl google grpc "  # noqa: SIM905
    "numpy scipy PIL pandas matplotlib sklearn skimage cv2 h5py torch jax IPython six".split()
)
_PLAIN_IMPORT = re.compile(rb"^\s*import tensorflow as tf\b", re.MULTILINE)
_OLD_NAME = re.compile(
    rb"^[^#`>'\"\n]*(?:\btf\.(?:contrib\.|app\.|flags\.|gfile\.|logging\.|layers\.|python_io\.|GraphKeys\.|"
    rb"train\.(?:\w+Optimizer|Saver|\w+_producer|batch|shuffle_batch)\(|"
    rb"(?:placeholder|Session|variable_scope|get_variable|get_default_graph|\w+Reader)\())"
    rb"|^(?:from|import) tensorflow\.(?:contrib|examples)\b",
    re.MULTILINE,
)
_old_libraries: dict[str, bool] = {}
_modern_paths: list[str] = []


def treat_as_modern(path: str | os.PathLike[str]) -> None:
    """Give the file at `path`, or every file in that folder, today's TensorFlow and its source as written."""
    _modern_paths.append(os.path.realpath(path) + os.sep)


def treat_as_old(module_name: str) -> None:
    """Give the installed package that holds `module_name` the old API, whatever it looks like."""
    package = module_name.partition(".")[0]
    if _may_be_old(package):
        _old_libraries[package] = True


def is_old(module_name: str, filename: str) -> bool:
    package = module_name.partition(".")[0]
    if package in ("tf1compat", "tensorflow"):
        return False
    if _modern_paths and (os.path.realpath(filename) + os.sep).startswith(tuple(_modern_paths)):
        return False
    return _old_libraries.get(package) or is_user_file(filename)


def is_old_namespace(namespace: Mapping[str, Any]) -> bool:
    """Whether code whose globals are `namespace` is old. Cells and `exec` strings have no file, and are."""
    name, filename = str(namespace.get("__name__", "")), namespace.get("__file__")
    if isinstance(filename, str):
        return is_old(name, filename)
    return namespace.get("__spec__") is None


def consider_library(package: str, locations: Iterable[str]) -> None:
    """Decide, once, whether an installed package uses names that only TensorFlow 1 has."""
    if package not in _old_libraries and _may_be_old(package):
        paths = [Path(location) for location in locations if not is_user_file(location)]
        files = (file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path]))
        _old_libraries[package] = any(_uses_tensorflow_1(file) for file in files if file.suffix == ".py")


def _may_be_old(package: str) -> bool:
    return package not in _MODERN and package not in sys.stdlib_module_names


def _uses_tensorflow_1(file: Path) -> bool:
    try:
        source = file.read_bytes()
    except OSError:
        return False
    return b"import tensorflow as tf" in source and bool(_PLAIN_IMPORT.search(source) and _OLD_NAME.search(source))
