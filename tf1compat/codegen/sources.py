"""Producers and readers as source."""

from __future__ import annotations

import contextlib
import os
import re

import numpy as np
import tensorflow as tf

from tf1compat.codegen import file_lists, helpers, literals
from tf1compat.codegen.factory import Factory, Flow
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import identifier
from tf1compat.engines import files
from tf1compat.graph import ops
from tf1compat.pipeline import producers
from tf1compat.pipeline.stages import Producer, Queue, Read

_MOST_FILES_SPELLED = 8
_LONE_RETURN = re.compile(rb"\r[^\n]")


def distinct(preferred_names: list[str]) -> tuple[str, ...]:
    names: list[str] = []
    for preferred_name in preferred_names:
        names.append(identifier(preferred_name, names))
    return tuple(names)


def produce(factory: Factory, stage: Producer, variable: str) -> Flow:
    names = distinct([_row_name(factory, stage, index) for index in range(len(stage.columns))])
    columns = [_column(factory, stage, index, name) for index, name in enumerate(names)]
    flow, epochs = Flow(variable, names), factory.setting("epochs", stage.epochs)
    count = str(stage.rows) if columns[0].startswith("tf.range") else f"len({columns[0]})"
    if not (stage.shuffle and stage.seeds):
        factory.assign(stage, flow, call("tf.data.Dataset.from_tensor_slices", literals.sequence(columns)))
        shuffle = call("shuffle", count, seed=factory.seed(None)) + "." if stage.shuffle else ""
        queued = factory.context.description.stages(Queue)
        remark = "Repeat first: in the queues, shuffling and batching ran on across epochs."
        return factory.apply(stage, flow, f"{shuffle}repeat({epochs})", remark if queued and stage.epochs != 1 else "")
    rows = columns[0] if len(columns) == 1 else f"tf.range({count})"
    if stage.seeds[0] == factory.context.graph_seed:
        shuffled = call("tf.random.shuffle", "rows", seed=factory.seed(stage.seeds))
    else:
        shuffled = call("tf.raw_ops.RandomShuffle", value="rows", seed=stage.seeds[0], seed2=stage.seeds[1])
    factory.assign(stage, flow, f"tf.data.Dataset.from_tensors({rows}).repeat({epochs})")
    remark = "For a seed, this gives the producer's own order. Dataset.shuffle does not."
    factory.apply(stage, flow, f"map(lambda rows: {shuffled}).unbatch()", remark)
    if len(columns) > 1:
        table = identifier("columns", factory.parameters)
        factory.assign(stage, Flow(table, ()), f"[tf.convert_to_tensor(column) for column in ({', '.join(columns)})]")
        factory.apply(stage, flow, f"map(lambda row: tuple(tf.gather(column, row) for column in {table}))")
    return flow


def _row_name(factory: Factory, stage: Producer, index: int) -> str:
    column = stage.columns[index]
    if name := factory.context.name_of(stage.element[index]):
        return name
    if _file_names(column):
        return "filename"
    whole = (factory.context.name_of(stage.tensors[index]) or "").lower().removesuffix("_tensor").removesuffix("s")
    return whole or ("index" if _counts(column) and len(stage.columns) == 1 else "row")


def _counts(column: np.ndarray) -> bool:
    return column.dtype.kind == "i" and np.array_equal(column, np.arange(len(column)))


def _file_names(column: np.ndarray) -> list[str] | None:
    if column.dtype == object and column.ndim == 1:
        with contextlib.suppress(UnicodeError, tf.errors.OpError):
            names = [name.decode() for name in column]
            return names if names[0] and ("://" in names[0] or os.path.isfile(names[0])) else None
    return None


def _column(factory: Factory, stage: Producer, index: int, row: str) -> str:
    """A parameter whose default is the column, or for mere row numbers, an expression."""
    column, module, dtype = stage.columns[index], factory.context.module, stage.tensors[index].dtype.base_dtype
    names, alone = _file_names(column), len(stage.columns) == 1
    if _counts(column) and alone:
        return call("tf.range", str(len(column)), dtype=None if dtype == tf.int32 else literals.dtype(dtype))
    whole = (factory.context.name_of(stage.tensors[index]) or "").lower().removesuffix("_tensor")
    plural = "files" if row == "filename" else row if row.endswith("s") else f"{row}s"
    preferred_name = "files" if names and alone else whole or plural
    numbered = names and not file_lists.is_short(names) and file_lists.as_comprehension(names)
    # A folder's listing may change, and then no longer line up with the other columns.
    pattern = names and alone and _pattern(factory, stage, names, bool(numbered))
    if pattern:
        name = factory.data(preferred_name, "None")
        finder = module.include(helpers.find_files)
        factory.opening += [f"if {name} is None:", f"    {name} = {finder}({literals.text(pattern)})"]
        return name
    if names and not numbered and len(names) > _MOST_FILES_SPELLED and (folder := file_lists.common_folder(names)):
        # With the folder apart from the names, it can become a flag or a relative path.
        inside = module.stored(preferred_name, np.array([name[len(folder) + 1 :] for name in names]))
        module.imports.add("import os")
        source = f"[os.path.join({literals.text(folder)}, name) for name in {inside}]"
    elif numbered:
        source = numbered
    elif not literals.is_small(column) or (names and len(names) > _MOST_FILES_SPELLED):
        source = module.stored(preferred_name, column)
        if source.startswith("ARRAYS["):
            return factory.data(preferred_name, source)
    elif dtype in literals.DEFAULT_DTYPES:
        source = literals.array(column)
    else:
        module.imports.add("import numpy as np")
        source = f"np.array({literals.array(column)}, {dtype.name!r})"
    return factory.data(preferred_name, module.constant(f"{module.use}_{preferred_name}", source))


