"""Wrong ports are caught and explained, and right ones are let through."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tf1compat
from tests.graphs import decode, example, old_graph, records, shards, v1
from tf1compat.crosscheck import Settings, compare_port
from tf1compat.crosscheck.sides import InProcess


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    return shards(tmp_path_factory.mktemp("data"), 30, 25, 26)


def augment(image, label):
    return tf.image.random_brightness(tf.image.random_crop(image, [4, 4, 3]), 0.3), label


def lift(names, kind):
    with old_graph():
        image, label = decode(records(names, None if "endless" in kind else 2, shuffle="shuffled" in kind))
        element = augment(image, label) if "augmented" in kind else (image, label)
        keep = "dropping" not in kind
        if "shuffled" in kind:
            return tf1compat.lift(v1.train.shuffle_batch(element, 8, 60, 40, 2, allow_smaller_final_batch=keep))
        return tf1compat.lift(v1.train.batch(element, 8, allow_smaller_final_batch=keep))


def changed(function):
    return lambda rows: rows.repeat(2).shuffle(60).map(function).batch(8)


def in_order(function):
    return lambda rows: rows.repeat(2).map(function).batch(8)


def mispaired(rows):
    images, labels = rows.map(lambda x, n: x), rows.map(lambda x, n: n)
    return tf.data.Dataset.zip(images, labels.shuffle(81, seed=1))


def one_pixel_off(image, label):
    return image + tf.one_hot(label, 81)[70] * tf.reshape(tf.one_hot(44, 90), [6, 5, 3]) * 0.01, label


WRONG = {
    "scale": ("shuffled", changed(lambda x, n: (x * 2 + 1, n)), "new = 2 * old + 1"),
    "shifted by a hair": ("ordered", in_order(lambda x, n: (x + 3e-5, n)), "pass a tolerance above"),
    "channel order": ("shuffled", changed(lambda x, n: (x[..., ::-1], n)), "channel order"),
    "channels first": ("shuffled", changed(lambda x, n: (tf.transpose(x, [2, 0, 1]), n)), "axis order"),
    "flattened": ("ordered", in_order(lambda x, n: (tf.reshape(x, [-1]), n)), "reshape to [6, 5, 3]"),
    "mirrored": ("ordered", in_order(lambda x, n: (x[:, ::-1], n)), "mirrored along axis 1"),
    "dtype": ("shuffled", changed(lambda x, n: (x, tf.cast(n, tf.int64))), "int64, where the queues give int32"),
    "swapped": ("ordered", in_order(lambda x, n: (n, x)), "another order"),
    "structure": ("ordered", in_order(lambda x, n: {"image": x, "label": n}), "structure"),
    "one pixel, in order": ("ordered", in_order(one_pixel_off), "example 70 (batch 8, row 6)\n  At [2, 4, 2]"),
    "one pixel, shuffled": ("shuffled dropping", changed(one_pixel_off), "At [2, 4, 2]"),
    "pairing": ("shuffled", lambda rows: mispaired(rows).repeat(2).shuffle(60).batch(8), "cause: pairing"),
    "remainder dropped": ("ordered", lambda rows: rows.repeat(2).batch(8, True), "Leave drop_remainder off"),
    "remainder kept": ("shuffled dropping", lambda rows: rows.repeat(2).shuffle(60).batch(8), "drop_remainder=True"),
    "each epoch's remainder dropped": ("dropping", lambda rows: rows.batch(8, True).repeat(2), "drop different"),
    "batch before repeat": ("endless", lambda rows: rows.batch(8).repeat(), "repeat() before batch()"),
    "the same, shuffled": ("endless shuffled", lambda rows: rows.shuffle(81).batch(8).repeat(), "repeat() before"),
    "batch size": ("ordered", lambda rows: rows.repeat(2).batch(9), "batch size"),
    "never ends": ("shuffled", lambda rows: rows.repeat().shuffle(60).batch(8), "different"),
    "ends": ("endless shuffled", lambda rows: rows.repeat(8).shuffle(60).batch(8), "the queues go on for ever"),
    "shuffled by mistake": (
        "ordered",
        lambda rows: rows.repeat(2).shuffle(60).batch(8),
        "not in the script's fixed order",
    ),
    "not shuffled": ("shuffled", lambda rows: rows.repeat(2).batch(8), "not shuffled"),
    "shuffled too little": ("endless shuffled", lambda rows: rows.repeat().shuffle(4).batch(8), "shuffled too little"),
    "batches shuffled": ("endless shuffled", lambda rows: rows.repeat().batch(8).shuffle(60), "not shuffled"),
    "one example left out": (
        "endless shuffled",
        lambda rows: rows.skip(1).repeat().shuffle(60).batch(8),
        "1 of the 81",
    ),
    "repeats": ("shuffled", lambda rows: rows.repeat().shuffle(500).take(162).batch(8), "repeats"),
    "a file twice over": (
        "endless shuffled",
        lambda rows: rows.concatenate(rows.take(30).repeat(3)).repeat().shuffle(60).batch(8),
        "listed twice",
    ),
    "crash": ("ordered", in_order(lambda x, n: (tf.reshape(x, [n + 1]), n)), "the port crashed"),
    "no brightness": ("shuffled augmented", changed(lambda x, n: (tf.image.random_crop(x, [4, 4, 3]), n)), "different"),
    "centre crop": (
        "endless augmented",
        lambda rows: rows.repeat().map(lambda x, n: (x[1:5, :4], n)).batch(8),
        "different",
    ),
    "augmented at another scale": ("shuffled augmented", changed(lambda x, n: augment(x * 0.9, n)), "distributed"),
    "augmented once": (
        "endless shuffled augmented",
        lambda rows: rows.map(augment).cache().repeat().shuffle(60).batch(8),
        "different",
    ),
    "augmented and mispaired": (
        "endless shuffled augmented",
        lambda rows: mispaired(rows).repeat().shuffle(60).map(augment).batch(8),
        "pairing",
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_port_is_caught(names, name):
    kind, port, words = WRONG[name]
    verdict = tf1compat.compare(lift(names, kind), lambda: port(tf.data.TFRecordDataset(names).map(decode)))
    assert verdict.status == 1, verdict
    assert words in repr(verdict)


RIGHT = {
    "ordered": lambda rows: rows.repeat(2).batch(8),
    "endless": lambda rows: rows.repeat().batch(8),
    "shuffled": lambda rows: rows.shuffle(81).repeat(2).batch(8),
    "shuffled dropping": lambda rows: rows.repeat(2).shuffle(41).batch(8, drop_remainder=True),
    "endless shuffled": lambda rows: rows.repeat().shuffle(5000).batch(8),
    "augmented": lambda rows: rows.repeat(2).map(augment).batch(8),
}


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.slow) if kind == "endless shuffled" else kind for kind in RIGHT]
)
def test_a_right_port_passes_with_rounding_but_not_at_zero_tolerance(names, kind):
    old = lift(names, kind)
    port = RIGHT[kind](tf.data.TFRecordDataset(names).map(decode).map(lambda x, n: (x + 1e-6, n)))
    verdict = tf1compat.compare(old, port)
    assert verdict
    assert verdict.verdict == (
        "same examples in another order" if "shuffled" in kind else "same batches in the same order"
    )
    if kind != "augmented":
        assert tf1compat.compare(old, port, tolerance=0).status == 1


@pytest.mark.slow
def test_right_ports_of_a_shuffled_augmented_pipeline_draw_no_false_alarm_in_50_runs(names, monkeypatch):
    monkeypatch.setattr("tf1compat.crosscheck.judge._ENOUGH", 300)
    kinds = {"shuffled augmented dropping": 2, "endless shuffled augmented": None}
    for kind, epochs in kinds.items():
        old = lift(names, kind)
        rows = tf.data.TFRecordDataset(names).repeat(epochs).map(decode).map(augment)
        for seed in range(25):
            assert tf1compat.compare(old, rows.shuffle(41 + seed, seed).batch(8, drop_remainder=True))


def test_draws_outside_a_loop_are_pinned_and_those_inside_are_not(names):
    def looped(start, step):
        return tf.while_loop(lambda n, _: n < 3, lambda n, total: (n + 1, total + step()), [0, start])[1]

    with old_graph():
        image, label = augment(*decode(records(names, 2)))
        element = looped(image, lambda: 1.0), looped(image[0, 0, 0], lambda: tf.random.uniform([])), label
        old = tf1compat.lift(v1.train.shuffle_batch(element, 8, 60, 40))
    verdict = tf1compat.compare(old)
    assert verdict
    assert verdict.evidence["by_distribution"] == ["component 1"]


def test_a_port_that_keeps_the_order_of_shuffled_files_is_caught(names):
    with old_graph():
        old = tf1compat.lift(v1.train.batch(decode(records(names, None, shuffle=True)), 8))
    files = tf.data.Dataset.from_tensor_slices(names)
    assert "not shuffled" in repr(tf1compat.compare(old, tf.data.TFRecordDataset(files.repeat()).map(decode).batch(8)))
    assert tf1compat.compare(old, tf.data.TFRecordDataset(files.shuffle(3, 0).repeat()).map(decode).batch(8))


def test_padding_to_another_length_is_caught_though_shuffled(tmp_path):
    def words(record):
        return tf.io.parse_single_example(record, {"words": tf.io.VarLenFeature(tf.int64)})["words"].values

    names = shards(tmp_path, 40)
    old = tf1compat.Pipeline.tfrecords(names).map(words).batch(4, pad=True, threads=2)
    rows = tf.data.TFRecordDataset(names).map(words)
    assert tf1compat.compare(old, rows.shuffle(9, 0).padded_batch(4))
    assert "padded" in repr(tf1compat.compare(old, rows.padded_batch(4, [20])))
    assert not tf1compat.compare(old, rows.padded_batch(4, padding_values=np.int64(-1)))


def test_past_the_limit_a_port_is_undecided_and_the_engine_is_compared_in_order(names):
    old = lift(names, "shuffled")
    port = RIGHT["shuffled"](tf.data.TFRecordDataset(names).map(decode))
    assert tf1compat.compare(old, port, limit=50).status == 3
    verdict = tf1compat.compare(old, limit=50)
    assert verdict
    assert "limit of 50" in repr(verdict)


def test_less_than_one_batch_proves_nothing(tmp_path):
    (tmp_path / "one").write_bytes(example(1))
    assert tf1compat.compare(tf1compat.Pipeline.fixed_length(tmp_path / "one", 50).batch(64)).status == 3


def test_the_picture_shows_old_new_and_difference(names, tmp_path):
    port = InProcess(in_order(lambda x, n: (x[..., ::-1], n))(tf.data.TFRecordDataset(names).map(decode)))
    verdict = compare_port(lift(names, "ordered")._description, port, Settings(picture=str(tmp_path / "diff.png")))
    assert "diff.png" in repr(verdict)
    sheet = np.asarray(Image.open(tmp_path / "diff.png"))
    old, new = sheet[20:270, 4:210], sheet[20:270, 268:474]
    assert old.std() > 30
    assert np.array_equal(old, new[..., ::-1])


@pytest.mark.parametrize(("listed", "is_right"), [([0, 1], True), ([0, 1, 1], False)])
@pytest.mark.parametrize(("least", "pool", "limit"), [(1000, 20_000, 15_000), (250, 400, 1500)])
def test_a_few_records_under_a_huge_shuffle_are_judged_by_their_shares(tmp_path, listed, is_right, least, pool, limit):
    names = shards(tmp_path, 3, 3)
    with old_graph():
        old = tf1compat.lift(v1.train.shuffle_batch(decode(records(names, None)), 50, pool, least))
    rows = tf.data.TFRecordDataset([names[number] for number in listed]).map(decode).cache()
    verdict = tf1compat.compare(old, rows.repeat().shuffle(pool, seed=0).batch(50), limit=limit)
    assert bool(verdict) == is_right, repr(verdict)
    assert ("picked at random" in repr(verdict)) == is_right
