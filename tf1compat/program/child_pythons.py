"""The environment in which every Python runs `site_hook/sitecustomize.py` as it starts."""

from __future__ import annotations

import os

_SITE_HOOK = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site_hook")


def environment(**orders: str) -> dict[str, str]:
    """The environment variables to set. `orders` are those that tell the hook what to do."""
    rest = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder not in ("", _SITE_HOOK)]
    return {"PYTHONPATH": os.pathsep.join([_SITE_HOOK, *rest]), **orders}
