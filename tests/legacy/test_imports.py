"""Who gets the old API, and what they get."""

import pytest

AS_INSTALLED = """
    import sys
    import tf1compat._locations as locations
    locations._LIBRARY_FOLDERS += (sys.path[0] + "/site/",)
    sys.path.append(sys.path[0] + "/site")
"""


@pytest.fixture
def output(cli, script):
    def run(source, *options):
        done = cli("run", *options, script(source))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run


def test_every_row_of_every_table_resolves(output):
    source = """
        from tf1compat.legacy import facade, tables
        for name in [*tables.modules(), *tables.names()]:
            try:
                facade.resolve(name)
            except ModuleNotFoundError as error:
                # Rows for libraries that a project brings with it, or an extra does.
                absent = "yaml sklearn joblib skimage imageio matplotlib tkinter tensorflow_probability"
                assert error.name in absent.split(), name
            else:
                print(name)
    """
    assert len(output(source)) > 500
    assert "tensorflow.estimator" in output(source, "--eager")


def test_every_spelling_of_the_import(output, script):
    script("import tensorflow as tf", "helper.py")
    source = """
        import importlib, pickle, sys
        import helper, tensorflow.compat.v1 as v1, tensorflow.train, tensorflow as tf
        from tensorflow import app, placeholder
        from tensorflow.app.flags import FLAGS
        from tensorflow.core.framework import graph_pb2
        from tensorflow.keras.layers import Dense
        from tensorflow.nn import *
        from tensorflow.python.client import device_lib
        from tensorflow.python.platform import gfile
        exec("import tensorflow as in_exec", namespace := {})
        same = helper.tf, importlib.import_module("tensorflow"), __import__("tensorflow"), namespace["in_exec"]
        assert all(module is tf for module in (*same, pickle.loads(pickle.dumps(tf))))
        assert v1.Session is tf.Session and dynamic_rnn is tf.nn.dynamic_rnn and FLAGS is tf.flags.FLAGS
        real = sys.modules["tensorflow"]
        print(tf.__version__, tf.executing_eagerly(), real.__version__[0], hasattr(real, "placeholder"))
    """
    assert output(source) == ["1.15.5", "False", "2", "False"]


def test_installed_libraries_get_the_api_they_were_written_for(output, script):
    script("import numpy as np\nWIDTH = len(np.zeros(1).tostring())\nfrom .net import tf", "site/aged/__init__.py")
    script("import tensorflow as tf\ndef build():\n    return tf.placeholder('float')", "site/aged/net.py")
    script("import tensorflow as tf\nexec('import numpy', inner := {})\n# tf.Session()", "site/recent.py")
    source = f"""{AS_INSTALLED}
    import aged, recent
    print(aged.tf.__version__[0], aged.WIDTH, recent.tf.__version__[0], recent.inner["numpy"] is sys.modules["numpy"])
    """
    assert output(source) == ["1", "8", "2", "True"]


def test_eager_keeps_tensorflow_2_and_restores_the_libraries(output):
    source = """
        import numpy as np, tensorflow as tf
        rows = tf.data.Dataset.from_tensors(np.ones(1, np.float).tostring())
        print(tf.__version__[0], [int(row[0]) for row in rows.map(lambda raw: tf.io.decode_raw(raw, np.float_))])
        try:
            tf.placeholder
        except AttributeError:
            print("absent")
    """
    assert output(source, "--eager") == ["2", "[1]", "absent"]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("tf.contrib.boosted_trees.python", "AttributeError"),
        ("from tensorflow.contrib import boosted_trees", "ImportError"),
        ("import tensorflow.contrib.boosted_trees.python", "ModuleNotFoundError"),
    ],
)
def test_a_name_that_is_not_restored_says_what_to_use(line, error, cli, script):
    done = cli("run", script(f"import tensorflow as tf\nassert not hasattr(tf.contrib, 'boosted_trees')\n{line}"))
    assert done.returncode == 1
    assert 'train.py", line 3' in done.stderr
    assert f"{error}: tensorflow.contrib.boosted_trees" in done.stderr
    assert "Use ydf" in done.stderr


def test_settings_and_patches_reach_the_real_module(output):
    source = """
        import sys, numpy as np
        from PIL import Image
        Image.MAX_IMAGE_PIXELS = 5
        array = np.array
        np.array = lambda value: array(value) * 2
        print(sys.modules["PIL.Image"].MAX_IMAGE_PIXELS, np.array([1]), sys.modules["numpy"].array([1]))
    """
    assert output(source) == ["5", "[2]", "[1]"]


