import csv
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.records.tools import assert_identical, command, encoded, example, noise, refused, succeeds, write
from tf1compat import records


def saved(rows, **options):
    with records.Writer("a", **options) as writer:
        for row in rows:
            writer.write(row)
    return "a"


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_encoded_pictures_keep_their_bytes_and_get_their_class():
    data = encoded(noise(8, 8, 3), "JPEG")
    Path("in/tabby cat").mkdir(parents=True)
    Path("in/tabby cat/x.png").write_bytes(data)
    records.convert("images", "in", "a", rename={"label": "which"})
    succeeds("export", "a", "-o", "out")
    assert Path("out/000000_label_0_tabby_cat.jpg").read_bytes() == data


@pytest.mark.parametrize(
    ("features", "options", "shape"),
    [
        ({"height": 4, "width": 6}, [], (4, 6, 3)),
        ({"image/shape": [4, 6, 3]}, [], (4, 6, 3)),
        ({}, ["--shape", "4x6"], (4, 6, 3)),
        ({}, [], (28, 28)),
        ({}, [], (32, 32, 3)),
    ],
)
@pytest.mark.parametrize("stored", [lambda x: x.tobytes(), lambda x: (x / 255).tobytes(), lambda x: x.astype(int)])
def test_anyones_raw_pixels_become_pictures(features, options, shape, stored):
    pixels = noise(*shape)
    succeeds("export", write("a", [example(img=stored(pixels), label=7, **features)]), "-o", "out", *options)
    assert_identical(Image.open("out/000000_label_7.png"), pixels)


def test_pixels_of_unknown_or_wrong_shape_are_refused():
    write("a", [example(img=noise(70).tobytes())])
    assert "--shape" in refused("export", "a", "-o", "out")
    assert "no 4x6 picture" in refused("export", "a", "-o", "out", "--shape", "4x6")
    assert os.listdir() == ["a"]


def test_labels_and_keys_never_steer_a_path():
    labels = ["../../escaped", "/absolute", "..\\x", "a\0b", "é" * 500]
    saved({"image": noise(4, 4), "label": label, "../up": 1, "/root": 2} for label in labels)
    succeeds("export", "a", "-o", "deep/er/out")
    assert len([path for path in Path("deep").rglob("*") if path.is_file()]) == len(os.listdir("deep/er/out")) == 5
    succeeds("export", "a", "-o", "a.npz")
    assert zipfile.ZipFile("a.npz").namelist() == ["image.npy", "label.npy", "_/up.npy", "_/root.npy"]


