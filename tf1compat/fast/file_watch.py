"""Notices when a served pipeline's files change. tf.data reads much further ahead than the queues did."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from tf1compat._messages import say
from tf1compat.engines import files
from tf1compat.engines.datasets import Options, first_names
from tf1compat.engines.sources import Opened
from tf1compat.fast.epochs import demands
from tf1compat.graph.ops import Op
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Producer, Read

#: So many files are looked at in one go, and their turn comes round again after the rest have had theirs.
_FILES_AT_ONCE = 256
#: The script runs this many times as long as a look takes, before the next.
_PATIENCE = 20
#: tf.data may be epochs ahead in an input up to this size. A copy of it is kept, to find the script's place in.
_SMALL_BYTES = 32 << 20
_SMALL_FILES = 2048
_Stamp = tuple[int, int, int]


class FileWatch:
    """The local files of one pipeline: those of its readers, and those that its decoder opens by a producer's name."""

    def __init__(self, description: Description) -> None:
        self._description = description
        #: The reads that cut files into records, and so have a place within a file.
        self._reads = [s for s in description.stages(Read) if s.files and s.format.kind not in ("whole", "identity")]
        producers = [s.source for s in description.stages(Read) if s.files and s.format.kind != "identity"]
        if any(op.type == "ReadFile" for op in description.root.decoder_ops()):
            producers += description.stages(Producer)
        columns = (
            column for p in producers if isinstance(p, Producer) for column in p.columns if column.dtype == object
        )
        self._names: list[bytes] = list(dict.fromkeys(name for column in columns for name in column.flat))
        self._stamps = {name: stamp for name in self._names[:_SMALL_FILES] if (stamp := _stamp(name))}
        self._turns = itertools.cycle(self._names)
        self._cost = self._next_look = 0.0
        self.is_small = len(self._names) <= _SMALL_FILES and sum(s[0] for s in self._stamps.values()) <= _SMALL_BYTES
        self._contents: dict[bytes, bytes] = {}
        self._remember(name for read in self._reads for name in map(os.fsencode, read.files or ()))
        #: Whether a file has changed whose length its dataset was built with.
        self.has_wrong_size = False

    def _remember(self, names: Iterable[bytes]) -> None:
        for name in names:
            if self.is_small and name in self._stamps:
                with contextlib.suppress(OSError):
                    self._contents[name] = Path(os.fsdecode(name)).read_bytes()

    def changed(self) -> str | None:
        """A file that has changed since the last look. Looks are spaced so as to cost next to nothing."""
        start = time.perf_counter()
        if start < self._next_look:
            return None
        turn = itertools.islice(self._turns, min(len(self._names), _FILES_AT_ONCE))
        found = [name for name in turn if self._has_changed(name)]
        took = time.perf_counter() - start
        # One look that the scheduler interrupted says nothing about the next.
        self._cost = min(took, 2 * self._cost) if self._cost else min(took, 1e-5)
        self._next_look = start + took + _PATIENCE * self._cost
        return os.fsdecode(found[0]) if found else None

    def _has_changed(self, name: bytes) -> bool:
        before, now = self._stamps.get(name), _stamp(name)
        if now is None:
            if before and before[2]:
                say(f"{os.fsdecode(name)} has been removed. What tf.data had read of it already is still given")
                self._stamps[name] = (*before[:2], 0)
            return False
        self._stamps[name] = now
        if before is None or before == now:
            return False
        sized = (read.files or () for read in self._reads if read.format.kind != "tfrecord")
        self.has_wrong_size |= before[0] != now[0] and any(os.fsdecode(name) in names for names in sized)
        return name not in self._contents or self._contents[name] != Path(os.fsdecode(name)).read_bytes()

    def opened(self, taken: int, options: Options) -> dict[Op, list[Opened]] | None:
        """For each read, old copies of the files that the queues would have opened by now. None if that is unknown."""
        records = dict(demands(self._description.root, taken))
        reads = [stage for stage in self._description.stages(Read) if stage.format.kind != "identity"]
        if any(read not in records or read.up_to or not read.files for read in reads):
            return None
        folder = tempfile.mkdtemp(dir=self._folder.name)
        copies = {}
        for number, (name, content) in enumerate(self._contents.items()):
            path = Path(folder, str(number))
            path.write_bytes(content)
            copies[name] = Opened(name, len(content), os.fsencode(path))
        self._stamps |= {name: stamp for name in self._names if (stamp := _stamp(name))}
        self._remember(copies)
        return {read.op: self._opened_by(read, records[read], copies, options) for read in self._reads}

    def _opened_by(self, read: Read, records: int, copies: dict[bytes, Opened], options: Options) -> list[Opened]:
        earlier = list(options.opened.get(read.op, ()))
        listed = [copies[os.fsencode(name)] for name in read.files or ()]
        paths = list(dict.fromkeys(file.path for file in earlier + listed))
        counts = dict(zip(paths, files.count_records(read.format, paths), strict=True))
        epochs = records // max(sum(counts[file.path] for file in listed), 1) + 2
        names = first_names(read, self._description.state, options, len(earlier) + epochs * len(listed) + read.readers)
        openings = earlier + [copies[name] for name in names[len(earlier) :]]
        totals = itertools.accumulate(counts[file.path] for file in openings)
        used_up = sum(total < records for total in totals)
        return openings[: max(used_up + read.readers, len(earlier))]

    @functools.cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="tf1compat-")


def _stamp(name: bytes) -> _Stamp | None:
    """Differs once a file has been written or replaced. None for whatever is no local file."""
    try:
        status = os.stat(name)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
