"""Makes old code run: the launcher, the import hook, and everything that they restore."""

from tf1compat.legacy.installation import install
from tf1compat.legacy.post_import import when_imported

__all__ = ["install", "when_imported"]