def _pattern(factory: Factory, stage: Producer, names: list[str], numbered: bool) -> str | None:
    if (given := producers.file_pattern(stage.tensors[0])) is not None:
        patterns = factory.context.description.state.evaluate([given])[0].ravel()
        if len(patterns) == 1 and file_lists.matches(pattern := os.fsdecode(patterns[0]), names):
            return None if [pattern] == names else pattern
    wanted = sorted(names) if stage.reorders else names
    for searched in factory.context.module.flags.patterns:
        # Another folder may hold more files, which the script would have found.
        if [searched] != names and file_lists.matches(searched, wanted):
            return searched
    if numbered or file_lists.is_short(names):
        return None
    return file_lists.as_pattern(names, any_order=stage.reorders)


def read(factory: Factory, stage: Read, filenames: Flow) -> Flow:
    """`filenames` is the dataset of the reader's files."""
    layout, context = stage.format, factory.context
    usual = {"text": "line", "whole": "contents"}.get(layout.kind, "record") + ("s" if stage.up_to else "")
    preferred_names = [context.name_of(value) for value in stage.element]
    # Every tutorial calls the record `value`, which says nothing.
    record = usual if preferred_names[-1] in (None, "value") else preferred_names[-1]
    flow = Flow(
        filenames.variable,
        distinct([preferred_names[0] or "key", record or usual] if stage.keys else [record or usual]),
    )
    if layout.kind in ("whole", "identity"):
        contents = "tf.io.read_file(filename)" if layout.kind == "whole" else "filename"
        function = f"lambda filename: (filename, {contents})" if stage.keys else "tf.io.read_file"
        if stage.keys or layout.kind == "whole":
            factory.apply(stage, flow, f"map({function}, num_parallel_calls=tf.data.AUTOTUNE)")
        return factory.apply(stage, flow, "batch(1)", "A read stops at a file's end.") if stage.up_to else flow
    takes_many, opened = _opener(factory, stage)
    several = stage.readers if stage.readers > 1 else None
    if takes_many and not (stage.keys or stage.up_to or layout.skip_header_lines):
        return factory.assign(stage, flow, _with(opened, flow.variable, num_parallel_reads=several))
    records, remark = _with(opened, "filename"), ""
    if layout.skip_header_lines:
        headers = context.module.flags.setting(_reader(stage), layout.skip_header_lines, "skip_header_lines")
        records, remark = f"{records}.skip({headers})", "Each file has a header of its own to skip."
    if stage.keys and layout.kind == "tfrecord":
        records = call(context.module.include(helpers.with_offsets), "filename", records)
    elif stage.keys:
        first = layout.skip_header_lines + 1 if layout.kind == "text" else 0
        records = call(context.module.include(helpers.with_numbers), "filename", records, first=first)
    if stage.up_to:
        records, remark = (
            f"{records}.batch({stage.up_to})",
            f"{remark} As read_up_to did, a read stops at a file's end.",
        )
    method = call("interleave" if several else "flat_map", f"lambda filename: {records}", cycle_length=several)
    return factory.apply(stage, flow, method, remark.strip())


def _reader(stage: Read) -> tf.Operation:
    return ops.origin(stage.op.inputs[0]).op


def _with(opener: tuple[str, dict[str, object]], filenames: str, **more: object) -> str:
    return call(opener[0], filenames, **opener[1], **more)


def _opener(factory: Factory, stage: Read) -> tuple[bool, tuple[str, dict[str, object]]]:
    """Whether the function takes a dataset of names as well as one name; then the function and its options."""
    layout, module = stage.format, factory.context.module
    compression = repr(layout.compression) if layout.compression else None
    if layout.kind == "tfrecord":
        return True, ("tf.data.TFRecordDataset", {"compression_type": compression})
    if layout.kind == "text":
        if has_lone_returns(stage):
            return False, (module.include(helpers.read_lines), {})
        return True, ("tf.data.TextLineDataset", {})
    sizes: dict[str, object] = {
        name: module.flags.setting(_reader(stage), getattr(layout, name), name)
        for name in ("record_bytes", "header_bytes", "footer_bytes")
        if getattr(layout, name)
    }
    hop = layout.hop_bytes or layout.record_bytes
    lengths = files.examine(stage).sizes
    spare = [(size - layout.header_bytes - layout.footer_bytes) for size in lengths or ()]
    if lengths and not compression and hop == layout.record_bytes and not any(n < 0 or n % hop for n in spare):
        return True, ("tf.data.FixedLengthRecordDataset", sizes)
    return False, (module.include(helpers.read_windows), sizes | {"hop_bytes": hop, "compression": compression})


def has_lone_returns(stage: Read) -> bool:
    """Whether a text file has a carriage return that ends no line."""
    for name in dict.fromkeys(stage.files or ()):
        with tf.io.gfile.GFile(os.fsencode(name), "rb") as file:
            last = b""
            while block := file.read(1 << 22):
                if b"\r" in last + block and _LONE_RETURN.search(last + block):
                    return True
                last = block[-1:]
    return False
