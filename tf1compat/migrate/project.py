"""Where a script's project begins. This is asked before the script runs, so it must not import TensorFlow."""

import os
from pathlib import Path


def project_of(script: str) -> str:
    """The script's repository, or else the working folder if the script is in it, or else the script's folder."""
    folder, working = Path(os.path.abspath(script)).parent, Path.cwd()
    candidates = [each for each in (folder, *folder.parents) if (each / ".git").exists()]
    if folder.is_relative_to(working):
        candidates.append(working)
    return str(next((each for each in candidates if each not in (Path.home(), *Path.home().parents)), folder))
