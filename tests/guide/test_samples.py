import ast
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tf1compat import records

SAMPLES = Path(__file__).parents[2] / "samples"
# The table in the samples' README: each script, and its twin's function if it has one.
TABLE = re.findall(r"^\| `(\S+\.py)` \|.*\| (?:`(\w+)`|none.*) \|$", (SAMPLES / "README.md").read_text(), re.MULTILINE)


@pytest.fixture
def samples(tmp_path_factory):
    """A copy, which must come through the test with nothing added but bytecode."""
    copy = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("copy") / "samples")

    def contents():
        return {path for path in copy.rglob("*") if "__pycache__" not in path.parts}

    before = contents()
    yield copy
    assert contents() == before


def output_of(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert "tf1compat:" not in result.stderr
    return [line for line in result.stdout.splitlines() if not line.startswith("Extracting")]


def test_the_table_lists_every_old_script():
    scripts = {path.relative_to(SAMPLES).as_posix() for path in SAMPLES.glob("*/*.py")}
    helpers = {name for name in scripts if name.endswith(("/twin.py", "/make_data.py", "/network.py"))}
    assert {script for script, _ in TABLE} == scripts - helpers


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/*.py")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_twins_are_plain_tensorflow_2_and_the_rest_is_python_3_7(path):
    if path.name == "twin.py":
        assert not re.search(r"compat|tostring", path.read_text())
    else:
        ast.parse(path.read_text(), feature_version=(3, 7))


@pytest.fixture
def run_both(cli, samples, tmp_path):
    """Check that a folder's old script and its twin write the same records and print the same, and return that."""

    def run(folder, written, count):
        twin_folder = tmp_path / "twin"
        twin_folder.mkdir()
        printed = output_of(cli("run", samples / folder / "old.py"))
        assert output_of(cli("run", "--eager", samples / folder / "twin.py", cwd=twin_folder)) == printed
        old_records = list(records.read(tmp_path / written))
        assert len(old_records) == count
        np.testing.assert_equal(list(records.read(twin_folder / written)), old_records)
        return printed

    return run


def test_cifar_records_hold_the_pictures_of_the_binaries(run_both, tmp_path):
    run_both("cifar", "cifar_data/cifar.tfrecords", 200)
    records.convert("cifar", tmp_path / "cifar_data", tmp_path / "converted")
    for old, new in zip(
        *map(records.read, (tmp_path / "cifar_data/cifar.tfrecords", tmp_path / "converted")), strict=True
    ):
        assert (old["image"], old["label"]) == ([new["image"].tobytes()], new["label"])


def test_pictures_come_back_with_their_own_labels(run_both, tmp_path):
    run_both("image_folders", "pictures.tfrecords", 12)
    for index, name in enumerate(["disc", "square"] * 6):
        original = Image.open(tmp_path / f"image_data/{name}/{index // 2}.jpg").resize((64, 64))
        for folder in tmp_path, tmp_path / "twin":
            assert Image.open(folder / f"pictures_read_back/{index:02d}_{name}.png").tobytes() == original.tobytes()


def test_reading_starts_over_at_the_end(run_both):
    reads = dict(line.split(": ") for line in run_both("mnist_records", "mnist.tfrecords", 50)[1:])
    assert [reads[f"read {index}"] for index in (50, 51, 52)] == [reads[f"read {index}"] for index in (0, 1, 2)]


def test_arrays_read_the_same_in_all_three_styles(run_both, cli, samples):
    printed = run_both("numpy_arrays", "arrays.tfrecords", 96)
    assert output_of(cli("run", "--eager", samples / "numpy_arrays/early_tf2.py")) == printed


@pytest.mark.parametrize("script", ["old.py", "preloaded.py", "feed_dict.py", "var_len.py"])
def test_every_way_of_feeding_learns(cli, samples, script):
    printed = "\n".join(output_of(cli("run", samples / "mnist_training" / script)))
    first, last = map(float, re.search(r"40 steps: loss (\S+) at first, (\S+) at the end", printed).groups())
    assert last < first / 5
    assert script == "var_len.py" or float(re.search(r"test accuracy: (\S+)", printed)[1]) > 0.9


def test_the_keras_twin_learns(cli, samples):
    printed = output_of(cli("run", "--eager", samples / "mnist_training/twin.py"))
    assert float(printed[-1].removeprefix("test accuracy: ")) > 0.9


def test_training_on_idx_files_without_validation_writes_every_image(cli, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(samples / "mnist_records/make_data.py")["write_idx_files"]()
    printed = output_of(cli("run", samples / "mnist_training/old.py", "--idx_dir=mnist_idx", "--validation_size=0"))
    assert printed[0] == "wrote 50 records to mnist_splits/train.tfrecords"
    assert sorted(path.name for path in (tmp_path / "mnist_splits").iterdir()) == ["test.tfrecords", "train.tfrecords"]


@pytest.mark.parametrize(("script", "function"), [row for row in TABLE if row[1]])
def test_each_twin_passes_compare(cli, samples, script, function):
    twin = (samples / script).with_name("twin.py")
    result = cli("compare", "--against", f"{twin}:{function}", samples / script)
    assert result.returncode == 0, result.stdout + result.stderr
