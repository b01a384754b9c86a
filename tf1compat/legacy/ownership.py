"""Which code is old, and so gets the old API: the user's own, and installed libraries written for TensorFlow 1."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterable, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from tf1compat._locations import is_user_file
from tf1compat.legacy.libraries.model_libraries import is_half_converted
from tf1compat.legacy.tables.rows import words

# Never old, wherever they are installed.
_FOUNDATIONS = words("tf1compat tensorflow tf_keras tf_slim tensorflow_estimator tensorboard numpy scipy PIL absl six")
# Not worth searching for signs of age.
_KNOWN_MODERN = words("keras google grpc pandas matplotlib sklearn skimage cv2 h5py torch jax IPython transformers")
_OLD_NAME = re.compile(
    rb"^[^#`>'\"\n]*\btf\.(?:(?:contrib|app|flags|gfile|logging|layers|python_io|GraphKeys)\.|"
    rb"(?:placeholder|Session|variable_scope|get_variable|get_default_graph|\w+Reader)\(|"
    rb"train\.(?:\w+Optimizer|Saver|\w+_producer|batch|shuffle_batch)\()",
    re.MULTILINE,
)
_OLD_IMPORT = re.compile(rb"^(?:from|import) tensorflow\.(?:contrib|examples)\b", re.MULTILINE)
_old_libraries: dict[str, bool] = {}
_MODERN_MARK = re.compile(rb"^# tf1compat: modern\s*$", re.MULTILINE)
_MARK_WITHIN_BYTES = 4096


def treat_as_old(module_name: str) -> None:
    """Give the installed package that holds `module_name` the old API, whatever it looks like."""
    package = _package(module_name)
    if _worth_considering(package):
        _old_libraries[package] = True


def may_be_old(module_name: str) -> bool:
    return _package(module_name) not in _FOUNDATIONS


def is_old(module_name: str, filename: str) -> bool:
    if not may_be_old(module_name):
        return False
    if _is_marked_modern(filename):
        return False
    return _old_libraries.get(_package(module_name)) or is_user_file(filename)


@functools.cache
def _is_marked_modern(filename: str) -> bool:
    """Whether a file asks for today's TensorFlow, as the modules that `migrate` writes do."""
    if is_user_file(filename) and os.path.isfile(filename):
        with contextlib.suppress(OSError), open(filename, "rb") as file:
            return bool(_MODERN_MARK.search(file.read(_MARK_WITHIN_BYTES)))
    return False


def is_old_namespace(namespace: Mapping[str, Any]) -> bool:
    """Whether code whose globals are `namespace` is old. A notebook's have no file, and are."""
    name, filename = str(namespace.get("__name__", "")), namespace.get("__file__")
    return is_old(name, filename) if isinstance(filename, str) else name == "__main__"


def owning_namespace(frame: FrameType) -> Mapping[str, Any]:
    """The globals of the module that `frame` works for: a string given to `exec` belongs to whoever gave it."""
    while frame.f_back and not {"__file__", "__spec__"} & frame.f_globals.keys():
        frame = frame.f_back
    return frame.f_globals


def gets_facades(namespace: Mapping[str, Any], imported: str) -> bool:
    """Whether an import is answered by a facade. tf-slim's of TensorFlow are, which mends it without adapting it."""
    if _package(str(namespace.get("__name__"))) == "tf_slim":
        return _package(imported) == "tensorflow"
    return imported == "tensorflow" and is_old_namespace(namespace)


@functools.cache
def is_shadowed(package: str) -> bool:
    """Whether a module of the user's own has the name of a library that we restore."""
    if package in _FOUNDATIONS or package in sys.builtin_module_names:
        return False
    spec = PathFinder.find_spec(package)
    return bool(spec and spec.origin and is_user_file(spec.origin))


def consider_library(package: str) -> None:
    """Before old code imports an installed package, decide whether it uses names that only TensorFlow 1 has."""
    if package not in _old_libraries and package not in sys.modules and _worth_considering(package):
        spec = PathFinder.find_spec(package)
        if spec and spec.origin and not is_user_file(spec.origin):
            _decide(package, spec.submodule_search_locations or [spec.origin])


def consider_importer(namespace: Mapping[str, Any]) -> None:
    """Decide the same of a package that is importing TensorFlow, having been reached some other way."""
    package = _package(str(namespace.get("__name__")))
    if package not in _old_libraries and _worth_considering(package) and package in sys.modules:
        top = vars(sys.modules[package])
        _decide(package, top.get("__path__") or [top.get("__file__") or ""])


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]


def _worth_considering(package: str) -> bool:
    return may_be_old(package) and package not in _KNOWN_MODERN and package not in sys.stdlib_module_names


def _decide(package: str, locations: Iterable[str]) -> None:
    paths = [Path(location) for location in locations if location]
    files = (file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path]))
    _old_libraries[package] = any(_uses_tensorflow_1(file) for file in files if file.suffix == ".py")


def _uses_tensorflow_1(file: Path) -> bool:
    try:
        source = file.read_bytes()
    except OSError:
        return False
    if b"tensorflow" not in source or b"import tensorflow.compat.v2" in source:
        return False
    if b"compat.v1" in source:
        return is_half_converted(file, source)
    return bool(_OLD_IMPORT.search(source) or (b"import tensorflow as tf" in source and _OLD_NAME.search(source)))
