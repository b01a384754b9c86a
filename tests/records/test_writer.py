import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from tests.records.tools import assert_identical, example, noise, write
from tf1compat import records
from tf1compat._messages import BadInput
from tf1compat.records import schema

DTYPES = st.one_of(
    npst.boolean_dtypes(),
    npst.integer_dtypes(),
    npst.unsigned_integer_dtypes(),
    npst.floating_dtypes(),
    npst.complex_number_dtypes(),
    npst.datetime64_dtypes(),
    npst.timedelta64_dtypes(),
)


def written(rows, path="a.tfrecords", **options):
    with records.Writer(path, **options) as writer:
        for row in rows:
            writer.write(row)
    return writer.close()


@st.composite
def arrays_of_one_kind(draw):
    dtype, rank = draw(DTYPES), draw(st.integers(0, 3))
    shapes = npst.array_shapes(min_dims=rank, max_dims=rank, min_side=0, max_side=3)
    return draw(st.lists(npst.arrays(dtype, shapes), min_size=1, max_size=4))


@settings(max_examples=200)
@given(arrays_of_one_kind(), st.booleans(), st.sampled_from([None, "GZIP"]))
def test_arrays_come_back_bit_for_bit(arrays, narrow, compression):
    written(({"x": array} for array in arrays), narrow=narrow, compression=compression)
    for record, array in zip(records.read("a.tfrecords"), arrays, strict=True):
        assert_identical(record["x"], array.astype(array.dtype.newbyteorder("=")))


@given(
    st.lists(
        st.fixed_dictionaries({"n": st.integers(-(2**63), 2**63 - 1)}, optional={"s": st.text(), "b": st.binary()})
    )
)
def test_python_values_and_missing_features_come_back(rows):
    written(rows)
    assert [{k: v for k, v in record.items() if v is not None} for record in records.read("a.tfrecords")] == rows


def test_a_signalling_nan_keeps_its_bits():
    value = np.array(0x7F800001, np.uint32).view(np.float32)
    written([{"x": value}])
    assert_identical(next(records.read("a.tfrecords"))["x"], value)


def test_the_schema_says_what_varies_and_what_can_be_missing():
    written(
        [{"t": [[1, 2]], "y": 1}, {"t": [[1, 2], [3, 4]], "w": ["a", "b"], "y": 2}], narrow=True, compression="zlib"
    )
    assert schema.load_for("a.tfrecords") == schema.Schema(
        "ZLIB",
        2,
        (
            schema.Field("t", "raw", "int64", "uint8", (None, 2), "t/shape"),
            schema.Field("y", "int64", "int64", "int64"),
            schema.Field("w", "bytes", "string", "string", (2,), optional=True, numpy_dtype="str"),
        ),
    )


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([0.0, 255.0], "uint8"),
        ([-1, 127], "int8"),
        ([256], "uint16"),
        ([-0.0], "float16"),
        ([0.5, np.nan, np.inf], "float16"),
        ([np.float64(np.float32(0.1))], "float32"),
        ([0.1], "float64"),
        ([2**40], "int64"),
        (np.array([2**64 - 1], np.uint64), "int64"),
    ],
)
def test_narrowing_picks_the_smallest_exact_type(values, stored):
    assert written([{"x": np.array(values)}], narrow=True).features[0].stored_dtype == stored


def test_narrowing_looks_at_every_record():
    rows = [{"x": np.zeros(2)}] * 3000 + [{"x": np.array([0.1, 2])}]
    assert written(rows, narrow=True).features[0].stored_dtype == "float64"


def test_python_numbers_take_the_type_of_those_before():
    written([{"x": 0.5, "t": [1]}, {"x": 1, "t": []}])
    last = list(records.read("a.tfrecords"))[1]
    assert_identical(last["x"], np.float64(1))
    assert_identical(last["t"], np.zeros(0, np.int64))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"x": 0.5}, "float64, but was int64"),
        ({"x": [1]}, "1 dimensions, but 0"),
        ({"y": [[1], [1, 2]]}, "not an array"),
        ({"y": object()}, "only numbers"),
        ({"y": ["a", 1]}, "only numbers"),
        ({1: 1}, "must be a string"),
        (b"x", "a dict"),
    ],
)
def test_a_refused_record_leaves_the_writer_usable(row, cause):
    with records.Writer("a.tfrecords") as writer:
        writer.write({"x": 1})
        with pytest.raises(BadInput, match=cause):
            writer.write(row)
        writer.write({"x": 2})
    assert list(records.read("a.tfrecords")) == [{"x": 1}, {"x": 2}]


