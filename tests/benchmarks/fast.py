"""Examples per second under `run --fast`, beside the queues and hand-written tf.data. Prints Markdown."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

RUN = [sys.executable, "-m", "tf1compat", "run"]
WORKLOADS = str(Path(__file__).resolve().with_name("fast_workloads.py"))


def measure(folder, runner, *words, copies=1):
    env = {**os.environ, "COPIES": str(copies)}
    done = subprocess.run([*runner, WORKLOADS, *words], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode or "stays on its queues" in done.stderr:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf115", metavar="PYTHON", help="a Python that has real TensorFlow 1.15")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    columns = {"1.15, 1 thread": ([args.tf115], "queue1")} if args.tf115 else {}
    columns |= {
        "`run`, 1 thread": (RUN, "queue1"),
        "`run`, 4 threads": (RUN, "queue4"),
        "tutorial tf.data": (RUN, "tutorial"),
        "hand-vectorised": (RUN, "expert"),
        "`run --fast`": ([*RUN, "--fast"], "queue1"),
    }
    with tempfile.TemporaryDirectory() as folder:
        rounds = [{title: measure(folder, *how) for title, how in columns.items()} for _ in range(args.rounds)]
        peaks = [measure(folder, [*RUN, "--fast"], "once", "mnist", copies=n)["mnist"]["peak"] for n in (1, 10)]

    def typical(title, name, figure="rate"):
        return median(results[title][name][figure] for results in rounds)

    print("| Workload |", " | ".join(columns), "| Gain | Added start-up |")
    print("|---|" + "--:|" * (len(columns) + 2))
    for name in rounds[0]["`run --fast`"]:
        rates = " | ".join(f"{typical(title, name):,.0f}" for title in columns)
        gain = typical("`run --fast`", name) / typical("`run`, 1 thread", name)
        added = typical("`run --fast`", name, "first_batch") - typical("`run`, 1 thread", name, "first_batch")
        print(f"| {name} | {rates} | {gain:.1f}x | {added:.1f} s |")
    print(f"\nPeak memory: {peaks[0]:.0f} MB over 60,000 examples, {peaks[1]:.0f} MB over 600,000.")


if __name__ == "__main__":
    main()
