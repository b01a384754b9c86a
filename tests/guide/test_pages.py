"""Runs the guide: every command's output and every excerpt must be what the page shows."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "guide"
CHAPTERS = ["variables", "step", "optimizers", "checkpoints", "summaries", "export"]
#: The pages of one course share a folder.
COURSES = [["samples"], ["tensorflow2"], ["traps"], CHAPTERS, ["training-traps"]]
BLOCK = re.compile(r"(?:<!-- from (\S+) -->\n)?```(console|python)\n(.*?)```", re.DOTALL)


def shows(expected, actual):
    """`...` stands for any text."""
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    return re.fullmatch(pattern, actual.strip(), re.DOTALL) is not None


def blocks_of(name):
    return BLOCK.findall((GUIDE / f"{name}.md").read_text(encoding="utf-8"))


def run(command, folder, cli):
    words = shlex.split(command, comments=True)
    if words[0] == "tf1compat":
        return cli(*words[1:], cwd=folder, timeout=600)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "TF1COMPAT": str(ROOT), "PATH": path}
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)


def test_every_page_is_run():
    assert sorted(name for pages in COURSES for name in pages) == sorted(page.stem for page in GUIDE.glob("*.md"))


@pytest.mark.parametrize(
    "pages",
    [pytest.param(pages, id=pages[0], marks=() if pages == ["tensorflow2"] else pytest.mark.slow) for pages in COURSES],
)
def test_commands_print_what_is_shown(pages, cli, tmp_path):
    folder = tmp_path
    for origin, language, text in (block for name in pages for block in blocks_of(name)):
        if language == "python":
            assert text in (folder / origin).read_text(encoding="utf-8")
            continue
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            if command.startswith("cd "):
                folder = (folder / command[3:]).resolve()
                continue
            done = run(command, folder, cli)
            assert done.returncode == command.endswith("# exits with 1"), f"{command}\n{done.stdout}\n{done.stderr}"
            assert shows(expected, done.stdout), f"{command}\n{done.stdout}"
    assert folder != tmp_path


@pytest.mark.parametrize("name", [*CHAPTERS, "traps", "training-traps"])
def test_excerpts_are_the_samples_own(name):
    folder = ROOT / "samples/guide" / ("shapes" if name in CHAPTERS else name.replace("-", "_"))
    excerpts = [(origin, text) for origin, language, text in blocks_of(name) if language == "python"]
    assert excerpts
    for origin, text in excerpts:
        assert text in (folder / origin).read_text(encoding="utf-8")


def test_the_three_steps_show_the_same_losses():
    lines = re.findall(
        r"^losses: [\d. ]+$", (ROOT / "docs/guide/tensorflow2.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert len(lines) == 3
    assert len(set(lines)) == 1


def test_the_first_pages_example_runs(tmp_path):
    ((_, _, code),) = BLOCK.findall((ROOT / "docs" / "guide.md").read_text(encoding="utf-8"))
    (tmp_path / "example.py").write_text(code)
    assert "assert " in code
    exec(compile(code, tmp_path / "example.py", "exec"), {"__name__": __name__})
