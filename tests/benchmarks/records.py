"""Times `convert mnist` and `inspect` against the usual TensorFlow loops, whole process against whole process.

python tests/benchmarks/records.py IDX_FOLDER [--repeats N]

IDX_FOLDER holds the four gzipped idx files of MNIST or Fashion-MNIST. Every image is also checked to come back exactly.
"""

import argparse
import gzip
import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRITER_LOOP = """
import gzip, sys
import numpy as np
import tensorflow.compat.v1 as tf

def load(name, offset):
    return np.frombuffer(gzip.open(f"{sys.argv[1]}/{name}-ubyte.gz").read(), np.uint8, offset=offset)

def integer(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))

splits = ("train", "train", slice(5000, None)), ("validation", None, slice(5000)), ("test", "t10k", slice(None))
for split, source, rows in splits:
    if source:
        images, labels = load(source + "-images-idx3", 16).reshape(-1, 28, 28, 1), load(source + "-labels-idx1", 8)
    with tf.python_io.TFRecordWriter(split + ".tfrecords") as writer:
        for image, label in zip(images[rows], labels[rows]):
            feature = {"height": integer(28), "width": integer(28), "depth": integer(1), "label": integer(int(label))}
            feature["image_raw"] = tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.tobytes()]))
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
"""
READER_LOOP = """
import collections, sys
import tensorflow.compat.v1 as tf

labels = collections.Counter()
for path in sys.argv[1:]:
    for record in tf.python_io.tf_record_iterator(path):
        labels[tf.train.Example.FromString(record).features.feature["label"].int64_list.value[0]] += 1
print(labels.total(), labels)
"""
SPLITS = [f"{name}.tfrecords" for name in ("validation", "train", "test")]


def measure(words, repeats):
    """Return the medians of wall seconds, CPU seconds and peak megabytes."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {words}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes))
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def write_tenfold(source, folder):
    folder.mkdir()
    for path in source.glob("*-ubyte.gz"):
        header_bytes = 16 if "images" in path.name else 8
        with open(folder / path.stem, "wb") as out:
            for copy in range(10):
                with gzip.open(path) as file:
                    header = file.read(header_bytes)
                    if not copy:
                        out.write(header[:4] + struct.pack(">I", 10 * int.from_bytes(header[4:8], "big")) + header[8:])
                    shutil.copyfileobj(file, out)


def check_round_trip(source):
    from tf1compat import records

    def content(part, offset):
        return b"".join(
            gzip.decompress((source / f"{s}-{part}-ubyte.gz").read_bytes())[offset:] for s in ("train", "t10k")
        )

    read = list(records.read(f"once/{name}" for name in SPLITS))
    assert b"".join(record["image_raw"].tobytes() for record in read) == content("images-idx3", 16)
    assert bytes(record["label"] for record in read) == content("labels-idx1", 8)
    return len(read)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("idx_folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    ours = ["-m", "tf1compat"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_tenfold(args.idx_folder, Path("tenfold_idx"))
        jobs = [
            ("TensorFlow writer loop", ["-c", WRITER_LOOP, args.idx_folder]),
            ("`convert mnist`", [*ours, "convert", "mnist", args.idx_folder, "-o", "once"]),
            ("`convert mnist`, ten times the data", [*ours, "convert", "mnist", "tenfold_idx", "-o", "tenfold"]),
            ("`tf_record_iterator` loop", ["-c", READER_LOOP, *SPLITS]),
            ("`inspect`", [*ours, "inspect", *SPLITS]),
            ("`inspect`, ten times the data", [*ours, "inspect", "tenfold"]),
        ]
        print("| Job | Seconds | CPU seconds | Peak MB | Speed-up |\n|---|---|---|---|---|")
        baseline = None
        for name, words in jobs:
            wall, cpu, memory = measure(words, args.repeats)
            baseline = wall if "loop" in name else baseline
            ratio = "" if "loop" in name or "ten times" in name else f"{baseline / wall:.1f}x"
            print(f"| {name} | {wall:.2f} | {cpu:.2f} | {memory:.0f} | {ratio} |", flush=True)
        print(f"\nAll {check_round_trip(args.idx_folder):,} images and labels came back exactly.")


if __name__ == "__main__":
    main()
