"""The port that case.json, in the current folder, asks for."""

import importlib
import json
from pathlib import Path


def port():
    module, arguments, options = json.loads(Path("case.json").read_text())
    return importlib.import_module(module).port(*arguments, **options)
