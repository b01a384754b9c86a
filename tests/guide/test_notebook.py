"""Executes samples/tutorial.ipynb in a real kernel.

To refresh its stored outputs: `jupyter execute --inplace samples/tutorial.ipynb`, then clear those on stderr.
"""

import re
from pathlib import Path

import nbformat
import pytest

SAMPLES = Path(__file__).parents[2] / "samples"


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", ())]


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


def marks(cells):
    return [printed(cell).partition("\n")[0] for cell in tagged(cells, "mark")]


def count_pictures(cells):
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return sum(any(kind.startswith("image/") for kind in output.get("data", ())) for output in outputs)


def fill_in_answers(cells):
    answers = [cell.source for cell in cells if cell.source.startswith("<details><summary>Answer")]
    for exercise, answer in zip(tagged(cells, "exercise"), answers, strict=True):
        changes = re.findall(r"(?m)^-(.*)\n\+(.*)$", answer)
        assert len(changes) == 2
        for wrong, right in changes:
            assert wrong in exercise.source.split("\n")
            exercise.source = exercise.source.replace(wrong, right)


@pytest.fixture
def notebook():
    return nbformat.read(SAMPLES / "tutorial.ipynb", as_version=4)


@pytest.fixture
def execute(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("TF_USE_LEGACY_KERAS", raising=False)

    def run(notebook):
        nbclient.NotebookClient(notebook, startup_timeout=600, resources={"metadata": {"path": SAMPLES}}).execute()
        last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
        assert int(re.search(r"(\d) of 8 are right", printed(last))[1]) >= 7
        return notebook.cells

    return run


def test_it_is_stored_with_its_pictures_and_with_answers_that_fit(notebook):
    assert count_pictures(notebook.cells) == 5
    assert marks(notebook.cells) == ["NOT YET"] * 3
    fill_in_answers(notebook.cells)


def test_it_runs_without_its_slowest_cells(notebook, execute):
    notebook.cells = [cell for cell in notebook.cells if not tagged([cell], "slow")]
    cells = execute(notebook)
    assert marks(cells) == ["NOT YET"]
    assert count_pictures(cells) == 3


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["NOT YET", "RIGHT"])
def test_only_the_answers_are_marked_right(notebook, execute, mark):
    if mark == "RIGHT":
        fill_in_answers(notebook.cells)
    cells = execute(notebook)
    assert marks(cells) == [mark] * 3
    assert count_pictures(cells) == 5
