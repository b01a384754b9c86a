"""The tf.data readers against the real ones, on any bytes."""

import gzip

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tests.graphs import from_dataset, from_queues, old_graph, v1
from tf1compat._messages import BadInput, Unsupported
from tf1compat.engines import files, readers
from tf1compat.pipeline import survey

TEXT = st.lists(st.sampled_from([b"a", b"bc", b"\n", b"\n", b"\r", b"\r\n", b"\0", b"\xff", b"\xef\xbb\xbf"])).map(
    b"".join
)


def read(folder, contents, make_reader, up_to=None):
    names = [folder / f"file-{number}" for number in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        name.write_bytes(content)
    with old_graph():
        queue = v1.train.string_input_producer(list(map(str, names)), 1, shuffle=False)
        return survey.describe(tuple(make_reader().read_up_to(queue, up_to) if up_to else make_reader().read(queue)))


@settings(max_examples=15)
@given(st.lists(TEXT, min_size=1, max_size=3), st.integers(0, 2), st.sampled_from([None, 3]), st.integers(1, 9))
@example([b"a\r", b"\r", b"\n\n", b"a\r\r\n"], 0, None, 1)
def test_text_lines(tmp_path, monkeypatch, contents, skip, up_to, block):
    monkeypatch.setattr(readers, "_TEXT_BLOCK_BYTES", block)
    description = read(tmp_path, [*contents, b"1\n2\n3\n"], lambda: v1.TextLineReader(skip), up_to)
    assert from_dataset(description) == from_queues(description)


@settings(max_examples=15)
@given(
    st.lists(st.binary(min_size=3, max_size=30), min_size=1, max_size=3),
    *(st.integers(1, 5), st.integers(0, 3), st.integers(0, 3), st.integers(0, 6), st.booleans()),
)
def test_fixed_length_records(tmp_path, contents, size, header, footer, hop, zipped):
    assume(not zipped or not hop)
    contents = [gzip.compress(content, mtime=0) if zipped else content for content in (*contents, bytes(range(20)))]
    options = {"hop_bytes": hop, "encoding": "GZIP" if zipped else None}
    description = read(tmp_path, contents, lambda: v1.FixedLengthRecordReader(size, header, footer, **options))
    assert from_dataset(description) == from_queues(description)


def test_bytes_that_make_no_record_are_remarked_on(tmp_path):
    description = read(tmp_path, [bytes(8), bytes(11)], lambda: v1.FixedLengthRecordReader(4))
    (remark,) = files.remarks(description.root)
    assert "last 3 bytes" in remark
    assert "file-1" in remark


@pytest.mark.parametrize(
    ("contents", "reader", "error", "words"),
    [
        ([b""], v1.TFRecordReader, BadInput, "file-0 is empty"),
        ([b"", b"title\n"], lambda: v1.TextLineReader(1), BadInput, "all 2 files"),
        ([b"<html>Please sign in</html>"], v1.TFRecordReader, BadInput, "file-0 cannot be read"),
        ([b"ab", bytes(9)], lambda: v1.FixedLengthRecordReader(2, 4), Unsupported, "fewer than header_bytes"),
    ],
)
def test_files_that_would_hang_or_silently_end_a_queue_are_refused(tmp_path, contents, reader, error, words):
    with pytest.raises(error, match=words):
        files.check_all(read(tmp_path, contents, reader).root)
