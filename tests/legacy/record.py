"""Record what real old TensorFlows print for the scripts in `recorded/`.

    python tests/legacy/record.py TF115_PYTHON TF012_PYTHON [NAME...]

docs/running.md says how to install the two. Scripts named `tf012_*` run on 0.12 and Python 2, and the rest on 1.15.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RECORDED = Path(__file__).resolve().with_name("recorded")
SCRIPTS = sorted(RECORDED.glob("tf*.py.txt"))


def name_of(script):
    return script.name.removesuffix(".py.txt")


def stage(script, folder):
    """Copy a script and what it needs into `folder`, and return its name there."""
    for helper in ("show.py", "sweep.py"):
        shutil.copy(RECORDED / f"{helper}.txt", Path(folder, helper))
    shutil.copy(script, Path(folder, "case.py"))
    if RECORDED.joinpath(name_of(script)).is_dir():
        shutil.copytree(RECORDED / name_of(script), Path(folder, "kept"))
    return "case.py"


def answers(stdout):
    return [line for line in stdout.splitlines() if line.startswith("> ")]


def record(script, python):
    """A script that finds no folder `kept` may write one, which is then kept for the tests."""
    kept = RECORDED / name_of(script)
    shutil.rmtree(kept, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "PYTHONIOENCODING": "utf-8"}
        done = subprocess.run([python, stage(script, folder)], cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{script.name} failed:\n{done.stderr[-2000:]}")
        if Path(folder, "kept").exists():
            shutil.copytree(Path(folder, "kept"), kept)
    kept.with_suffix(".answers").write_text("\n".join(answers(done.stdout)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    tf115, tf012, *names = sys.argv[1:]
    for script in SCRIPTS:
        if not names or name_of(script) in names:
            record(script, os.path.abspath(tf012 if script.name.startswith("tf012") else tf115))
