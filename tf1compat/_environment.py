"""The environment as it was before any script, or the legacy layer, changed it. Import this early."""

import os

AT_START = dict(os.environ)


def leave_exec() -> None:
    """Under `tf1compat exec`, let the Pythons that a command starts, such as a port's, be plain ones."""
    for environment in (AT_START, os.environ):
        environment.pop("TF1COMPAT_EXEC", None)
