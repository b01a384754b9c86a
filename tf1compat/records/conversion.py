"""From images, CIFAR, MNIST, NumPy or CSV to records."""

from __future__ import annotations

import importlib
import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any

from tf1compat._messages import BadInput
from tf1compat.records import output
from tf1compat.records.staging import refuse_overwriting, staged
from tf1compat.records.streams import Path

KINDS = {"images": "images", "cifar": "cifar", "mnist": "mnist", "numpy": "arrays", "csv": "tables"}


def convert(
    kind: str,
    source: Path | Sequence[Path],
    out: Path,
    *,
    compression: str | None = None,
    shards: int = 1,
    shuffle: int | None = None,
    rename: Mapping[str, str] | None = None,
    narrow: bool = False,
    **options: Any,
) -> output.Written:
    """Do what `tf1compat convert KIND SOURCE -o OUT` does, and return the files, features and notes.

    `shuffle` is a seed. The further `options` are those of the command, by kind:

    images
        raw, resize=(height, width), channels, classes, skip_unreadable, encoding
    cifar
        variant=10 or 100, split="train" or "test"
    mnist
        validation_size. `out` is a folder.
    numpy
        per="row", "array" or "file", only=[names]
    csv
        types={column: type}, delimiter, decimal, header_line, missing=[words], encoding
    """
    if kind not in KINDS:
        raise BadInput(f"cannot convert {kind!r}", f"The kinds are {', '.join(KINDS)}.")
    load = importlib.import_module(f"tf1compat.records.sources.{KINDS[kind]}").load
    known = [name for name, p in inspect.signature(load).parameters.items() if p.kind is p.KEYWORD_ONLY]
    if unknown := sorted(options.keys() - set(known)):
        raise BadInput(f"{kind} has no option {unknown[0]!r}", f"Its options are {', '.join(known)}.")
    layout = output.Layout(compression, shards, shuffle, rename or {}, narrow)
    paths = [os.fspath(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]
    if not paths:
        raise BadInput("nothing to convert was named")
    for path in paths:
        if not os.path.exists(path):
            raise BadInput(f"cannot read {path}: no such file or folder")
    refuse_overwriting(out, paths)

    folder, name = (os.fspath(out), "") if kind == "mnist" else output.split_output(out)
    written = output.Written()
    with staged(folder, out) as staging:
        loaded = load(paths, staging, written.notes, **options)
        for file_name, records in (loaded if isinstance(loaded, dict) else {name: loaded}).items():
            output.write(records, staging, file_name, layout, written)
            written.notes += records.late_notes()
            if records.count and not written.records:
                raise BadInput("every record was skipped, so nothing was written", *records.late_notes()[:5])
    return written
