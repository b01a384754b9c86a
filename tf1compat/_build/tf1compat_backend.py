"""Setuptools, except that `pip install .` also gets whatever the environment lacks of TensorFlow.

`tensorflow` and `tensorflow-cpu` own the same files, and tf-keras depends on the first. A fixed dependency on either
would overwrite or upgrade a TensorFlow that works. So a wheel asks for neither, and only pip's question before an
install from source is answered by looking at the environment.
"""

from __future__ import annotations

import importlib.metadata
import os
import sysconfig
from pathlib import Path

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: dict | None = None) -> str:  # type: ignore[no-redef]
    folder = build_meta.prepare_metadata_for_build_wheel(metadata_directory, config_settings)
    # Other installers build in an environment of their own, where the user's TensorFlow can't be seen.
    if "PIP_BUILD_TRACKER" in os.environ:
        metadata = Path(metadata_directory, folder, "METADATA")
        lines = "".join(f"Requires-Dist: {requirement}\n" for requirement in requirements(_installed()))
        text = metadata.read_text(encoding="utf-8").replace("Requires-Dist: ", f"{lines}Requires-Dist: ", 1)
        metadata.write_text(text, encoding="utf-8")
    return folder


def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: dict | None = None) -> str:  # type: ignore[no-redef]
    return prepare_metadata_for_build_wheel(metadata_directory, config_settings)


def build_wheel(wheel_directory: str, config_settings: dict | None = None, metadata_directory: object = None) -> str:  # type: ignore[no-redef]
    """Without the metadata above, since a wheel may be installed anywhere."""
    return build_meta.build_wheel(wheel_directory, config_settings)


def requirements(installed: dict[str, str]) -> list[str]:
    """What to ask for, given the version of each distribution that provides `import tensorflow`."""
    if not installed:
        return ["tensorflow>=2.16", "tf-keras>=2.16"]
    # Naming what is there keeps pip from changing it, or the NumPy and protobuf that it needs.
    wanted = [f"{name}=={version}" for name, version in installed.items()]
    if "tensorflow" in installed:
        major, minor, *_ = installed["tensorflow"].split(".")
        wanted.append(f"tf-keras=={major}.{minor}.*")
    return wanted


def _installed() -> dict[str, str]:
    """pip hides the environment from a build's imports, but its folders can still be read."""
    user = sysconfig.get_path("purelib", sysconfig.get_preferred_scheme("user"))
    is_venv = sysconfig.get_path("data") != sysconfig.get_config_var("installed_base")
    folders = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib"), *([] if is_venv else [user])]
    settings = Path(sysconfig.get_path("data"), "pyvenv.cfg")
    if is_venv and settings.exists() and "include-system-site-packages = true" in settings.read_text():
        base = sysconfig.get_config_var("installed_base")
        folders += [user, sysconfig.get_path("purelib", vars={"base": base})]
    found = {}
    for distribution in importlib.metadata.distributions(path=folders):
        name = (distribution.metadata["Name"] or "").lower().replace("_", "-")
        if name.startswith(("tensorflow", "tf-nightly")) and _provides_tensorflow(name, distribution):
            found[name] = distribution.version
    return found


def _provides_tensorflow(name: str, distribution: importlib.metadata.Distribution) -> bool:
    return name == "tensorflow" or "tensorflow/__init__.py," in (distribution.read_text("RECORD") or "")
