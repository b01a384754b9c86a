import json
import os
from pathlib import Path

import numpy as np
import pytest

from tests.records.tools import command, encoded, example, inspected, noise, refused, succeeds, write
from tf1compat import records
from tf1compat.records import content, framing, summary

RANDOM = np.random.default_rng(0)


def test_count_types_lengths_shares_and_balance():
    payloads = [example(label=n % 3 // 2, image=encoded(noise(4, 4)), box=[0.5] * (n + 1)) for n in range(6)]
    found = inspected(write("a", payloads, "GZIP"))
    assert (found["records"], found["intact"], found["files"][0]["compression"]) == (6, True, "GZIP")
    assert {key: feature["type"] for key, feature in found["features"].items()} == {
        "box": "float",
        "image": "bytes",
        "label": "int64",
    }
    assert found["features"]["box"]["values"] == {"min": 1, "max": 6}
    assert found["features"]["image"]["holds"] == "PNG"
    assert [(entry["value"], entry["records"]) for entry in found["labels"]["label"]] == [(0, 4), (1, 2)]
    # All that is left is the framing, and the tag and length of each Example's one field.
    stored = sum(feature["bytes"] for feature in found["features"].values())
    assert found["uncompressed_bytes"] - stored == sum(16 + 2 + (len(payload) > 129) for payload in payloads)
    assert "66.7%" in succeeds("inspect", "a")


def test_the_order_of_keys_makes_no_difference():
    alike = inspected(write("a", [example(x=n, y=b"ab") for n in range(3000)]))
    mixed = inspected(write("a", [example(x=n, y=b"ab") if n % 7 else example(y=b"ab", x=n) for n in range(3000)]))
    assert alike["features"] == mixed["features"]


def test_the_odd_record_out_is_named():
    payloads = [example(pixels=noise(64 if n == 2500 else 48).tobytes(), y=1.0 if n == 7 else 1) for n in range(2600)]
    found = summary.summarise([write("a", payloads)])
    assert found.features["pixels"].sizes[64] == summary.Seen(1, summary.Place("a", 2501))
    assert inspected("a")["notes"] == [
        "'pixels' mostly has 48 bytes, but 64 in record 2,501 of a",
        "'y' is mostly int64, but float in 1, the first being record 8 of a",
    ]


def test_records_that_are_not_examples_are_counted():
    found = inspected(write("a", [example(x=1), b"plain text", example(x=1)[:-1]]))
    assert (found["records"], found["features"]["x"]["records"]) == (3, 1)
    assert found["notes"] == ["not an Example: 2 records, the first being record 2 of a"]


@pytest.mark.parametrize(
    ("values", "holds"),
    [
        (noise(784), "uint8"),
        (np.full(48, 64, np.uint8) + 128, "uint8"),
        (np.zeros(64, np.uint8), "uint8"),
        (noise(784).astype(np.float32), "float32"),
        (noise(784).astype(np.float64), "float64"),
        (noise(784) / np.float32(255), "float32"),
        (noise(784) / 255, "float64"),
        (RANDOM.normal(size=100), "float64"),
        (RANDOM.normal(size=100).astype(np.float32), "float32"),
        (RANDOM.integers(-5, 500, 100), "int64"),
        (RANDOM.integers(-5, 500, 100, np.int32), "int32"),
    ],
)
def test_raw_bytes_are_recognised(values, holds):
    assert content.of_values([values.tobytes()]) == holds


@pytest.mark.parametrize(
    ("value", "cause", "saved"),
    [
        (noise(1000).astype(np.float64).tobytes(), "raw float64, but its values fit uint8", 7000),
        (noise(1000).astype(np.float32), "FloatList (float32), but its values fit uint8", 3000),
        (np.full(1000, 200), "Int64List, but its values fit uint8", 1000),
        (np.full(1000, -1), "Int64List, but its values fit int8", 9000),
        ((noise(1000) / 255).tobytes(), "divided by 255", 7000),
        (RANDOM.random(1000, np.float32).astype(np.float64).tobytes(), "fit float32", 4000),
    ],
)
def test_waste_is_found_and_measured(value, cause, saved):
    waste = inspected(write("a", [example(x=value)] * 5))["waste"][0]
    assert cause in waste["cause"]
    assert (waste["key"], waste["saved_bytes"]) == ("x", 5 * saved)


def test_compact_records_are_left_in_peace():
    payloads = [example(x=noise(3000, seed=n).tobytes(), y=RANDOM.normal(size=400).tobytes(), z=n) for n in range(5)]
    assert inspected(write("a", payloads))["waste"] == []


def damaged_file():
    with records.Writer("a") as writer:
        for n in range(5):
            writer.write({"n": n})
    data = bytearray(Path("a").read_bytes())
    data[30 + 20] ^= 1
    Path("a").write_bytes(data[:-3])


def test_damage_is_reported_with_its_place():
    damaged_file()
    result = command("inspect", "a")
    assert result.returncode == 1
    assert "a: record 2 at byte 30: its data fails the checksum" in result.stderr
    assert "a: record 5 at byte 120: truncated" in result.stderr
    assert [(d["record"], d["offset"], d["kind"]) for d in inspected("a")["damage"]] == [
        (2, 30, "payload checksum"),
        (5, 120, "truncated"),
    ]


def test_with_a_schema_every_truncation_and_every_flip_is_reported():
    with records.Writer("a") as writer:
        writer.write({"n": 1})
        writer.write({"n": 2})
    whole = Path("a").read_bytes()
    for at in range(len(whole)):
        for data in whole[:at], whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :]:
            Path("a").write_bytes(data)
            assert command("inspect", "a").returncode == 1


def test_salvage_keeps_the_intact_records_and_the_original():
    damaged_file()
    before = Path("a").read_bytes()
    assert "one of the inputs" in refused("inspect", "a", "--salvage", "./a")
    assert command("inspect", "a", "--salvage", "b").returncode == 1
    assert list(records.read("b")) == [{"n": 0}, {"n": 2}, {"n": 3}]
    assert Path("a").read_bytes() == before


def test_single_records_print_as_json():
    write("a", [example(n=1)])
    write("b", [b"raw", example({"s": [1, 2]}, f=[0.1, np.nan], t="é".encode(), b=b"\xff")])
    lines = succeeds("inspect", "a", "b", "--record", 3, "--record", 2).splitlines()
    assert list(map(json.loads, lines)) == [
        {
            "file": "b",
            "record": 2,
            "offset": 3 + framing.OVERHEAD_BYTES,
            "features": {"b": [{"base64": "/w=="}], "f": [0.1, "nan"], "t": ["é"]},
            "feature_lists": {"s": [[1], [2]]},
        },
        {"file": "b", "record": 1, "offset": 0, "payload": "raw"},
    ]
    assert "has 3 records" in refused("inspect", "a", "b", "--record", 4)


def test_keys_cannot_drive_the_terminal():
    assert "\x1b" not in succeeds("inspect", write("a", [example(**{"\x1b[2Jlabel": b"\x1b[2J"})]))


def test_bad_input_is_named():
    Path("page").write_text("<html>Sign in</html>")
    os.mkdir("folder")
    os.mkfifo("pipe")
    assert "an HTML page" in refused("inspect", "page")
    assert "no such file" in refused("inspect", "missing")
    assert "no TFRecord files" in refused("inspect", "folder")
    assert "not a regular file" in refused("inspect", "pipe")
    assert "has no records" in succeeds("inspect", write("empty", []))
