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
KNOWN = runpy.run_path(FOLDER / "cases.py")


def results_of(keys):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, FOLDER / "sweep.py", *keys]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as sweep:
            yield from map(json.loads, sweep.stdout)
        log.seek(0)
        if "Traceback" in (errors := log.read()):
            print(errors[errors.index("Traceback") :][:6000])


def main(starts):
    keys = [key for key in KNOWN["CASES"] if key.startswith(tuple(starts) or "")]
    expected = [each for key in keys for each, _ in KNOWN["CASES"][key]]
    wanted, counts = Counter(map(KNOWN["status_for"], expected)), Counter()
    for result in results_of(keys):
        status = KNOWN["status_for"](result["expected"])
        counts[status] += result["status"] == status
        counts["named"] += bool(result["cause"]) and result["cause"] == result["expected"]
        print("{key}:{position} {options}: exit {status}, {cause}, {seconds:.0f} s".format_map(result), flush=True)
        if not KNOWN["is_as_expected"](result):
            print("EXPECTED {expected}\n{text}".format_map(result), flush=True)
    print(f"{counts[0]} of {wanted[0]} right ports accepted; {counts[1]} of {wanted[1]} wrong ones rejected")
    print(f"the cause was named for {counts['named']} of the {wanted[1] - expected.count(None)} that have a known trap")
    print(f"{counts[2] + counts[3]} of {wanted[2] + wanted[3]} ports that can't be judged got exit 2 or 3")


if __name__ == "__main__":
    main(sys.argv[1:])
