import os
import subprocess
import sys

import pytest

from tf1compat._messages import Error
from tf1compat.demo import tour


def test_the_demo_trains_compares_migrates_and_leaves_nothing_behind(tmp_path):
    environment = {**os.environ, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "tf1compat", "demo"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    shown = [line.split()[2] for line in result.stdout.splitlines() if line.lstrip().startswith("$ tf1compat")]
    assert shown == ["convert", "run", "compare", "migrate"]
    assert "The loss fell from 1.386 to 0." in result.stdout
    assert "same examples" in result.stdout.partition("$ tf1compat compare")[2]
    assert "the whole program, verified" in result.stdout.partition("$ tf1compat migrate")[2]
    assert len(result.stdout.splitlines()) <= 50
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("log", ["", "loss 1.4", "loss 1.4\nloss 1.2", "loss 1.4\nloss nan"])
def test_a_loss_that_does_not_clearly_fall_is_a_failure(log):
    with pytest.raises(Error, match="did not clearly fall"):
        tour.loss_verdict(log)


def test_a_command_that_fails_is_shown_and_cleaned_up_after(tmp_path, monkeypatch):
    monkeypatch.setattr(tour.tempfile, "tempdir", str(tmp_path))
    images, labels = tour.strokes()
    monkeypatch.setattr(tour, "strokes", lambda: (images, labels[:-1]))
    with pytest.raises(Error, match=r"(?s)failed with status 2.*differ in length"):
        tour.give_tour(lambda text: None)
    assert os.listdir(tmp_path) == []
