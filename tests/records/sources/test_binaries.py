import gzip
import os
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.records.tools import assert_identical, noise, refused, succeeds
from tf1compat import records
from tf1compat._messages import BadInput

IMAGES, LABELS = noise(9, 5, 4), np.arange(9, dtype=np.uint8)


def idx_folder(pack=bytes, ending=""):
    os.mkdir("in")
    for split, count in ("train", 9), ("t10k", 2):
        for part, array in ("images", IMAGES[:count]), ("labels", LABELS[:count]):
            data = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
            Path(f"in/{split}-{part}-idx{array.ndim}-ubyte{ending}").write_bytes(pack(data))


@pytest.mark.parametrize(("pack", "ending"), [(bytes, ""), (gzip.compress, ".gz"), (bytes, ".gz"), (gzip.compress, "")])
def test_mnist_is_split_in_three(pack, ending):
    idx_folder(pack, ending)
    succeeds("convert", "mnist", "in", "-o", "out", "--validation-size", 3)
    for split, wanted in ("validation", range(3)), ("train", range(3, 9)), ("test", range(2)):
        np.testing.assert_equal(
            list(records.read(f"out/{split}.tfrecords")),
            [{"height": 5, "width": 4, "depth": 1, "label": n, "image_raw": IMAGES[n, ..., None]} for n in wanted],
        )


def test_mnist_shuffled_and_without_validation():
    idx_folder()
    written = records.convert("mnist", "in", "out", validation_size=0, shuffle=1)
    assert written.files == {"out/train.tfrecords": 9, "out/test.tfrecords": 2}
    for record in records.read("out/train.tfrecords"):
        assert_identical(record["image_raw"][..., 0], IMAGES[record["label"]])


def test_bad_mnist_is_named_and_nothing_is_written():
    idx_folder()
    assert "5,000 of 9" in refused("convert", "mnist", "in", "-o", "out")
    images = Path("in/t10k-images-idx3-ubyte")
    whole = images.read_bytes()
    for data, cause in (
        (whole[:-1], "truncated"),
        (gzip.compress(whole, mtime=0)[:-9], "damaged gzip"),
        (b"<html>", "HTML"),
    ):
        images.write_bytes(data)
        assert cause in refused("convert", "mnist", "in", "-o", "out")
    images.unlink()
    assert "has no t10k-images-idx3-ubyte" in refused("convert", "mnist", "in", "-o", "out")
    assert os.listdir() == ["in"]


def cifar(path, labels, seed=0):
    pictures = noise(len(labels), 32, 32, 3, seed=seed)
    Path(path).parent.mkdir(exist_ok=True)
    np.column_stack([labels, pictures.transpose(0, 3, 1, 2).reshape(len(labels), -1)]).astype(np.uint8).tofile(path)
    return list(pictures)


def test_cifar_10_keeps_the_test_file_apart():
    pictures = cifar("in/data_batch_1.bin", [0, 1]) + cifar("in/data_batch_2.bin", [2, 3, 4], seed=1)
    cifar("in/test_batch.bin", [9])
    Path("in/batches.meta.txt").write_text("airplane\nautomobile\n\n")
    written = records.convert("cifar", "in", "a", shuffle=0)
    assert (written.records, written.classes) == (5, ("airplane", "automobile"))
    assert "--split test" in written.notes[0]
    for record in records.read("a"):
        assert_identical(record["image"], pictures[record["label"]])
    records.convert("cifar", "in", "a", split="test")
    assert [record["label"] for record in records.read("a")] == [9]


def test_cifar_100_has_two_labels():
    [picture] = cifar("train.bin", [[19, 99]])
    records.convert("cifar", "train.bin", "a")
    np.testing.assert_equal(list(records.read("a")), [{"image": picture, "coarse_label": 19, "label": 99}])


def test_bad_cifar_is_named():
    cifar("x.bin", [1, 77])
    assert "x.bin: record 2 has the label 77" in refused("convert", "cifar", "x.bin", "-o", "a")
    os.truncate("x.bin", 4000)
    assert "truncated" in refused("convert", "cifar", "x.bin", "-o", "a")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o x.bin", "one of the inputs"),
        ("-o .", "is a folder"),
        ("-o x.bin/a", "not a folder"),
        ("-o a --shards 0", "0 shards"),
        ("-o a --rename picture=x", "no feature 'picture'"),
        ("-o a --rename image=label", "two features"),
    ],
)
def test_bad_options_are_named(options, cause):
    cifar("x.bin", [1])
    assert cause in refused("convert", "cifar", "x.bin", *options.split())
    assert os.listdir() == ["x.bin"]


def test_an_option_of_another_kind_is_refused():
    with pytest.raises(BadInput, match="cifar has no option 'resize'"):
        records.convert("cifar", "x.bin", "a", resize=(2, 2))
