"""Judges the ports of `cases.CASES`, and prints a line of JSON for each. Run it in an empty folder.

Each argument is a key, perhaps with the positions of some of its cases: "convnet:0,2". Importing TensorFlow costs more
than judging does, so all ports share one process, and each script's process is forked from this one.
"""

import json
import os
import sys
import time
from pathlib import Path

from cases import CASES

import tf1compat
from tf1compat.crosscheck.training import TrainingPort, TrainingSettings
from tf1compat.program.launcher import Script
from tf1compat.program.training_capture import with_training

HERE = Path(__file__).resolve().parent


def choose(key, options):
    name, *arguments = key.split()
    Path("case.json").write_text(json.dumps([name, arguments, options]))


def judge_all(port, key, positions):
    def job(training):
        from tf1compat.crosscheck.training.judge import judge

        for position in positions:
            expected, options = CASES[key][position]
            choose(key, options)
            start = time.monotonic()
            try:
                verdict = judge(training, port, TrainingSettings())
                found = {"status": verdict.status, "cause": verdict.evidence["cause"], "text": repr(verdict)}
            except tf1compat.Error as error:
                found = {"status": 2, "cause": None, "text": str(error)}
            case = {"key": key, "position": position, "expected": expected, "options": options}
            print(json.dumps({**case, "seconds": time.monotonic() - start, **found}), flush=True)
        return 0

    name, *arguments = key.split()
    with_training(Script(str(HERE / f"old/{name}.py"), tuple(arguments)), job)


def main(*chosen):
    port = TrainingPort(str(HERE / "ports/chosen.py"), "port", patience=3000)
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    import tensorflow  # noqa: F401

    choose("quiet plain", {})
    port.open()
    for key, _, listed in (each.partition(":") for each in chosen):
        if not (child := os.fork()):
            judge_all(port, key, json.loads(f"[{listed}]") or range(len(CASES[key])))
        os.waitpid(child, 0)
    port.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
