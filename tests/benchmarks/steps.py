"""Whole training steps under `run` and `run --fast`, and of a port by hand, over real 1.15's. Prints Markdown.

OLD is a TensorFlow 1 script and PORTS its port. The last line that each prints is JSON: examples per second, by model.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile


def one_round(commands, folder):
    found = {}
    for title, command in commands.items():
        output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
        found[title] = json.loads(output.splitlines()[-1])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tf115", "old", "ports"):
        parser.add_argument(name, type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    ours = {
        f"`{words}`": [sys.executable, "-m", "tf1compat", *words.split(), args.old] for words in ("run", "run --fast")
    }
    others = {**ours, "Port by hand": [sys.executable, args.ports]}
    with tempfile.TemporaryDirectory() as folder:
        rounds = [one_round({"1.15": [args.tf115, args.old], **others}, folder) for _ in range(args.rounds)]
    print("| Model | 1.15, per second |", " | ".join(others), "|\n|---|" + "--:|" * (len(others) + 1))
    for model in rounds[0]["1.15"]:
        base = statistics.median(rates["1.15"][model] for rates in rounds)
        gains = [statistics.median(rates[title][model] / rates["1.15"][model] for rates in rounds) for title in others]
        print(f"| {model} | {base:,.0f} |", " | ".join(f"{gain:.1f}x" for gain in gains), "|")


if __name__ == "__main__":
    main()
