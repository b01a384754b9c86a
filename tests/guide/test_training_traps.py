"""Every row of the guide's traps in training: `compare` catches it, and `explain` saw it coming."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "samples/guide/training_traps"
PAGE = (ROOT / "docs/guide/training-traps.md").read_text("utf-8")
SECTIONS = re.findall(r"(?ms)^## \w+: `(\S+)`$(.*?)(?=^## )", PAGE)
#: By file, each case with its wrong port.
WRONG = {file: re.findall(r"(?m)^\| `(\w+)` \| `(\w+)` \|", text) for file, text in SECTIONS}
#: Wrong ports for which `compare` names no cause, or one that `explain` did not list.
UNFORESEEN = {
    "adam_from_the_paper",
    "clipping_after_summing",
    "ftrl_with_shrinkage",
    "frozen_norm_not_trainable",
    "normal_weights_default_spread",
}
OTHER_RIGHT = {
    "optimizers.py": [("adam", "right_adam_kept")],
    "models.py": [("bias_before_norm", "right_bias_before_norm")],
}


def ports_in(file):
    right = [(case, f"right_{case}") for case, _ in WRONG[file]]
    return list(dict.fromkeys([*right, *OTHER_RIGHT.get(file, []), *WRONG[file]]))


def test_the_page_lists_every_case_and_port():
    cases = re.findall(r"@case\ndef (\w+)", (FOLDER / "old.py").read_text())
    assert {case for file in WRONG for case, _ in ports_in(file)} == set(cases)
    for file in WRONG:
        functions = re.findall(r"(?m)^def (\w+)\(\):", (FOLDER / file).read_text())
        assert {port for _, port in ports_in(file)} == {f for f in functions if f.startswith(("right_", *cases))}


@pytest.mark.slow
@pytest.mark.parametrize("file", WRONG)
def test_right_ports_pass_and_wrong_ones_are_caught(file, tmp_path):
    words = [f"{case}={file}:{port}" for case, port in ports_in(file)]
    command = [sys.executable, Path(__file__).with_name("judge_traps.py"), *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    verdicts = {each["port"].partition(":")[2]: each for each in map(json.loads, done.stdout.splitlines())}
    assert {port: each["status"] for port, each in verdicts.items()} == {
        port: 0 if port.startswith("right_") else 1 for _, port in ports_in(file)
    }, done.stdout + done.stderr
    unforeseen = {port for _, port in WRONG[file] if verdicts[port]["cause"] not in verdicts[port]["foreseen"]}
    assert unforeseen <= UNFORESEEN