def test_the_contact_sheet_shows_each_picture_in_order():
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (9, 9, 9), (1, 2, 3)]
    saved({"image": np.full((5, 5, 3), colour, np.uint8), "label": "猫"} for colour in colours)
    succeeds("export", "a", "-o", "sheet.png", "--limit", 4)
    sheet = Image.open("sheet.png")
    assert [sheet.getpixel((sheet.width * x // 4, sheet.height * y // 4)) for y in (1, 3) for x in (1, 3)] == colours[
        :4
    ]


def test_arrays_make_the_round_trip():
    arrays = {"x": noise(5, 2, 3).astype(np.float64), "y": np.arange(5, dtype=np.int8), "none": np.zeros((5, 0))}
    arrays |= {"s": np.array(list("abcdé"), "U3"), "b": np.array([b"\xff"] * 5), "t": np.arange(5).astype("M8[D]")}
    np.savez("in.npz", **arrays)
    records.convert("numpy", "in.npz", "a", narrow=True, shards=2)
    succeeds("export", "a", "-o", "out.npz")
    with np.load("out.npz") as exported:
        assert list(exported) == list(arrays)
        for key, array in arrays.items():
            assert_identical(exported[key], array)
    succeeds("export", "a", "-o", "y.npy", "--only", "y")
    assert_identical(np.load("y.npy"), arrays["y"])
    assert "--only" in refused("export", "a", "-o", "all.npy")


def test_an_array_without_rows_makes_the_round_trip():
    np.save("x.npy", np.zeros((0, 3), np.int16))
    records.convert("numpy", "x.npy", "a")
    succeeds("export", "a", "-o", "out.npy")
    assert_identical(np.load("out.npy"), np.load("x.npy"))


def test_uneven_and_missing_arrays_are_saved_by_index():
    succeeds("export", saved([{"x": [1, 2], "b": b"\xff\0"}, {"y": 1}, {"x": [3]}]), "-o", "out.npz")
    with np.load("out.npz") as exported:
        assert {key: array.tolist() for key, array in exported.items()} == {
            "x/0": [1, 2],
            "x/2": [3],
            "b/0": [255, 0],
            "y/1": 1,
        }


def test_a_guessed_dtype_is_told_and_can_be_overridden():
    values = np.random.default_rng(0).normal(size=(3, 20))
    write("a", [example(x=row.tobytes(), y=np.int64(n).tobytes()) for n, row in enumerate(values)])
    assert "took the bytes of 'x' for float64" in succeeds("export", "a", "-o", "out.npz")
    assert_identical(np.load("out.npz")["x"], values)
    assert_identical(np.load("out.npz")["y"], np.arange(3))
    succeeds("export", "a", "-o", "out.npz", "--dtype", "x=int16")
    assert_identical(np.load("out.npz")["x"], values.view(np.int16))


def test_a_table_makes_the_round_trip():
    Path("in.csv").write_text('id,n,x,note\n007,-3,0.1,"two\nlines"\n008,,-2.5,\n')
    records.convert("csv", "in.csv", "a")
    succeeds("export", "a", "-o", "out.csv")
    assert table("out.csv") == table("in.csv")


def test_lists_are_json_in_their_cell():
    write("a", [example({"steps": [[1], [2, 3]]}, f=[0.1, 2.0], words=[b"a", b"b"]), example(late=1)])
    succeeds("export", "a", "-o", "out.csv")
    assert table("out.csv") == [
        ["f", "words", "steps", "late"],
        ["[0.1, 2.0]", '["a", "b"]', "[[1], [2, 3]]", ""],
        ["", "", "", "1"],
    ]


def test_text_never_becomes_a_formula():
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1"]
    succeeds("export", saved({"=key": text, "n": -1} for text in texts), "-o", "out.csv")
    assert table("out.csv") == [["'=key", "n"], *([f"'{text}", "-1"] for text in texts)]


@pytest.mark.parametrize("out", ["out", "out.png", "out.npz", "out.csv"])
def test_damage_exports_nothing(out):
    write("a", [example(image=encoded(noise(4, 4)))] * 3)
    os.truncate("a", os.path.getsize("a") - 1)
    result = command("export", "a", "-o", out)
    assert (result.returncode, os.listdir()) == (1, ["a"])
    assert "record 3" in result.stderr


@pytest.mark.parametrize("odd", [b"page\x0cbreak", b"\x1b[1mbold words here", b"caf\xe9 au lait"])
def test_one_odd_string_leaves_the_others_text(odd):
    write("a", [example(note=note) for note in (b"the first note", odd, b"the last")])
    told = succeeds("export", "a", "-o", "out.csv")
    assert table("out.csv")[1:] == [["the first note"], [odd.decode(errors="backslashreplace")], ["the last"]]
    assert ("not UTF-8" in told) == (b"\xe9" in odd)


@pytest.mark.parametrize("options", [[], ["--only", "late"]])
def test_a_late_feature_is_decoded_like_any_other(options):
    write("a", [example(n=1)] * 1001 + [example(n=2, late=b"at last")])
    succeeds("export", "a", "-o", "out.csv", *options)
    assert table("out.csv")[-1][-1] == "at last"


def test_feature_lists_take_a_dtype_and_keep_their_type_when_empty():
    frames = noise(3, 2).astype(np.int16)
    steps = {"frames": [frame.tobytes() for frame in frames], "ids": [5, 6]}
    write("a", [example(steps, n=1), example({"frames": [], "ids": []}, n=2)])
    succeeds("export", "a", "-o", "out.npz", "--dtype", "frames=int16")
    with np.load("out.npz") as exported:
        assert_identical(exported["frames/0"], frames)
        assert exported["frames/1"].dtype == np.int16
        assert_identical(exported["ids/1"], np.empty((0, 1), np.int64))
    assert "list of int64" in refused("export", "a", "-o", "out.npz", "--dtype", "ids=uint8")


def test_pixels_that_spell_text():
    pixels = noise(3, 5) // 4 + 40
    succeeds("export", write("a", [example(raw=pixels.tobytes(), rows=3, cols=5)]), "-o", "out")
    assert_identical(Image.open("out/000000.png"), pixels)
    assert "--dtype raw=uint8" in refused("export", write("a", [example(raw=pixels.tobytes())]), "-o", "out")


def test_each_picture_takes_its_own_size():
    photo, sizes = noise(4, 8), {"photo_h": 4, "photo_w": 8, "thumb_h": 2, "thumb_w": 4}
    succeeds("export", write("a", [example(photo=photo.tobytes(), **sizes)]), "-o", "out")
    assert_identical(Image.open("out/000000.png"), photo)
    assert "--shape" in refused("export", write("a", [example(raw=photo.tobytes(), **sizes)]), "-o", "out")


@pytest.mark.parametrize(
    ("values", "shades"),
    [
        ([[0, 0.2, 1, 1], [-0.03, 0.2, 1, 1.04]], [[0, 51, 255, 255]] * 2),
        ([[0, 0, 1, 1], [-2, 90, 255, 260]], [[0, 0, 1, 1], [0, 90, 255, 255]]),
        ([[-1, -0.6, 1, 1], [0.2, 0.2, 0.6, 0.6]], [[0, 51, 255, 255], [153, 153, 204, 204]]),
        ([[-2, -1, 3, 3]], [[0, 51, 255, 255]]),
    ],
)
def test_float_pictures_share_one_scale(values, shades):
    assert "255" in succeeds("export", write("a", [example(x=np.float32(row)) for row in values]), "-o", "out")
    assert [np.ravel(Image.open(path)).tolist() for path in sorted(Path("out").iterdir())] == shades


def test_the_label_may_first_occur_late():
    picture = encoded(noise(2, 2))
    succeeds("export", write("a", [example(image=picture), example(image=picture, label=5)]), "-o", "out")
    assert sorted(os.listdir("out")) == ["000000.png", "000001_label_5.png"]


def test_bad_input_is_named():
    saved([{"n": 1}])
    assert "holds no picture" in refused("export", "a", "-o", "out")
    assert "no feature 'm'" in refused("export", "a", "-o", "out.csv", "--only", "m")
    assert "one of the inputs" in refused("export", "a", "-o", "a", "--format", "csv")
    assert "no records" in refused("export", write("empty", []), "-o", "out.csv")
