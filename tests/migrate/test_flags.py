"""A flag that reached the pipeline is a parameter. One that the module can't follow is named with its line."""

import inspect
import textwrap

import numpy as np
import pytest
import tensorflow as tf

from tests.migrate import tools

SCRIPT = """
import argparse, glob, os, pickle
import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--data_dir", default="data")
parser.add_argument("--bs", type=int, default=2)
parser.add_argument("--num_epochs", type=int, default=1)
parser.add_argument("--height", type=int, default=4)
parser.add_argument("--width", type=int, default=4)
parser.add_argument("--pad", type=int, default=1)
parser.add_argument("--scale", type=int, default=2)
parser.add_argument("--offset", type=float, default=0.5)
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--rate", type=float, default=0.1)
parser.add_argument("--flip", action="store_true")
parser.add_argument("--negate", action="store_true")
args = parser.parse_args()
tf.app.flags.DEFINE_integer("side", 6, "")
FLAGS = tf.app.flags.FLAGS


def maybe_negate(image):
    if args.negate:
        image = -image
    return image


def crop(image, height, width):
    image = tf.pad(image, [[args.pad, args.pad], [args.pad, args.pad], [0, 0]])
    return tf.image.resize_image_with_crop_or_pad(image, height, width)


def inputs(pattern, mirror):
    names = tf.train.string_input_producer(sorted(glob.glob(pattern)), args.num_epochs, shuffle=False)
    record = tf.FixedLengthRecordReader(FLAGS.side * FLAGS.side).read(names)[1]
    image = tf.to_float(tf.reshape(tf.decode_raw(record, tf.uint8), [FLAGS.side, FLAGS.side, 1]))
    image = crop(image, args.height, args.width) * args.scale
    if mirror:
        image = tf.image.flip_left_right(image)
    image = maybe_negate(image) + np.ones(1, np.float32) * args.offset
    image.set_shape([args.height, args.width, 1])
    return tf.train.batch([image], args.bs, num_threads=args.threads)


batch = inputs(os.path.join(args.data_dir, "*.bin"), args.flip)
loss = tf.reduce_sum(batch) * args.rate
found = []
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    tf.train.start_queue_runners(sess)
    try:
        while True:
            found.append(sess.run(batch))
    except tf.errors.OutOfRangeError:
        pickle.dump(found, open("queues.pickle", "wb"))
"""
OTHER = {"data_dir": "other", "bs": 3, "num_epochs": 2, "height": 7, "width": 5, "pad": 2, "scale": 3}


def line_of(words):
    return next(number for number, line in enumerate(SCRIPT.splitlines(), 1) if words in line)


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, seed in (("data/a.bin", 0), ("other/b.bin", 1), ("other/c.bin", 2)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(np.random.RandomState(seed).bytes(36 * 4))
    (tmp_path / "train.py").write_text(SCRIPT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_other_values_give_what_the_script_gives_with_them(cli, project):
    done = cli("migrate", "-o", "inputs.py", "train.py")
    assert done.returncode == 0, done.stderr
    make_dataset = tools.load(project / "inputs.py").make_dataset
    flags = [f"--{name}={value}" for name, value in OTHER.items()]
    assert cli("run", "train.py", *flags).returncode == 0
    expected = np.load(project / "queues.pickle", allow_pickle=True)
    assert len(expected) == 5
    np.testing.assert_array_equal(list(make_dataset(**OTHER)), expected)
    assert next(iter(make_dataset(side=3, batch_size=16))).shape == (16, 4, 4, 1)

    assert set(inspect.signature(make_dataset).parameters) == {"files", "batch_size", "epochs", "side", *OTHER}
    assert f"train.py:{line_of('if mirror')}: only the way that `mirror` went with --flip=False" in done.stdout
    assert "verified for the branches that this run took" in done.stdout
    assert f"train.py:{line_of('if args.negate')}: " in done.stdout
    assert f"to change one: --offset (train.py:{line_of('args.offset')})." in done.stdout


@pytest.mark.parametrize(
    "use", ["int(FLAGS.size / 2)", "np.array([FLAGS.size])[0]", "len(range(size))", "(1 if size > 3 else 2)"]
)
def test_a_flag_that_is_only_partly_followed_is_no_parameter(cli, script, tmp_path, use):
    source = f"""
        import numpy as np
        import tensorflow as tf

        tf.app.flags.DEFINE_integer("size", 4, "")
        FLAGS = tf.app.flags.FLAGS
        size = FLAGS.size
        number = tf.train.range_input_producer(6, shuffle=False).dequeue() * size
        batch = tf.train.batch([number + {use}], 2)
        with tf.Session() as sess:
            tf.train.start_queue_runners(sess)
            sess.run(batch)
    """
    done = cli("migrate", "--no-verify", "-o", "inputs.py", script(textwrap.dedent(source)))
    assert done.returncode == 0, done.stderr
    assert "size" not in inspect.signature(tools.load(tmp_path / "inputs.py").make_dataset).parameters
    assert "--size" in done.stdout and "train.py:8" in done.stdout


def test_a_path_flag_stays_text(cli, script, tmp_path, monkeypatch):
    folder = "it's {a} \\ \"folder\""
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "rows.txt").write_text("1\n2\n")
    name = script("""
        import tensorflow as tf

        tf.app.flags.DEFINE_string("data_dir", "", "")
        names = tf.train.string_input_producer([tf.app.flags.FLAGS.data_dir + "/rows.txt"])
        batch = tf.train.batch([tf.TextLineReader().read(names)[1]], 2)
        with tf.Session() as sess:
            tf.train.start_queue_runners(sess)
            sess.run(batch)
    """)
    done = cli("migrate", "--no-verify", "-o", "inputs.py", name, "--data_dir", folder)
    assert "data_dir can move the files" in done.stdout, done.stderr
    monkeypatch.chdir(tmp_path)
    make_dataset = tools.load(tmp_path / "inputs.py").make_dataset
    assert next(iter(make_dataset())).numpy().tolist() == [b"1", b"2"]
    with pytest.raises(tf.errors.NotFoundError):
        next(iter(make_dataset(data_dir="elsewhere")))
