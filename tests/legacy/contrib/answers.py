"""Record what real old TensorFlows answer to the scripts in `cases/`, and compare other answers with those.

    python tests/legacy/contrib/answers.py TF115_PYTHON TF114_PYTHON [NAME...]

Scripts named `tf114_*` run on 1.14, which still had contrib.gan, and the rest on 1.15. `ffmpeg` needs that program.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().with_name("cases")
NAMES = sorted(path.name.removesuffix(".py.txt") for path in CASES.glob("*.py.txt") if path.name != "probe.py.txt")


def stage(name, folder):
    """Copy a script and what it needs into `folder`, and return its name there."""
    shutil.copy(CASES / "probe.py.txt", Path(folder, "probe.py"))
    shutil.copy(CASES / f"{name}.py.txt", Path(folder, "case.py"))
    return "case.py"


def recorded(name):
    return json.loads((CASES / f"{name}.json").read_text())


def differences(got, expected, where=""):
    """Yield a line for each disagreement. A recorded null is a size that the old TensorFlow did not know."""
    if isinstance(got, dict) and "crashed" in got:
        yield f"{where}: {got['crashed']}"
    elif isinstance(expected, dict) and isinstance(got, dict):
        if got.keys() != expected.keys():
            yield f"{where}: has {sorted(got.keys() - expected.keys())}, lacks {sorted(expected.keys() - got.keys())}"
        for key in expected:
            if key in got:
                yield from differences(got[key], expected[key], f"{where}/{key}")
    elif isinstance(expected, list) and isinstance(got, list) and len(got) == len(expected):
        for index, pair in enumerate(zip(got, expected, strict=True)):
            yield from differences(*pair, f"{where}/{index}")
    elif isinstance(expected, float) and isinstance(got, float):
        if not math.isclose(got, expected, rel_tol=5e-4, abs_tol=5e-5):
            yield f"{where}: {got}, not {expected}"
    elif expected is not None and got != expected:
        yield f"{where}: {got}, not {expected}"


def record(name, python):
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([python, stage(name, folder)], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
        shutil.copy(Path(folder, "answers.json"), CASES / f"{name}.json")
    for label, answer in recorded(name).items():
        if isinstance(answer, dict) and "crashed" in answer:
            print(f"{name}: {label} crashed:\n{answer['crashed'][-700:]}", file=sys.stderr)


if __name__ == "__main__":
    tf115, tf114, *chosen = sys.argv[1:]
    for name in chosen or NAMES:
        record(name, os.path.abspath(tf114 if name.startswith("tf114") else tf115))
