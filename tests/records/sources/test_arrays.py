import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from tests.records.tools import assert_identical, command, encoded, noise, refused, succeeds
from tf1compat import records
from tf1compat.records import schema

ARRAYS = npst.arrays(npst.scalar_dtypes(), npst.array_shapes(min_dims=0, min_side=0, max_side=3))


@given(ARRAYS, st.sampled_from("CF"), st.sampled_from([np.savez, np.savez_compressed, None]), st.booleans())
def test_rows_come_back_bit_for_bit(array, order, save, narrow):
    array = np.array(array, order=order)
    save("x.npz", x=array) if save else np.save("x.npy", array)
    records.convert("numpy", "x.npz" if save else "x.npy", "a", narrow=narrow)
    wanted = np.atleast_1d(array.astype(array.dtype.newbyteorder("=")))
    for record, row in zip(records.read("a"), wanted, strict=True):
        assert_identical(record["x"], row)


def test_files_are_paired_by_row_and_a_single_value_is_repeated():
    np.save("x.npy", np.arange(6.0).reshape(3, 2))
    np.savez("rest.npz", y=np.array([(1, [2, 3])] * 3, [("a", "i2"), ("b", "f4", 2)]), rate=0.5)
    printed = succeeds("convert", "numpy", "x.npy", "rest.npz", "-o", "a", "--narrow")
    assert "narrowed 'x' from float64 to uint8, saving 88% of it (42 bytes)" in printed
    np.testing.assert_equal(list(records.read("a"))[2], {"x": [4, 5], "y/a": 1, "y/b": [2, 3], "rate": 0.5})


def test_unnamed_arrays_of_differing_lengths_are_one_record_each():
    arrays = [noise(length, 2).astype(np.float32) for length in (3, 0, 5)]
    np.savez("x.npz", *arrays)
    records.convert("numpy", "x.npz", "a")
    for record, array in zip(records.read("a"), arrays, strict=True):
        assert_identical(record["array"], array)


def test_named_arrays_of_differing_lengths_need_a_choice():
    np.savez("x.npz", x_train=np.zeros(3), y_train=np.ones(3), x_test=np.zeros(2))
    assert "y_train has 3, x_test has 2" in refused("convert", "numpy", "x.npz", "-o", "a")
    assert records.convert("numpy", "x.npz", "a", only=["x_train", "y_train"]).records == 3
    assert records.convert("numpy", "x.npz", "a", per="file").records == 1
    assert "no array 'z'" in refused("convert", "numpy", "x.npz", "-o", "a", "--only", "x_test,z")


@pytest.mark.parametrize(("folders", "keys"), [(["in", "in"], ["image", "array"]), (["photo", "depth"],) * 2])
def test_a_jpeg_is_stored_beside_the_array_of_the_same_name(folders, keys):
    jpeg = encoded(noise(8, 8, 3), "JPEG")
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    for n in 1, 2:
        Path(f"{folders[0]}/{n}.JPG").write_bytes(jpeg)
        np.save(f"{folders[1]}/{n}.npy", np.ones(n))
    records.convert("numpy", sorted(set(folders)), "a")
    wanted = [{keys[0]: jpeg, keys[1]: np.ones(n), "name": str(n)} for n in (1, 2)]
    np.testing.assert_equal(list(records.read("a")), wanted)
    assert {field.key: field.storage for field in schema.load_for("a").features}[keys[0]] == "image"
    os.remove(f"{folders[0]}/2.JPG")
    assert f"2.npy has no {keys[0]!r} file" in refused("convert", "numpy", *sorted(set(folders)), "-o", "a")


class Marker:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_nothing_is_unpickled(name):
    (np.save if name == "x.npy" else np.savez)(name, np.array([Marker()]))
    assert "pickled" in refused("convert", "numpy", name, "-o", "a")
    assert os.listdir() == [name]


@pytest.mark.parametrize(("save", "name"), [(np.save, "x.npy"), (np.savez_compressed, "x.npz")])
def test_a_damaged_file_never_gives_a_traceback(save, name):
    save(name, np.arange(6).reshape(3, 2))
    whole = Path(name).read_bytes()
    for at in range(0, len(whole), 2):
        Path(name).write_bytes(whole[:at])
        assert name in refused("convert", "numpy", name, "-o", "a")
        Path(name).write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        assert command("convert", "numpy", name, "-o", "a").returncode in (0, 2)


def test_arrays_saved_one_after_another_are_not_silently_dropped():
    with open("x.npy", "wb") as file:
        np.save(file, [1])
        np.save(file, [2])
    assert "more data after its array" in refused("convert", "numpy", "x.npy", "-o", "a")


@pytest.mark.parametrize("per", ["row", "array"])
def test_only_picks_among_files_and_members_alike(per):
    np.save("x.npy", [1, 2])
    np.save("y.npy", [3, 4])
    np.savez("z.npz", a=[5, 6], b=[7, 8])
    records.convert("numpy", ["x.npy", "y.npy", "z.npz"], "out", per=per, only=["y", "b"])
    got = [{key: np.asarray(value).tolist() for key, value in record.items()} for record in records.read("out")]
    by_array = [{"array": [3, 4], "name": "y"}, {"array": [7, 8], "name": "b"}]
    assert got == (by_array if per == "array" else [{"y": 3, "b": 7}, {"y": 4, "b": 8}])
