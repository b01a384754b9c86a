"""Each script in cases/ must answer as the real old TensorFlow did: values, gradients, shapes and variables."""

import json
import shutil
from importlib.util import find_spec

import pytest

from tests.legacy.contrib import answers

QUICK = {"framework", "graphs", "training"}


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in answers.NAMES]
)
def test_gives_the_recorded_answers(name, cli, tmp_path):
    if name == "ffmpeg" and not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    if name == "probability" and not find_spec("tensorflow_probability"):
        pytest.skip("needs the probability extra")
    done = cli("run", answers.stage(name, tmp_path), timeout=900)
    assert done.returncode == 0, done.stderr
    got = json.loads((tmp_path / "answers.json").read_text())
    assert list(answers.differences(got, answers.recorded(name))) == []


@pytest.mark.parametrize("name", answers.NAMES)
def test_no_recorded_answer_is_a_crash(name):
    assert [label for label, answer in answers.recorded(name).items() if "crashed" in json.dumps(answer)] == []


@pytest.mark.parametrize(
    "got", [{"a": [1.01, 3]}, {"a": [1.0]}, {"b": [1.0, 3]}, {"a": [1.0, None]}, {"a": {"crashed": "Traceback"}}]
)
def test_a_changed_answer_is_a_difference(got):
    assert list(answers.differences(got, {"a": [1.0, 3]}))
    assert not list(answers.differences({"a": [1.00001, 3]}, {"a": [1.0, None]}))