def test_shards_keep_the_order_and_each_knows_its_count():
    result = written(({"n": n} for n in range(10)), "out/a.tfrecords", shards=3)
    assert result.files == {f"out/a-0000{i}-of-00003.tfrecords": count for i, count in enumerate([4, 3, 3])}
    assert [schema.load_for(path).count for path in result.files] == [4, 3, 3]
    for name in "out", "out/a.tfrecords", "out/a*":
        assert [record["n"] for record in records.read(name)] == list(range(10))
    assert "earlier conversion: 3 files" in written([{"n": 1}], "out/a.tfrecords").notes[0]


def test_a_seed_gives_the_same_bytes_and_another_seed_another_order():
    contents = []
    for seed in 1, 1, 2:
        written(({"n": n, "m": -n} for n in range(50)), shuffle=seed, compression="GZIP")
        contents.append(Path("a.tfrecords").read_bytes())
        pairs = [(record["n"], -record["m"]) for record in records.read("a.tfrecords")]
        assert pairs != sorted(pairs) == [(n, n) for n in range(50)]
    assert contents[0] == contents[1] != contents[2]


def test_a_cut_between_records_is_caught_by_the_count():
    written({"n": n} for n in range(4))
    os.truncate("a.tfrecords", os.path.getsize("a.tfrecords") // 2)
    with pytest.raises(records.Damaged, match="has 2 records, and its schema file says 4"):
        list(records.read("a.tfrecords"))


def test_a_schema_left_from_another_file_is_not_used():
    written([{"n": 1}])
    write("a.tfrecords", [example(other=2)])
    assert schema.load_for("a.tfrecords") is None


@pytest.mark.parametrize(("change", "cause"), [({"version": 2}, "version 2"), ({"features": [{}]}, "lacks 'shape'")])
def test_a_schema_that_cannot_be_read_is_named(change, cause):
    written([{"n": 1}])
    path = Path("a.tfrecords.schema.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(BadInput, match=cause):
        schema.load_for("a.tfrecords")


def test_a_writer_that_is_never_closed_says_so(capsys):
    records.Writer("new/a.tfrecords").write({"n": 1})
    assert "new/a.tfrecords was not written" in capsys.readouterr().err
    assert os.listdir() == []


def test_the_current_folder_may_change_while_writing(tmp_path):
    os.mkdir("elsewhere")
    with records.Writer("a.tfrecords") as writer:
        os.chdir("elsewhere")
        writer.write({"n": 1})
    assert list(records.read(tmp_path / "a.tfrecords")) == [{"n": 1}]


def visible_files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if not path.name.startswith(".")}


def test_an_exception_leaves_what_was_there():
    written([{"n": 1}])
    before = visible_files()
    with pytest.raises(ZeroDivisionError):
        written({"n": 1 // n} for n in (1, 0))
    assert visible_files() == before
    assert len(os.listdir()) == 2


@pytest.mark.parametrize(("on_signal", "status"), [("SIG_IGN", 2), ("SIG_DFL", -25)], ids=["full disk", "killed"])
def test_a_write_that_is_cut_off_leaves_what_was_there(on_signal, status):
    np.save("x.npy", noise(100, 2000))
    written([{"n": 1}])
    before = visible_files()
    program = f"""if True:
        import resource, signal, sys
        from tf1compat.cli import main
        signal.signal(signal.SIGXFSZ, signal.{on_signal})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        sys.exit(main("convert numpy x.npy -o a.tfrecords".split()))"""
    result = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    assert result.returncode == status
    assert status < 0 or result.stderr == "tf1compat: cannot write a.tfrecords: File too large\n"
    assert visible_files() == before


def test_no_command_imports_tensorflow():
    np.save("x.npy", noise(3, 4, 4))
    program = """if True:
        import pkgutil, sys, importlib, tf1compat.records as package
        from tf1compat.cli import main
        for words in "convert numpy x.npy -o a", "inspect a", "export a -o sheet.png":
            assert main(words.split()) == 0
        for module in pkgutil.walk_packages(package.__path__, "tf1compat.records."):
            importlib.import_module(module.name)
        assert "tensorflow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
