"""What `run` adds to the start of a script that needs nothing restored: python tests/benchmarks/startup.py [ROUNDS]"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WAYS = {
    "`import tensorflow.compat.v1`": ([], "import tensorflow.compat.v1 as tf"),
    "`tf1compat run`, `import tensorflow`": (["-m", "tf1compat", "run"], "import tensorflow as tf"),
}


def seconds(words, line, folder):
    """Wall and CPU time of one start."""
    Path(folder, "start.py").write_text(f"{line}\ntf.constant\n")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([sys.executable, *words, "start.py"], cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main(rounds=7):
    with tempfile.TemporaryDirectory() as folder:
        # The ways take turns, and the first round only warms the caches.
        _, *samples = [[seconds(*way, folder) for way in WAYS.values()] for _ in range(rounds + 1)]
    medians = [list(map(statistics.median, zip(*way, strict=True))) for way in zip(*samples, strict=True)]
    print("| Start | Wall, s | CPU, s | Wall ratio | CPU ratio |\n|---|---|---|---|---|")
    for name, (wall, cpu) in zip(WAYS, medians, strict=True):
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {wall / medians[0][0]:.2f} | {cpu / medians[0][1]:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
