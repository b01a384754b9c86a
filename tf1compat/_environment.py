"""The environment as it was before any script, or the legacy layer, changed it. Import this early."""

import os

AT_START = dict(os.environ)
