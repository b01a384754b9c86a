"""Puts a table of old pipelines into one script, and gets each one's batches from its queues and from its port."""

import ast
import importlib.util
import itertools
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import tensorflow as tf

MOST = 40
PRELUDE = """
import functools, pickle, zlib
import numpy as np
import tensorflow as tf
from PIL import Image

def pixels(index, *shape):
    return np.random.RandomState(index).randint(0, 256, shape).astype(np.uint8)

def write(name, numbers, options=None):
    with tf.python_io.TFRecordWriter(name, options) as writer:
        for n in numbers:
            example = tf.train.Example()
            fields = example.features.feature
            fields["image"].bytes_list.value.append(pixels(n, 6, 5, 3).tobytes())
            fields["png"].bytes_list.value.append(open("p%d.png" % (n % 5), "rb").read())
            fields["label"].int64_list.value.append(n)
            fields["ids"].int64_list.value.extend(range(n, n + n % 4 + 1))
            fields["words"].bytes_list.value.append(b"cat,dog;;emu yak"[n % 5:])
            fields["it's \\\\ \\"odd\\"\\n"].float_list.value.append(n / 3)
            writer.write(example.SerializeToString())
    return name

PICTURES = ["p%d.png" % n for n in range(5)]
for n, name in enumerate(PICTURES):
    Image.fromarray(pixels(n, 7 + n, 9, 3)).save(name)
FILES = [write("a.tfrecords", range(7)), write("b.tfrecords", range(7, 12))]

def names(files=FILES, epochs=1, shuffle=False, **options):
    return tf.train.string_input_producer(files, num_epochs=epochs, shuffle=shuffle, **options)

def field(record, key, dtype):
    return tf.parse_single_example(record, {key: tf.FixedLenFeature([], dtype)})[key]

def sparse(record):
    return tf.parse_single_example(record, {"ids": tf.VarLenFeature(tf.int64)})["ids"]

def decode(record):
    parsed = tf.parse_single_example(
        record, {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)})
    image = tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [6, 5, 3])
    label = parsed["label"]
    return image, label

def records(**options):
    return tf.TFRecordReader().read(names(**options))[1]

pipelines = []
"""
EPILOGUE = f"""
results = []
with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for pipeline in pipelines:
        results.append([])
        try:
            while len(results[-1]) < {MOST}:
                results[-1].append(sess.run(pipeline))
        except tf.errors.OutOfRangeError:
            pass
    coord.request_stop()
    coord.join(threads)
pickle.dump(results, open("queues.pickle", "wb"))
"""


def old_script(bodies, preamble=""):
    """Each body is that of a function which returns a pipeline's tensors."""
    parts = [PRELUDE, textwrap.dedent(preamble)]
    for body in bodies:
        parts.append(f"def build():\n{textwrap.indent(textwrap.dedent(body), '    ')}\npipelines.append(build())\n")
    return "\n".join([*parts, EPILOGUE])


def load(path):
    spec = importlib.util.spec_from_file_location("ported", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def plain(value):
    """Comparable with ==, to the bit."""
    if hasattr(value, "dense_shape"):
        return "sparse", plain(value.indices), plain(value.values), plain(value.dense_shape)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return plain(value[0]) if len(value) == 1 else tuple(map(plain, value))
    value = value.numpy() if hasattr(value, "numpy") else value
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    return array.dtype.name, array.shape, repr(array.tolist())


def examples(batches):
    """A multiset of the rows of dense batches."""
    flat = ([np.asarray(column) for column in tf.nest.flatten(batch)] for batch in batches)
    return sorted(repr(plain(row)) for columns in flat for row in zip(*columns, strict=True))


class Table:
    """Runs on first use, and only once."""

    def __init__(self, bodies, preamble=""):
        self.bodies, self.preamble, self.folder = bodies, preamble, None

    def prepare(self, cli, folder):
        if self.folder:
            assert self.failure is None, self.failure
            return
        self.folder, self.failure = folder, "the table could not be prepared"
        (folder / "old.py").write_text(old_script(self.bodies.values(), self.preamble))
        for words in (["run"], ["migrate", "--no-verify", "-o", "ported.py"]):
            done = cli(*words, "old.py", cwd=folder)
            assert done.returncode == 0, done.stderr
        self.queues = dict(zip(self.bodies, pickle.loads((folder / "queues.pickle").read_bytes()), strict=True))
        self.source, self.module, self.failure = (folder / "ported.py").read_text(), load(folder / "ported.py"), None

    def function_name(self, case):
        number = list(self.bodies).index(case) + 1
        return "make_dataset" if number == 1 else f"make_dataset_{number}"

    def batches(self, case, **arguments):
        # AutoGraph would parse the whole of this long module for each lambda. The end-to-end tests leave it on.
        make_dataset = tf.autograph.experimental.do_not_convert(getattr(self.module, self.function_name(case)))
        try:
            return list(itertools.islice(make_dataset(**arguments), MOST))
        finally:
            tf.random.set_seed(None)

    def source_of(self, case):
        """The case's function and all that it calls, without layout."""
        functions = {node.name: node for node in ast.parse(self.source).body if isinstance(node, ast.FunctionDef)}
        wanted = [getattr(self.module, self.function_name(case)).__name__]
        for name in wanted:
            used = {node.id for node in ast.walk(functions[name]) if isinstance(node, ast.Name)}
            wanted += sorted(used & set(functions) - set(wanted))
        return "\n".join(ast.unparse(functions[name]) for name in wanted)

    def lint(self):
        """What ruff objects to."""
        ruff = [sys.executable, "-m", "ruff"]
        commands = ["check", "--select=E4,E7,E9,F,I,B"], ["format", "--check"]
        runs = [
            subprocess.run(
                [*ruff, *c, "--isolated", "--no-cache", "ported.py"], cwd=self.folder, capture_output=True, text=True
            )
            for c in commands
        ]
        return [run.stdout for run in runs if run.returncode]
