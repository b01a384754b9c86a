"""`tf1compat run`, for a process that is already running."""

from __future__ import annotations

from tf1compat import legacy
from tf1compat._messages import BadInput
from tf1compat.hooks import when_imported


def install(
    *,
    fast: bool = False,
    eager: bool = False,
    verbose: bool = False,
    python: int | None = None,
    service: str | None = None,
    exact: bool = False,
) -> None:
    """Give the code that runs from now on the TensorFlow 1 API, as `tf1compat run` does. Safe to repeat.

    In a notebook, call it in a cell of its own at the top.

    Args:
        fast: Feed queue pipelines from tf.data, and tune training steps. Once on, it stays on.
        eager: Keep TensorFlow 2 as it is, and restore only what other libraries have removed.
        verbose: Let TensorFlow's start-up and deprecation messages through.
        python: 2 or 3, the Python that source which parses as both was written for.
        service: With `fast`, the HOST:PORT of a tf.data service dispatcher.
        exact: With `fast`, leave each training step, and so its rounding, as the script built it.
    """
    if fast and eager:
        raise BadInput("fast=True replaces queues, and with eager=True there are none")
    if service and not fast:
        raise BadInput("service= needs fast=True")
    if exact and not fast:
        raise BadInput("exact=True needs fast=True")
    if service:
        from tf1compat.engines.service_address import check_reachable

        check_reachable(service)
    legacy.install(eager=eager, verbose=verbose, python=python)
    if not eager:
        from tf1compat import diagnose

        diagnose.watch()
        when_imported("tensorflow", lambda _: _attach(fast, service, exact))


def _attach(fast: bool, service: str | None, exact: bool) -> None:
    """Install the hooks that need TensorFlow to be imported."""
    from tf1compat import diagnose
    from tf1compat.hooks import queue_notes

    queue_notes.install()
    if fast:
        from tf1compat.fast import swap

        swap.install(service=service, exact=exact)
        diagnose.follow(swap)
