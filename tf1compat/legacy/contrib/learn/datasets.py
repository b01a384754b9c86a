"""`contrib.learn.datasets.base`, and learn's mode names."""

from __future__ import annotations

import collections
import csv
import os
import shutil
import urllib.request
from typing import Any

import numpy as np

from tf1compat._atomic import replacing

Dataset = collections.namedtuple("Dataset", "data target")
Datasets = collections.namedtuple("Datasets", "train validation test")


class ModeKeys:
    TRAIN, EVAL, INFER = "train", "eval", "infer"


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    path = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        os.makedirs(work_directory or ".", exist_ok=True)
        try:
            response = urllib.request.urlopen(source_url, timeout=60)
        except OSError as error:
            raise OSError(f"{path} is missing, and {source_url} could not be fetched: {error}") from None
        with response, replacing(path) as out:
            shutil.copyfileobj(response, out)
        print("Successfully downloaded", filename, os.path.getsize(path), "bytes.")
    return path


def _load_csv(filename: str, skip: int, target_dtype: Any, features_dtype: Any, target_column: int) -> Dataset:
    with open(filename, newline="") as file:
        rows = list(csv.reader(file))[skip:]
    targets = [row.pop(target_column) for row in rows]
    return Dataset(np.array(rows, features_dtype), np.array(targets, target_dtype))


def load_csv_with_header(filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    return _load_csv(filename, 1, target_dtype, features_dtype, target_column)


def load_csv_without_header(filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    return _load_csv(filename, 0, target_dtype, features_dtype, target_column)
