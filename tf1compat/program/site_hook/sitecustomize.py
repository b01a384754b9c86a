"""Python runs this as it starts, under `tf1compat exec` and under a script whose files are guarded.

Any Python may do so, of any version and with or without tf1compat. So it keeps to syntax that Python 2 has too.
"""

import os
import sys


class _Warning:
    """An import finder that finds nothing. In a Python with no tf1compat, it warns if TensorFlow is imported."""

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> None
        if name == "tensorflow":
            sys.stderr.write("tf1compat: " + sys.executable + " has no tf1compat, so it does not get the old API\n")
            sys.stderr.write("  Start the script with plain `python`, or install tf1compat there.\n")

    find_module = find_spec


def _start():
    # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    # The installation's own sitecustomize, which this one hides.
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this_module
    if "TF1COMPAT_EXEC" not in os.environ and "TF1COMPAT_JOURNAL" not in os.environ:
        return
    try:
        from tf1compat.program import child_start
    except (ImportError, SyntaxError):
        if "TF1COMPAT_EXEC" in os.environ:
            sys.meta_path.insert(0, _Warning())
    else:
        child_start.start()


_start()
