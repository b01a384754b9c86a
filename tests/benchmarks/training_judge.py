"""The mutation sweep of `compare --training`: how many right ports pass, and how many mistakes are caught and named.

Arguments: the starts of the keys in tests/crosscheck/training/cases.py to run; by default all.
"""

import json
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "crosscheck/training"


def results_of(key):
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([sys.executable, FOLDER / "sweep.py", key], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(f"{key}: the sweep failed\n{done.stderr[-3000:]}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def main(starts):
    cases, counts = runpy.run_path(FOLDER / "cases.py")["CASES"], Counter()
    for key in (key for key in cases if key.startswith(tuple(starts) or "")):
        counts.update("right" if expected == "right" else "wrong" for expected, _ in cases[key])
        counts["traps"] += sum(expected not in ("right", None) for expected, _ in cases[key])
        for result in results_of(key):
            is_right = result["expected"] == "right"
            is_judged, is_named = result["status"] == (0 if is_right else 1), result["cause"] == result["expected"]
            counts["accepted" if is_right else "rejected"] += is_judged
            counts["named"] += is_named and bool(result["cause"])
            print(f"{key} {result['options']}: exit {result['status']}, {result['cause']}, {result['seconds']:.0f} s")
            if not is_judged or not (is_right or is_named):
                print(f"EXPECTED {result['expected']}\n{result['text']}")
            sys.stdout.flush()
    print("{accepted} of {right} right ports accepted; {rejected} of {wrong} wrong ones rejected".format_map(counts))
    print("the cause was named for {named} of the {traps} that have a known trap".format_map(counts))


if __name__ == "__main__":
    main(sys.argv[1:])
