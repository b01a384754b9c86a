import contextlib
import io
import json
import subprocess

import numpy as np
from PIL import Image

from tf1compat import cli
from tf1compat.records import framing, protos


def command(*words):
    """These commands change no process-wide state, so they can run in this process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = cli.main(list(map(str, words)))
    return subprocess.CompletedProcess(words, status, stdout.getvalue(), stderr.getvalue())


def succeeds(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(*words):
    result = command(*words)
    assert result.returncode == 2, result.stdout + result.stderr
    assert result.stderr.startswith("tf1compat: ")
    return result.stderr


def inspected(*words):
    return json.loads(command("inspect", "--json", *words).stdout)


def fill(feature, value):
    if isinstance(value, bytes):
        feature.bytes.value.append(value)
    else:
        values = np.ravel(value)
        getattr(feature, {"f": "float", "S": "bytes"}.get(values.dtype.kind, "int64")).value.extend(values.tolist())


def example(lists=None, **features):
    message = protos.ExampleProto()
    for key, value in features.items():
        fill(message.features.entry.add(key=key).value, value)
    for key, steps in (lists or {}).items():
        entry = message.lists.entry.add(key=key)
        for step in steps:
            fill(entry.value.feature.add(), step)
    return message.SerializeToString()


def write(path, payloads, compression=None):
    """Write records as anyone might, with no schema file."""
    with open(path, "wb") as out:
        framing.write_records(out, payloads, compression)
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def encoded(picture, kind="PNG", **options):
    out = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(out, kind, **options)
    return out.getvalue()


def assert_identical(got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes()
