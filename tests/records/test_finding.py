import os
import zlib
from pathlib import Path

import pytest

from tests.records.tools import command, example, inspected, write
from tf1compat import records


def convert(shards):
    with records.Writer("set.tfrecords", shards=shards) as writer:
        for number in range(6):
            writer.write({"n": number})


def test_a_missing_shard_stops_a_set_and_is_pointed_out_in_a_pattern():
    convert(3)
    os.remove("set-00002-of-00003.tfrecords")
    result = command("inspect", "set.tfrecords")
    assert result.returncode == 1
    assert "set-00002-of-00003" in result.stderr
    for name in ".", "set-*":
        assert "set-00002-of-00003" in inspected(name)["notes"][0]


def test_shards_numbered_from_one_are_whole():
    for number in 1, 2:
        write(f"a-0000{number}-of-00002", [example(n=number)])
    assert inspected("a")["notes"] == []


def test_only_the_latest_conversion_goes_by_the_sets_name(capsys):
    convert(3)
    convert(2)
    assert [record["n"] for record in records.read("set.tfrecords")] == list(range(6))
    assert "3 shards of an earlier conversion" in capsys.readouterr().err
    assert any("may come twice" in note for note in inspected(".")["notes"])
    os.remove("set.tfrecords.schema.json")
    with pytest.raises(ValueError, match="more than one set"):
        next(records.read("set.tfrecords"))


def test_a_whole_file_beside_later_shards_is_pointed_out():
    convert(1)
    convert(2)
    assert "not its shards" in inspected("set.tfrecords")["notes"][0]


@pytest.mark.parametrize(("name", "is_read"), [("b-00000-of-00001", True), ("b.record", True), ("b", False)])
def test_a_folder_never_hides_a_file_whose_start_is_damaged(name, is_read):
    data = Path(write("a", [example(n=1)] * 2)).read_bytes()
    Path(name).write_bytes(b"\xff" + data[1:])
    Path("labels.txt").write_text("cat and dog")
    found = inspected(".")
    assert (found["records"], found["intact"]) == ((3, False) if is_read else (2, True))
    assert any("1 file of unknown content" in note for note in found["notes"]) != is_read


@pytest.mark.parametrize("window_bits", range(9, 16))
def test_zlib_of_any_window(window_bits):
    packer = zlib.compressobj(wbits=window_bits)
    Path("z").write_bytes(packer.compress(Path(write("a", [example(n=7)])).read_bytes()) + packer.flush())
    assert [record["n"].tolist() for record in records.read("z")] == [[7]]
