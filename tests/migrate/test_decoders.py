"""Each decoder's port gives the queues' batches to the bit, and is written with the calls that a person would use."""

# ruff: noqa: E501 - a case is one line of an old script

import pytest

from tests.migrate.tools import Table, plain

START = "record = records()\nimage, label = decode(record)\nreal = tf.cast(image, tf.float32)\n"
PREAMBLE = """
    OFFSETS = {0: 1.5, 1: -2.0}
    WEIGHTS = np.arange(300, dtype=np.float32).reshape(100, 3)
    open("vocabulary.txt", "w").write("cat\\ndog\\nemu\\n")

    def shifted(picture, number):
        # Odd and even pictures move apart.
        return (picture + offset_for(number)).astype(np.float32) * WEIGHTS[number]

    def offset_for(number, modulus=len(OFFSETS)):
        return OFFSETS[int(number) % modulus]

    class Scaler:
        def __init__(self):
            self.factor = np.float32(3)

        def twice(self, value):
            return value * 2

        def scale(self, value):
            return self.twice(value) * self.factor + len(value.tostring()) + FLAGS.offset

    tf.app.flags.DEFINE_integer("offset", 4, "")
    FLAGS = tf.app.flags.FLAGS

    def times(factor):
        return lambda value: value * factor

    def shaped(tensor, *shape):
        tensor.set_shape(shape)
        return tensor
"""
#: What is batched, and what its source must hold. These are decoded a batch at a time.
VECTORISED = {
    "scaled": ("real * (1 / 255.0) - 0.5, tf.to_int32(label)", "real * (1 / 255) - 0.5"),
    "constant first": ("1 - real, 2.0 / (real + 1), 7 % (label + 1)", "1.0 - real"),
    "subscripts": (
        "image[1:4, ::-1], image[..., 0], image[None, -1], tf.strided_slice(image, [1], [3])",
        "image[:, 1:4, ::-1]",
    ),
    "slice": ("tf.slice(image, [1, 0, 0], [2, -1, 3])", "[0, 1, 0, 0], [-1, 2, -1, 3]"),
    "layout": ("tf.transpose(image, [2, 0, 1]), tf.reverse(image, [-2]), tf.tile(image, [1, 2, 1])", "[0, 3, 1, 2]"),
    "padding": (
        "tf.pad(image, [[1, 1], [0, 2], [0, 0]], 'REFLECT'), tf.pad(real, [[1, 0]] * 3, constant_values=3)",
        "REFLECT",
    ),
    "broadcast": ("real * tf.to_float(label) - [1.0, 2.0, 3.5]", "[:, None, None, None]"),
    "axes": (
        "tf.squeeze(tf.expand_dims(image, 1)), tf.reduce_max(image), tf.argmax(real, 2), tf.cumsum(tf.to_int32(image))",
        "tf.reduce_max(image, axis=[1, 2, 3])",
    ),
    "lists": ("tf.concat(tf.split(image, 3, 2)[::-1], 0), tf.stack(tf.unstack(image, axis=1)[1:], -1)", "tf.unstack"),
    "one hot": ("tf.one_hot(label, 12), tf.one_hot(label, 12, 5, -1, axis=0)", "tf.one_hot(label, 12)"),
    "choice": (
        "tf.where(label > 3, label, -label), tf.clip_by_value(real, 9.0, 99.0), tf.maximum(label, 4)",
        "tf.where(label > 3",
    ),
    "convert": ("tf.image.convert_image_dtype(image, tf.float32)", "tf.image.convert_image_dtype(image, tf.float32)"),
    "odd key": ("field(record, 'it\\'s \\\\ \"odd\"\\n', tf.float32)", "tf.io.parse_example"),
    "large constant": ("tf.gather(WEIGHTS, label)", "ARRAYS["),
    "frozen variable": (
        "real * tf.Variable([1.0, 2.0, 4.0]), tf.gather(tf.Variable(WEIGHTS), label)",
        "[1.0, 2.0, 4.0]",
    ),
    "table": (
        "tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.arange(3), ['a', 'b', 'c']), '?').lookup(label)",
        "table.lookup(",
    ),
    "vocabulary": (
        "tf.contrib.lookup.index_table_from_file('vocabulary.txt', num_oov_buckets=3).lookup(tf.substr(field(record, 'words', tf.string), 0, 3))",
        "tf.lookup.TextFileInitializer('vocabulary.txt'",
    ),
}
PER_RECORD = {
    "augmented": (
        "tf.image.random_contrast(tf.image.random_flip_left_right(tf.random_crop(real, [4, 4, 3], seed=1), seed=2), 0.5, 2, seed=0)",
        "tf.image.random_crop(real, [4, 4, 3], seed=1)",
    ),
    "one seed for two": ("tf.random_crop(image, [2, 2, 3], seed=5), tf.random_crop(real, [2, 2, 3], seed=5)", "seed=5"),
    "draws": (
        "real + tf.random_normal([3], 1, 2, seed=3), tf.random_uniform([], 0, 9, tf.int32, seed=4), tf.multinomial(real[0] / 99, 2, seed=6)",
        "tf.random.categorical",
    ),
    "standardised": (
        "tf.image.per_image_standardization(real), tf.nn.l2_normalize(real, dim=0)",
        "tf.image.per_image_standardization(real)",
    ),
    "resized": ("[tf.image.resize_images(image, [9, 4], method) for method in range(4)]", "tf.raw_ops.ResizeBilinear"),
    "picture": (
        "tf.image.resize_image_with_crop_or_pad(tf.image.decode_png(field(record, 'png', tf.string), 3), 8, 8)",
        "tf.image.resize_with_crop_or_pad(",
    ),
    "any picture": ("shaped(tf.image.decode_image(field(record, 'png', tf.string))[:7], 7, 9, 3)", "tf.ensure_shape("),
    "float sums": (
        "tf.reduce_mean(real), tf.sin(real), tf.nn.moments(real, [0], keep_dims=True)[1], tf.matmul(real[0], real[1], transpose_b=True)",
        "tf.reduce_mean(real)",
    ),
    "old where": ("tf.where(real[:, 0, 0] > 99, real, -real)", "tf.raw_ops.Select"),
    "moving slice": ("shaped(image[label % 3 : label % 3 + 2], 2, 5, 3), image[tf.to_int32(label) % 6, 1]", "image["),
    "cond": (
        "tf.cond(label % 2 > 0, lambda: (real + 1, label), lambda: (tf.reverse(real, [0]), label * 2))",
        "tf.cond(label % 2 > 0, lambda",
    ),
    "nested cond": (
        "tf.cond(label > 2, lambda: tf.cond(label > 7, lambda: real, lambda: real * tf.random_uniform([], seed=1)), lambda: tf.zeros_like(real))",
        "def if_true():",
    ),
    "constant cond": ("tf.cond(label > 2, lambda: [1], lambda: [2])", "tf.cond("),
    "case": (
        "tf.case({label < 3: lambda: real, label > 8: lambda: -real}, default=lambda: real * 0, exclusive=True)",
        "tf.case(",
    ),
    "switch and merge": (
        "control_flow_ops.merge([control_flow_ops.switch(real, tf.equal(label % 3, n))[1] * (n + 2) for n in range(3)])[0]",
        "tf.case(",
    ),
    "loop": (
        "tf.while_loop(lambda i, total: i < label, lambda i, total: (i + 1, total + real), [np.int64(0), real])[1]",
        "tf.while_loop(",
    ),
    "loops from constants": (
        "tf.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, v * 2 + real[0, 0]), [0, tf.ones([3])])[1], "
        "tf.map_fn(lambda n: n * real[0, 0, 0], tf.constant([1.0, 2.0]))",
        "tf.constant([1.0, 2.0])",
    ),
    "map_fn": ("tf.map_fn(lambda row: tf.reduce_sum(row) + tf.to_float(label), real)", "tf.map_fn("),
    "assertion": (
        "control_flow_ops.with_dependencies([tf.assert_less(label, np.int64(99), message='too big')], label)",
        "tf.debugging.assert_less(",
    ),
    "py_func": ("shaped(tf.py_func(shifted, [real, label], tf.float32), 6, 5, 3)", "def offset_for(number, modulus=2)"),
    "lambda": (
        "[shaped(t) for t in tf.py_func(lambda n, extra=3: (n * extra, np.int64(zlib.crc32(b'%d' % n))), [label], [tf.int64] * 2)]",
        "tf.numpy_function(",
    ),
    "closures": ("[shaped(tf.py_func(times(n), [label], tf.int64)) for n in (2, 3)]", "value * FACTOR"),
    "method": ("shaped(tf.py_func(Scaler().scale, [real], tf.float32), 6, 5, 3)", "twice(value) * SELF_FACTOR"),
    "eager function": (
        "shaped(tf.py_function(lambda n: n + len(n.numpy().tobytes()), [label], tf.int64))",
        "tf.py_function(",
    ),
    "library function": (
        "shaped(tf.py_func(functools.partial(np.roll, shift=2), [image], tf.uint8), 6, 5, 3)",
        "functools.partial(np.roll, shift=2)",
    ),
    "sparse": (
        "sparse(record), tf.sparse_to_indicator(sparse(record), 20).set_shape([20]) or tf.size(sparse(record).values)",
        "tf.io.parse_single_example",
    ),
    "densified": (
        "shaped(tf.sparse_to_dense(sparse(record).values, [20], 1.0), 20), tf.reduce_sum(tf.sparse_tensor_to_dense(sparse(record)))",
        "tf.sparse.to_dense(",
    ),
    "words": (
        "tf.string_split([field(record, 'words', tf.string)], ',; ').values[0], tf.string_join([tf.as_string(label), 'x'], '-')",
        "tf.raw_ops.StringSplit",
    ),
}
CASES = VECTORISED | PER_RECORD
TABLE = Table(
    {name: f"{START}return tf.train.batch(tf.nest.flatten([{tensors}]), 4)" for name, (tensors, _) in CASES.items()},
    PREAMBLE + "\n    from tensorflow.python.ops import control_flow_ops",
)


@pytest.fixture
def table(cli, tmp_path, monkeypatch):
    TABLE.prepare(cli, tmp_path)
    monkeypatch.chdir(TABLE.folder)
    return TABLE


@pytest.mark.parametrize("case", CASES)
def test_port_gives_the_same_bits(table, case):
    assert len(table.queues[case]) == 3
    assert list(map(plain, table.batches(case))) == list(map(plain, table.queues[case]))
    assert CASES[case][1] in table.source_of(case)
    assert ("decode_batch" in (source := table.source_of(case)) or "whole batch" in source) == (case in VECTORISED)


def test_raw_ops_are_the_last_resort(table):
    raw = {case for case in CASES if "raw_ops" in table.source_of(case)}
    assert raw == {"resized", "old where", "densified", "words"}
    assert "The raw op keeps the old ones" in table.source


def test_batches_keep_their_static_shape(table):
    assert [spec.shape for spec in table.module.make_dataset().element_spec] == [[4, 6, 5, 3], [4]]


def test_a_copied_function_keeps_its_comments(table):
    assert "# Odd and even pictures move apart." in table.source


def test_module_is_plain_and_clean(table):
    assert table.lint() == []
    assert not any(word in table.source for word in ("compat.v1", "GraphDef", "import tf1compat"))
