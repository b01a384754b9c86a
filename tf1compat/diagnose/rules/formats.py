"""Files that a reader rejects, or ends early in: another format, another compression, damage."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.datafiles import Deadline, Input
from tf1compat.diagnose.finding import Finding, fault, note, shown
from tf1compat.records import framing, schema, streams
from tf1compat.records.summary import count_damage


def unclosed_writer(source: Input) -> Iterator[Finding]:
    """A file is read while its TFRecordWriter still holds records in its buffer."""
    for name in source.on_disk() if activity.unfinished else ():
        if writer := activity.unfinished.get(os.path.realpath(name)):
            is_empty = not os.path.getsize(name)
            yield fault(
                f"{source.where}: {name} is read while the TFRecordWriter from {writer.location} is not closed",
                f"{counted(writer.written, 'record')} had been written, and "
                + (
                    "none has reached the disk: the file is empty."
                    if is_empty
                    else "the last were still in its buffer."
                ),
                "Call writer.close() before the queue runners start, or use the writer in a `with` block.",
            )


def wrong_compression(source: Input) -> Iterator[Finding]:
    """A file's compression is not the one that the reader was given."""
    layout = source.layout
    for name in source.on_disk() if layout.kind in ("tfrecord", "fixed", "text") else ():
        found, told = framing.compression_of(name) or "", layout.compression
        # Two bytes of raw data can pass for a ZLIB header.
        if found == told or not os.path.getsize(name) or (found == "ZLIB" and not told and layout.kind != "tfrecord"):
            continue
        if layout.kind == "tfrecord" and found and framing.other_content(name):
            continue
        if layout.kind == "text":
            fix = "TextLineReader cannot decompress. Unpack the file first."
        elif not found:
            fix = f"Remove the reader's {'options' if layout.kind == 'tfrecord' else 'encoding'} argument."
        elif layout.kind == "fixed":
            fix = f"Pass encoding={found!r} to the reader, or unpack the file first."
        else:
            kind = f"tf.python_io.TFRecordCompressionType.{found}"
            fix = f"Use tf.TFRecordReader(options=tf.python_io.TFRecordOptions({kind}))."
        yield fault(
            f"{source.where}: {name} is {f'compressed with {found}' if found else 'not compressed'}, "
            f"and the reader expects {f'{told} compression' if told else 'no compression'}",
            fix,
        )
        return


def not_records(source: Input) -> Iterator[Finding]:
    """A TFRecordReader was given a file of another kind."""
    for name in source.on_disk() if source.layout.kind == "tfrecord" else ():
        if holds := framing.other_content(name):
            start = datafiles.start_of(name)
            is_text = holds in ("text", "an HTML page")
            yield fault(
                f"{source.where}: {name} is not a TFRecord file: it holds {holds}",
                f"It starts with {shown(start, 60)}." if is_text else "",
                _advice_on_other_content(holds, len(source.files) > 1),
            )


def _advice_on_other_content(holds: str, among_others: bool) -> str:
    """What to do with a file that `holds` something other than records."""
    if "HTML" in holds or "LFS" in holds:
        return "The download did not fetch the data. Fetch it again."
    if "archive" in holds:
        return "Unpack it, and list the files that it holds."
    readers = {"idx": "FixedLengthRecordReader", "picture": "WholeFileReader", "text": "TextLineReader"}
    reader = next((name for word, name in readers.items() if word in holds), None)
    choices = ["leave it out of the list of files"] if among_others else []
    if reader:
        choices.append(f"read it with tf.{reader}")
    return (
        f"Instead of TFRecordReader on this file, {', or '.join([*choices, 'write records with `tf1compat convert`'])}."
    )


def damaged_records(source: Input) -> Iterator[Finding]:
    """A TFRecord file is truncated or corrupt, or has another number of records than its schema says."""
    deadline = Deadline(source.seconds)
    for name in source.on_disk() if source.layout.kind == "tfrecord" else ():
        if os.path.realpath(name) in activity.unfinished or framing.other_content(name):
            continue
        damage, intact = None, 0
        for item in framing.scan(name):
            if isinstance(item, framing.Record):
                intact += 1
                deadline.check()
            elif item.loses_data:
                damage = item
                break
            else:
                yield note(f"{source.where}: {item}", "Write the file as one gzip stream, if both must read it alike.")
        if damage := damage or count_damage(name, schema.load_for(name), intact, os.path.getsize(name)):
            yield fault(f"{source.where}: {damage}", *_advice_on_damage(damage, intact))


def _advice_on_damage(damage: framing.Damage, intact: int) -> list[str]:
    """The likely cause of the damage, and what can be saved."""
    if "may not be a TFRecord" in damage.detail:
        return ["No record was found in it. Raw binary data, such as CIFAR's, needs tf.FixedLengthRecordReader."]
    is_cut = damage.kind in ("truncated", "count") or "truncated" in damage.detail
    cause = "A writer that was not closed, a full disk or an unfinished copy leaves this."
    return [
        f"Only the {counted(intact, 'record')} before it can be read. {cause if is_cut else 'The file is corrupt.'}",
        f"Write or copy it again, or keep what is intact with `tf1compat inspect --salvage OUT {damage.file}`.",
    ]


def broken_stream(source: Input) -> Iterator[Finding]:
    """A compressed file of fixed-length records does not decompress to its end."""
    layout, deadline = source.layout, Deadline(source.seconds)
    for name in source.on_disk() if layout.kind == "fixed" and layout.compression else ():
        if framing.compression_of(name) == layout.compression:
            try:
                with streams.open_input(name) as file:
                    for _ in streams.chunks(file, layout.compression):
                        deadline.check()
            except streams.BrokenStream as error:
                yield fault(f"{source.where}: {name}: {error}", "Write or copy the file again.")


def shorter_than_header(source: Input) -> Iterator[Finding]:
    """A file is shorter than `header_bytes`, which the reader takes for the end of all input."""
    layout = source.layout
    for name in source.on_disk() if layout.header_bytes and not layout.compression else ():
        if (size := os.path.getsize(name)) < layout.header_bytes:
            yield fault(
                f"{source.where}: {name} has {counted(size, 'byte')}, and is shorter than "
                f"header_bytes={layout.header_bytes}",
                "The reader takes such a file for the end of all input, and never reads the files after it.",
                "Replace the file, or leave it out of the list.",
            )


def empty_files(source: Input) -> Iterator[Finding]:
    """A file gives the reader no record."""
    layout = source.layout
    for name in source.on_disk():
        size = os.path.getsize(name)
        is_told = os.path.realpath(name) in activity.unfinished or size < layout.header_bytes
        if is_told or not datafiles.has_no_record(name, layout):
            continue
        cause = f"it has {counted(size, 'byte')}"
        if size and layout.kind == "fixed":
            cause += f", too few for record_bytes={layout.record_bytes}"
        elif size and layout.kind == "text":
            cause = f"it has no line after skip_header_lines={layout.skip_header_lines}"
            if b"\r" in datafiles.start_of(name).rstrip().replace(b"\r\n", b""):
                cause += ", because a lone carriage return (CR) does not end a line"
        yield fault(
            f"{source.where}: {name} is empty for the reader: {cause}",
            "Check the step that writes it: that its loop runs, and that its writer is closed.",
        )