def test_the_users_own_module_hides_a_restored_one(output, script):
    for name in ("Queue", "commands", "cgi"):
        script("escape = 'mine'", f"{name}.py")
    assert output("import Queue, commands, cgi\nprint(Queue.escape, commands.escape, cgi.escape)") == ["mine"] * 3


def test_probes_for_python_2_still_find_python_3(output):
    source = """
        try:
            from cStringIO import StringIO
        except ImportError:
            from io import BytesIO as StringIO
        try:
            unicode
        except NameError:
            print(StringIO.__name__, hasattr({}, "iteritems"))
    """
    assert output(source) == ["BytesIO", "False"]


def test_keras_2_as_a_package_trains(output):
    source = """
        import numpy as np
        from keras import backend as K
        from keras.layers.core import Dense
        from keras.models import Sequential
        from keras.optimizers import SGD
        from keras.utils import np_utils
        model = Sequential([Dense(2, input_dim=1, kernel_initializer="zeros")])
        model.compile(SGD(lr=0.5), "mse")
        model.fit(np.ones((1, 1)), np_utils.to_categorical([1], 2), verbose=0)
        print(*K.get_session().run(model.weights[1]))
    """
    assert output(source) == ["0.0", "0.5"]


def test_a_module_from_an_old_protoc_loads(output, script):
    script(
        r"""
        _b = lambda x: x.encode('latin1')
        from google.protobuf import descriptor as _descriptor
        DESCRIPTOR = _descriptor.FileDescriptor(name='box.proto', package='',
          serialized_pb=_b('\n\tbox.proto\"\x14\n\x03\x42ox\x12\r\n\x05width\x18\x01 \x01(\x05'))
        _BOX = _descriptor.Descriptor(name='Box', full_name='Box', filename=None, containing_type=None, fields=[])
        """,
        "box_pb2.py",
    )
    assert output("import box_pb2\nprint(box_pb2.Box(width=3))") == ["width:", "3"]


def test_one_cell_used_for_every_layer_is_reported(cli, script):
    source = """
        import tensorflow as tf
        cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(2)] * 3)
        tf.nn.dynamic_rnn(cell, tf.zeros([1, 1, 2]), dtype=tf.float32)
        print(len(tf.trainable_variables()))
    """
    done = cli("run", script(source))
    assert done.stdout == "4\n"
    assert "tf1compat: train.py:3: the layers of this MultiRNNCell are one cell" in done.stderr


def test_a_projects_copy_of_a_tutorial_stands_in_for_the_shipped_one(cli, script):
    script("SIZE = 24", "cifar10_input.py")
    name = script("from tensorflow.models.image.cifar10 import cifar10_input\nprint(cifar10_input.SIZE)")
    done = cli("run", name)
    assert done.stdout == "24\n"
    assert "cifar10_input.py beside the script is used" in done.stderr
    assert cli("check", name).returncode == 0


def test_slots_are_made_in_a_scope_left_reusing(output):
    source = """
        import tensorflow as tf
        loss = tf.get_variable("w", []) ** 2
        tf.get_variable_scope().reuse_variables()
        tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        tf.train.ExponentialMovingAverage(0.9).apply([loss])
        print(*[variable.op.name for variable in tf.global_variables()], tf.get_variable_scope().reuse)
    """
    assert output(source) == ["w", "w/Momentum", "pow/ExponentialMovingAverage", "True"]


def test_flags_as_absl_had_them(cli, script):
    source = """
        import tensorflow as tf
        from absl import flags
        tf.flags.DEFINE_integer("steps", "1", "")
        flags.DEFINE_list("sizes", [], "")
        FLAGS = tf.flags.FLAGS
        print(FLAGS.steps, FLAGS.sizes, FLAGS.__flags["steps"].value, FLAGS.flag_values_dict()["steps"])
        tf.flags.DEFINE_string("late", "", "")
        tf.app.run(lambda argv: print(flags.FLAGS.late, argv[1:]))
    """
    done = cli("run", script(source), "--steps=2", "--sizes=3,4", "--late", "yes", "rest")
    assert (done.returncode, done.stdout) == (0, "2 ['3', '4'] 2 2\nyes ['rest']\n")
