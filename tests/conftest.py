import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def forkserver():
    command = [sys.executable, str(Path(__file__).with_name("forkserver.py"))]
    env = {**os.environ, "TF_USE_LEGACY_KERAS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as server:
        yield server
        server.stdin.close()


@pytest.fixture
def cli(forkserver, tmp_path, tmp_path_factory):
    """Run `tf1compat WORD...` in tmp_path, in a fresh process that has TensorFlow imported already."""

    def call(*words, cwd=tmp_path, stdin="", env=None, timeout=120):
        folder = tmp_path_factory.mktemp("streams")
        streams = {name: folder / name for name in ("stdin", "stdout", "stderr")}
        for name, path in streams.items():
            path.write_text(stdin if name == "stdin" else "")
        request = {"words": list(map(str, words)), "cwd": cwd, "env": env or {}, "timeout": timeout, **streams}
        print(json.dumps(request, default=str), file=forkserver.stdin, flush=True)
        status = int(forkserver.stdout.readline())
        stdout, stderr = (streams[name].read_text(errors="replace") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    return call


@pytest.fixture
def script(tmp_path):
    """Write dedented source into tmp_path, and return the file's name."""

    def write(source, name="train.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return name

    return write
