"""Runs the guide: every command's output and every excerpt must be what the page shows."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs" / "guide").glob("*.md"))
BLOCK = re.compile(r"(?:<!-- from (\S+) -->\n)?```(console|python)\n(.*?)```", re.DOTALL)


def shows(expected, actual):
    """`...` stands for any text."""
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    return re.fullmatch(pattern, actual.strip(), re.DOTALL) is not None


def run(command, folder, cli):
    words = shlex.split(command)
    if words[0] == "tf1compat":
        return cli(*words[1:], cwd=folder, timeout=600)
    command = command.replace("python", shlex.quote(sys.executable), 1) if words[0] == "python" else command
    env = {**os.environ, "TF1COMPAT": str(ROOT)}
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, cli, tmp_path):
    folder, blocks = tmp_path, BLOCK.findall(page.read_text(encoding="utf-8"))
    assert blocks
    for origin, language, text in blocks:
        if language == "python":
            assert text in (folder / origin).read_text(encoding="utf-8")
            continue
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            if command.startswith("cd "):
                folder = (folder / command[3:]).resolve()
                continue
            done = run(command, folder, cli)
            is_wrong_port = "--against" in command and ":right_" not in command
            assert done.returncode == is_wrong_port, f"{command}\n{done.stdout}\n{done.stderr}"
            assert shows(expected, done.stdout), f"{command}\n{done.stdout}"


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
