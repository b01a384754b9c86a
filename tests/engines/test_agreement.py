"""Any pipeline that `Pipeline` can describe gives the same data on both engines."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import decode, shards
from tf1compat import Pipeline


@settings(max_examples=30)
@given(
    counts=st.lists(st.integers(0, 12), min_size=1, max_size=4).filter(any),
    epochs=st.integers(1, 3),
    size=st.integers(1, 9),
    keep=st.booleans(),
    compression=st.sampled_from([None, "GZIP", "ZLIB"]),
    seed=st.none() | st.integers(0, 99),
    pool=st.none() | st.integers(0, 30),
    threads=st.sampled_from([1, 1, 3]),
)
def test_both_engines_agree(counts, epochs, size, keep, compression, seed, pool, threads):
    with tempfile.TemporaryDirectory() as folder:
        names = shards(Path(folder), *counts, compression=compression)
        source = Pipeline.tfrecords(
            names, compression=compression, epochs=epochs, shuffle_files=seed is not None, seed=seed
        )
        options = {"keep_remainder": keep, "threads": threads}
        if pool is None:
            pipeline = source.map(decode).batch(size, **options)
        else:
            pipeline = source.map(decode).shuffle_batch(
                size, min_after_dequeue=pool, capacity=pool + 1, seed=seed, **options
            )
        old, new = list(pipeline.queue_batches()), list(pipeline.dataset().as_numpy_iterator())

    total = sum(counts) * epochs
    sizes = [size] * (total // size) + [total % size] * bool(keep and total % size)
    assert [len(labels) for _, labels in old] == [len(labels) for _, labels in new] == sizes
    if threads == 1 and (pool is None or seed is not None):
        np.testing.assert_equal(new, old)
    for batches in old, new:
        seen = np.bincount([label for _, labels in batches for label in labels], minlength=sum(counts))
        assert seen.max() <= epochs
        assert not keep or seen.min() == epochs
    images = {label: image.tobytes() for batch in old for image, label in zip(*batch, strict=True)}
    assert all(images.get(n, x.tobytes()) == x.tobytes() for batch in new for x, n in zip(*batch, strict=True))
