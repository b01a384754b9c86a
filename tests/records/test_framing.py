import gzip
import struct
import tracemalloc
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.records.tools import encoded, noise, write
from tf1compat.records import framing
from tf1compat.records.framing import Damage, Record

PAYLOADS = [b"first", b"", bytes(40), b"fourth record"]
STARTS = [0, 21, 37, 93]
COMPRESSIONS = [None, "GZIP", "ZLIB"]


def scanned(data):
    Path("f").write_bytes(data)
    items = list(framing.scan("f"))
    return [item.data for item in items if isinstance(item, Record)], [
        item for item in items if isinstance(item, Damage)
    ]


def file_of(payloads=PAYLOADS, compression=None):
    return Path(write("whole", payloads, compression)).read_bytes()


def flipped(data, at, bits=0xFF):
    return data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :]


@given(st.lists(st.binary(max_size=300), max_size=8), st.sampled_from(COMPRESSIONS))
def test_records_come_back_with_their_numbers_and_offsets(payloads, compression):
    write("f", payloads, compression)
    offsets = [sum(len(payload) + 16 for payload in payloads[:index]) for index in range(len(payloads))]
    assert list(framing.scan("f")) == list(zip(range(1, 9), offsets, payloads, strict=False))
    assert framing.compression_of("f") == compression


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_records_larger_than_the_buffer(compression):
    payloads = [noise(size).tobytes() for size in (5, 1_500_000, 3)] + [bytes(3_000_000)] + [b"x" * 700] * 2000
    assert scanned(file_of(payloads, compression)) == (payloads, [])


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", b"\x78\x9c", b"\x78\x01", b"BM"])
def test_a_length_that_spells_a_signature_is_still_a_length(start):
    payload = bytes(int.from_bytes(start, "little"))
    assert scanned(file_of([payload])) == ([payload], [])


def test_every_truncation_is_reported_unless_between_records():
    whole = file_of()
    for size in range(len(whole)):
        payloads, damage = scanned(whole[:size])
        cut = max(index for index, start in enumerate(STARTS) if start <= size)
        assert payloads == PAYLOADS[:cut]
        expected = [] if size in STARTS else [("truncated", cut + 1, STARTS[cut])]
        assert [(d.kind, d.number, d.offset) for d in damage] == expected


@pytest.mark.parametrize("bits", [0x01, 0x80, 0xFF])
def test_every_flipped_byte_costs_exactly_its_own_record(bits):
    whole = file_of()
    for at in range(len(whole)):
        payloads, damage = scanned(flipped(whole, at, bits))
        hit = max(index for index, start in enumerate(STARTS) if start <= at)
        kind = "header checksum" if at < STARTS[hit] + 12 else "payload checksum"
        assert [(d.file, d.kind, d.number, d.offset) for d in damage] == [("f", kind, hit + 1, STARTS[hit])]
        assert payloads == PAYLOADS[:hit] + PAYLOADS[hit + 1 :]


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_every_truncation_of_a_compressed_file_is_reported(compression):
    whole = file_of(compression=compression)
    for size in range(1, len(whole)):
        payloads, damage = scanned(whole[:size])
        assert damage
        assert payloads == PAYLOADS[: len(payloads)]


@pytest.mark.parametrize(("compression", "unchecked"), [("GZIP", range(4, 10)), ("ZLIB", ())])
def test_every_flipped_byte_of_a_compressed_file_is_reported(compression, unchecked):
    whole = file_of(compression=compression)
    for at in range(len(whole)):
        payloads, damage = scanned(flipped(whole, at))
        # A gzip header's time and system mean nothing, and have no checksum.
        assert payloads == PAYLOADS if at in unchecked else damage


def test_records_before_a_bad_gzip_checksum_are_kept():
    whole = file_of(compression="GZIP")
    payloads, [damage] = scanned(flipped(whole, len(whole) - 6))
    assert (payloads, damage.kind) == (PAYLOADS, "bad stream")


def test_bytes_after_a_compressed_stream_are_reported():
    payloads, [damage] = scanned(file_of(compression="ZLIB") + b"\n")
    assert (payloads, damage.kind) == (PAYLOADS, "bad stream")


def test_a_second_gzip_member_is_read_and_pointed_out():
    payloads, [damage] = scanned(file_of(compression="GZIP") * 3)
    assert payloads == PAYLOADS * 3
    assert (damage.kind, damage.number, damage.loses_data) == ("multi-member gzip", 5, False)
    assert len(list(framing.read_records("f"))) == 12


def test_reading_resumes_after_a_long_hole():
    payloads, [damage] = scanned(file_of() + bytes(2_100_000) + file_of())
    assert payloads == PAYLOADS * 2
    assert "2,100,000 bytes" in damage.detail


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
@pytest.mark.parametrize("length", [2**30, 2**40, 2**64 - 1])
def test_a_huge_length_allocates_nothing(pack, length):
    field = struct.pack("<Q", length)
    tracemalloc.start()
    try:
        _, [damage] = scanned(pack(field + struct.pack("<I", framing.checksum(field)) + bytes(100)))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert damage.kind == "truncated"


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"<!DOCTYPE html><html>", "an HTML page"),
        (b"a,b\n1,2\n", "text"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0), "text, compressed with GZIP"),
        (encoded(noise(4, 4)), "a PNG picture"),
        (b"PK\x03\x04" + bytes(30), "a zip or .npz archive"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer, in place of the data"),
    ],
)
def test_other_files_are_named(data, name):
    with pytest.raises(framing.NotRecords) as raised:
        scanned(data)
    assert raised.value.looks_like == name
