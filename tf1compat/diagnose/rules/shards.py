"""Lists of files that are not quite the data set: a shard absent, short, or in the list twice."""

from __future__ import annotations

import collections
import os
import re
import statistics
from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.datafiles import Deadline, Input
from tf1compat.diagnose.finding import Finding, fault, listed, note

_SHARD = re.compile(r"(.*?)(\d+)-of-(\d+)(\D*)")
_SHORT = 0.6  # of the usual size


def missing_shards(source: Input) -> Iterator[Finding]:
    """Some files of a set named like train-00001-of-00008 do not exist."""
    sets = collections.defaultdict(set)
    for match in filter(None, map(_SHARD.fullmatch, source.files)):
        sets[match[1], len(match[2]), match[3], match[4]].add(int(match[2]))
    for (stem, digits, total, end), numbers in sets.items():
        first = int(int(total) in numbers)
        names = [f"{stem}{n:0{digits}d}-of-{total}{end}" for n in range(first, min(int(total), 1 << 17) + first)]
        absent = [name for name in names if not datafiles.is_remote(name) and not os.path.exists(name)]
        if absent and len(numbers) < int(total):
            yield fault(
                f"{source.where}: {counted(len(absent), 'shard')} of {int(total)} missing: {listed(absent, 3)}",
                "The others are read without complaint. If you meant to use all the data, write or copy the rest.",
                # A few shards of many are a sample that someone chose.
                harmless=len(absent) > len(numbers),
            )


def short_shard(source: Input) -> Iterator[Finding]:
    """One shard, not the last, has far fewer records than the others."""
    names = sorted(source.on_disk()) if source.layout.kind in ("tfrecord", "fixed") else []
    if len(names) < 3:
        return
    usual = statistics.median(map(os.path.getsize, names))
    # The last shard takes what is left over.
    short = [name for name in names[:-1] if 0 < os.path.getsize(name) < _SHORT * usual]
    if len(short) != 1:
        return
    deadline = Deadline(source.seconds)
    own, *others = (datafiles.count(name, source.layout, deadline) for name in dict.fromkeys([*short, *names[:5]]))
    if 0 < own < _SHORT * min(others) and min(others) == max(others):
        yield fault(
            f"{source.where}: {short[0]} is a short shard: {counted(own, 'record')}, where others have {others[0]:,}",
            "A file that is truncated between two records reads without an error. If so, write it again.",
            harmless=not _SHARD.fullmatch(short[0]),
        )


def listed_twice(source: Input) -> Iterator[Finding]:
    """Some files are in the list more often than others."""
    times = collections.Counter(source.files)
    if len(set(times.values())) > 1:
        name, count = times.most_common(1)[0]
        yield note(
            f"{source.where}: {name} is in the list of files {count} times, and others less often",
            "Its records are seen that much more. Patterns that overlap give such duplicates.",
        )
