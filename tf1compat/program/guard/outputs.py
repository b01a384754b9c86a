"""Which files are the output of training: checkpoints, graphs, event files, weights and exports."""

from __future__ import annotations

import os
import re

_BY_NAME = re.compile(
    r"^checkpoint($|\.tmp)|\.ckpt|\.tfevents\.|\.data-\d{5}-of-|\.(pb|pbtxt|h5|hdf5|keras|tflite)($|\.tmp)"
    r"|(weight|param|model|checkpoint|snapshot).*\.(npy|npz|pkl|pickle)$",
    re.IGNORECASE,
)
#: With a prefix that says nothing, as in `model-2000.meta`, a checkpoint's files are known by one another.
_PART = re.compile(r"(.*?)(\.meta|\.index|-\d{5}-of-\d{5})?(\.tmp\w+)?", re.DOTALL)
_ENDINGS = (".meta", ".index", ".data-00000-of-00001")


def is_training_output(path: str) -> bool:
    """Judged by the name, and by the files beside it. The file itself need not exist."""
    folder, name = os.path.split(path)
    if _BY_NAME.search(name):
        return True
    if os.path.basename(folder).startswith("assets") and os.path.isdir(os.path.join(folder, os.pardir, "variables")):
        return True
    prefix, ending, _ = _PART.fullmatch(path).groups()  # type: ignore[union-attr]
    if ending == ".meta":
        return name != "batches.meta"  # CIFAR's class names.
    if any(os.path.exists(prefix + other) for other in _ENDINGS if other != ending):
        return True
    return ending == ".index" and os.path.exists(os.path.join(folder, "checkpoint"))


def files_under(top: str) -> list[str]:
    """Every file and link in a folder, at any depth."""
    found = []
    for folder, subfolders, files in os.walk(top):
        found += [os.path.join(folder, name) for name in files]
        found += filter(os.path.islink, (os.path.join(folder, name) for name in subfolders))
    return found
