import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.records.tools import assert_identical, encoded, inspected, noise, refused, succeeds
from tf1compat import records
from tf1compat.records import schema

GREY = noise(4, 6)
RGB = np.dstack([GREY] * 3)


def put(path, data=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(encoded(RGB) if data is None else data)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(np.rot90(RGB), exif=exif)


def test_classes_are_sorted_bytes_are_kept_and_litter_is_ignored():
    jpeg = encoded(noise(8, 8, 3), "JPEG")
    put("in/zebra/A.JPG", jpeg)
    put("in/zebra/deeper/no extension")
    put(unicodedata.normalize("NFD", "in/émeu/鳥.jpg"))
    put("in/ant/a b.png")
    for litter in "in/.DS_Store", "in/ant/Thumbs.db", "in/ant/._a b.png", "in/__MACOSX/ant/x.png", "in/.git/x.png":
        put(litter, b"litter")
    put("in/ant/notes.txt", b"a remark")
    assert "left out 1 file" in succeeds("convert", "images", "in", "-o", "a")
    assert [(r["label"], r["image"]) for r in records.read("a")] == [
        (0, encoded(RGB)),
        (1, jpeg),
        (1, encoded(RGB)),
        (2, encoded(RGB)),
    ]
    assert schema.load_for("a").classes == ("ant", "zebra", "émeu")
    assert schema.load_for("a").features[0].shape == (None, None, 3)
    assert inspected("a")["labels"]["label"][1] == {"value": 1, "name": "zebra", "records": 2}


@pytest.mark.parametrize(
    "data",
    [
        encoded(GREY),
        encoded(np.dstack([RGB, noise(4, 6, seed=1)])),
        encoded(Image.fromarray(GREY).convert("P")),
        encoded(GREY.astype(np.uint16) * 257),
        encoded(GREY.astype(np.uint16) * 257, "TIFF"),
        encoded(Image.fromarray(RGB).convert("CMYK"), "TIFF"),
        encoded(RGB, "BMP"),
        turned(),
    ],
    ids=["grey", "RGBA", "palette", "16-bit", "16-bit TIFF", "CMYK", "BMP", "EXIF"],
)
def test_every_kind_of_file_gives_the_same_pixels(data):
    put("in/a/x.jpg", data)
    records.convert("images", "in", "a", raw=True)
    assert_identical(next(records.read("a"))["image"], RGB)


def test_reencoding_is_told():
    put("in/a/x.png", turned())
    assert "1 rotated by EXIF" in records.convert("images", "in", "a").notes[0]


def test_resizing_renaming_and_chosen_classes():
    put("in/a/x.png", encoded(np.full((9, 5, 3), 77, np.uint8)))
    options = "--raw --resize 2x3 --channels 1 --classes z,a --rename image=label --rename label=image"
    succeeds("convert", "images", "in", "-o", "a", *options.split())
    np.testing.assert_equal(list(records.read("a")), [{"label": np.full((2, 3, 1), 77), "image": 1}])
    assert set(inspected("a")["features"]) == {"image", "label"}


@pytest.mark.parametrize(
    "data", [b"", b"<html>gone</html>", encoded(noise(40, 40, 3), "JPEG")[:-300], encoded(RGB)[:-13] + bytes(13)]
)
def test_an_unreadable_picture_is_named_and_skipped_only_on_request(data):
    put("in/a/bad.jpg", data)
    assert "every record was skipped" in refused("convert", "images", "in", "-o", "a", "--skip-unreadable")
    put("in/b/good.png")
    assert "in/a/bad.jpg is not a readable picture" in refused("convert", "images", "in", "-o", "a")
    assert os.listdir() == ["in"]
    assert "skipped: in/a/bad.jpg" in succeeds("convert", "images", "in", "-o", "a", "--skip-unreadable")
    assert [record["label"] for record in records.read("a")] == [1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("p/my cat.png 3\np/é.png 1\n", "utf-8"),
        ("p/my cat.png\t3\r\n\r\np/é.png\t1", "utf-16"),
        ('path,label\n"p/my cat.png",3\np/é.png,1\n', "utf-8-sig"),
        ("My pictures\n\nfile;class\np\\my cat.png;3\np\\é.png;1\n", "utf-8"),
        ("3 p/my cat.png\n# a remark\n1 p/é.png\n", "utf-8"),
        ("id,path,label\n7,p/my cat.png,3\n8,p/é.png,1\n", "utf-8"),
        ('"p/my cat.png"   3  \np/é.png 1\n', "utf-8"),
    ],
)
def test_list_files(text, encoding):
    put("in/p/my cat.png", encoded(GREY))
    put("in/p/é.png")
    put("in/list.txt", text.encode(encoding))
    records.convert("images", "in/list.txt", "a")
    assert [(r["image"], r["label"]) for r in records.read("a")] == [(encoded(GREY), 3), (encoded(RGB), 1)]


def test_a_list_of_names_is_numbered_in_sorted_order():
    put("x y.png")
    put("list.txt", b"x y.png sea lion\nx y.png ant\n")
    assert records.convert("images", "list.txt", "a").classes == ("ant", "sea lion")
    assert [record["label"] for record in records.read("a")] == [1, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gone.png 0\nx.png 1\n", "cannot read gone.png"),
        ("gone 0\nx.png 1\nlost 1\n", "cannot read lost"),
        ("x.png 0\nx.png\n", "list.txt:2 has 0 labels"),
        ("x.png 0.5\n", "the label 0.5"),
        ("gone.png 0\n", "no line of list.txt"),
        ("", "is empty"),
    ],
)
def test_bad_lists_are_named(text, cause):
    put("x.png")
    put("list.txt", text.encode())
    assert cause in refused("convert", "images", "list.txt", "-o", "a")


def test_numbers_as_folder_names_are_pointed_out():
    for name in "0", "1", "2", "10":
        put(f"in/{name}/x.png")
    assert "'10' has the label 2" in succeeds("convert", "images", "in", "-o", "a")


def test_labels_are_integers_however_they_are_spelled():
    Path("a.png").write_bytes(encoded(noise(2, 2)))
    Path("list.txt").write_text("a.png +1\na.png -1\na.png 2.000000e+00\n")
    records.convert("images", "list.txt", "a")
    assert [record["label"] for record in records.read("a")] == [1, -1, 2]
    Path("list.txt").write_text("a.png 1\na.png 2\na.png ?\n")
    assert "'?' is not" in refused("convert", "images", "list.txt", "-o", "a")


def as_grey(data):
    Path("in/x").mkdir(parents=True)
    Path("in/x/a").write_bytes(data)
    notes = records.convert("images", "in", "a", raw=True, channels=1).notes
    return next(records.read("a"))["image"].ravel().tolist(), "\n".join(notes)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG"])
def test_further_frames_are_told_of(kind):
    first, second = Image.new("L", (1, 1), 30), Image.new("L", (1, 1), 90)
    pixels, notes = as_grey(encoded(first, kind, save_all=True, append_images=[second]))
    assert pixels == [30]
    assert "only the first page or frame" in notes


def test_a_deep_tiff_whose_zero_is_white():
    pixels, notes = as_grey(encoded(np.uint16([[0, 0x4000, 0xFFFF]]), "TIFF", tiffinfo={262: 0}))
    assert pixels == [255, 191, 0]
    assert "top 8 bits" in notes


def test_a_lab_picture_as_grey():
    assert as_grey(encoded(Image.new("LAB", (1, 1), (0, 128, 128)), "TIFF"))[0][0] < 5
