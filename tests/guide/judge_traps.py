"""Judges ports of samples/guide/training_traps, and prints a line of JSON for each. Run it in an empty folder.

Each argument is CASE=FILE:FUNCTION. TensorFlow is imported once for each side, where the command would import it
twice for every port: each case is a fork of this process, and all use one port's process in turn.
"""

import collections
import functools
import json
import os
import sys
from pathlib import Path

from tf1compat.crosscheck.training import TrainingPort, TrainingSettings
from tf1compat.program.launcher import Script
from tf1compat.program.training_capture import with_training

FOLDER = Path(__file__).resolve().parents[2] / "samples/guide/training_traps"


def choose(target):
    file, function = target.split(":")
    source = f"import sys; sys.path.append({str(FOLDER)!r}); from {Path(file).stem} import {function} as port"
    Path("chosen.py").write_text(source)


def judge_all(port, targets, training):
    from tf1compat.crosscheck.training.judge import judge
    from tf1compat.explain.training_traps import found_in

    foreseen = sorted({trap.key for trap in found_in(training)})
    for target in targets:
        choose(target)
        verdict = judge(training, port, TrainingSettings())
        found = {"status": verdict.status, "cause": verdict.evidence["cause"], "text": repr(verdict)}
        print(json.dumps({"port": target, "foreseen": foreseen, **found}), flush=True)
    return 0


def main(words):
    targets = collections.defaultdict(list)
    for case, target in (word.split("=") for word in words):
        targets[case].append(target)
    choose(words[0].split("=")[1])
    port = TrainingPort("chosen.py", "port", patience=600)
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    import tensorflow  # noqa: F401

    port.open()
    for case in targets:
        if not (child := os.fork()):
            with_training(Script(str(FOLDER / "old.py"), (case,)), functools.partial(judge_all, port, targets[case]))
        os.waitpid(child, 0)
    port.close()


if __name__ == "__main__":
    main(sys.argv[1:])
