"""Switches the legacy layer on."""

from __future__ import annotations

import functools

from tf1compat import _tensorflow
from tf1compat._messages import BadInput
from tf1compat.hooks import when_imported
from tf1compat.legacy.settings import settings

_installed = False


def install(eager: bool = False, verbose: bool = False, python: int | None = None) -> None:
    """Give old code the TensorFlow 1 API, and the library names that it remembers, from here on.

    Args:
        eager: Keep TensorFlow 2 as it is, and restore only what other libraries have removed.
        verbose: Let TensorFlow's start-up and deprecation messages through.
        python: 2 or 3, the Python that source which parses as both was written for.
    """
    global _installed
    if python not in (None, 2, 3):
        raise BadInput(f"python must be 2, 3 or None, not {python!r}")
    if _installed and eager != settings.eager:
        raise BadInput(
            f"install(eager={settings.eager}) is already in force, and a process has only one mode",
            "Restart Python, or the notebook's kernel, to change it.",
        )
    settings.python = python or settings.python
    if _installed:
        return
    is_untested = _tensorflow.check()
    _installed = True
    settings.eager, settings.verbose = eager, verbose

    from tf1compat.legacy import children, importer, loader, notebook
    from tf1compat.legacy.libraries import hdf5, numpy_printing
    from tf1compat.legacy.tf import startup

    startup.prepare()
    importer.hook_imports()
    loader.hook_loading()
    notebook.hook_cells()
    when_imported("multiprocessing", children.fork_by_default)
    when_imported("multiprocessing.spawn", functools.partial(children.hook_spawning, install))
    when_imported("numpy", numpy_printing.restore)
    when_imported("h5py", hdf5.restore)
    when_imported("tensorflow", startup.set_up, first=True)
    if is_untested:
        when_imported("tensorflow", lambda _: _tensorflow.check_private_parts(), first=True)
