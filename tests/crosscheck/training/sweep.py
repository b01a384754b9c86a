"""Judges several ports of one old script, in one pair of processes, and prints a line of JSON for each.

Arguments: a key of `cases.CASES`, then the positions of its cases to judge; by default all. Run it in an empty folder.
"""

import json
import sys
import time
from pathlib import Path

from cases import CASES

from tf1compat.crosscheck.training import TrainingPort, TrainingSettings
from tf1compat.program.launcher import Script
from tf1compat.program.training_capture import with_training

HERE = Path(__file__).resolve().parent


def main(key, *positions):
    name, *arguments = key.split()
    port = TrainingPort(str(HERE / "ports/chosen.py"), "port", patience=300)

    def job(training):
        from tf1compat.crosscheck.training.judge import judge

        for position in map(int, positions) if positions else range(len(CASES[key])):
            expected, options = CASES[key][position]
            Path("case.json").write_text(json.dumps([name, arguments, options]))
            start = time.monotonic()
            verdict = judge(training, port, TrainingSettings())
            found = {"status": verdict.status, "cause": verdict.evidence["cause"], "text": repr(verdict)}
            print(json.dumps({"expected": expected, "options": options, "seconds": time.monotonic() - start, **found}))
            sys.stdout.flush()
        port.close()
        return 0

    with_training(Script(str(HERE / f"old/{name}.py"), tuple(arguments)), job)


if __name__ == "__main__":
    main(*sys.argv[1:])
