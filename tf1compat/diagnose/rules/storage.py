"""Features that take several times the room that their values need."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator

from tf1compat.diagnose.datafiles import Input
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.records.summary import summarise
from tf1compat.records.waste import find_waste

_SAMPLED_FILES, _SAMPLED_RECORDS = 8, 100
#: Shares of the files' size. Past the second, reading is held up by bytes that carry nothing.
_WORTH_A_NOTE, _A_FAULT = 0.2, 0.5
_LEAST_BYTES_A_RECORD = 100


def wasteful_features(source: Input) -> Iterator[Finding]:
    """A feature could be stored, with nothing lost, in a way that makes the files much smaller."""
    names = list(itertools.islice(source.on_disk(), _SAMPLED_FILES if source.layout.kind == "tfrecord" else 0))
    summary = summarise(names, _SAMPLED_RECORDS)
    for waste in find_waste(summary):
        share = waste.saved_bytes / summary.uncompressed_bytes
        if waste.key and share >= _WORTH_A_NOTE and waste.saved_bytes >= _LEAST_BYTES_A_RECORD * summary.records:
            yield fault(
                f"{source.where}: {names[0]} ({os.path.getsize(names[0]):,} bytes) is larger than it need be: "
                f"{waste.cause}",
                f"Stored as {waste.fix} the records would be about {share:.0%} smaller, with nothing lost.",
                "Write the array with astype(...).tobytes(), read it with tf.decode_raw, and tf.cast afterwards.",
                harmless=share < _A_FAULT or bool(source.layout.compression),
            )
