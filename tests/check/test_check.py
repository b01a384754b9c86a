import json

import pytest

OLD = """
    import cPickle, numpy as np, tensorflow as tf
    from scipy import misc
    slim = tf.contrib.slim
    print "start"
    slim.conv2d(tf.concat(1, [np.float(1).tostring(), misc.imread(xrange(7 / 2))]))
    tf.nn.softmax_cross_entropy_with_logits(a, b)
    open("ran", "w")
"""


def section(done, word):
    blocks = [block for block in done.stdout.split("tf1compat: ") if word in block.partition("\n")[0]]
    return [line.strip() for block in blocks for line in block.splitlines()[1:]]


def test_lists_what_is_restored_without_running_anything(cli, script, tmp_path):
    script("open('ran', 'w')", "tf_slim.py")
    done = cli("check", script(OLD))
    assert done.returncode == 0
    assert section(done, "restores") == [
        "train.py:1: Python 2's cPickle",
        "train.py:3: tf.contrib.slim",
        "train.py:4: Python 2 syntax: 'print \"start\"'",
        "train.py:5: Python 2 builtin xrange",
        "train.py:5: Python 2 division: integers round down",
        "train.py:5: method .tostring()",
        "train.py:5: numpy.float",
        "train.py:5: scipy.misc.imread",
        "train.py:5: tf.concat with TensorFlow 0.x's arguments",
        "train.py:5: tf.contrib.slim.conv2d",
        "train.py:6: tf.nn.softmax_cross_entropy_with_logits with the logits first, as in TensorFlow 0.x",
    ]
    assert not (tmp_path / "ran").exists()


def test_lists_every_blocker_of_every_file(cli, script):
    script("import tensorflow as tf\nimport tensorflow.contrib.boosted_trees.python\ntf.nn.nonsense()", "src/a.py")
    script("import a, not_installed_anywhere", "src/b.py")
    script("x = 1\ndef f(:", "src/c.py")
    script("def f(:", "src/.hidden/d.py")
    done = cli("check", "src")
    places, texts = zip(*(line.split(": ", 1) for line in section(done, "4 blockers in 3 files")), strict=True)
    assert done.returncode == 1
    assert places == ("src/a.py:2", "src/a.py:3", "src/b.py:1", "src/c.py:2")
    for text, cause in zip(texts, ["Use ydf", "tf.nn.nonsense", "not_installed", "neither"], strict=True):
        assert cause in text


def test_modern_code_and_look_alikes_draw_nothing(cli, script):
    source = """
        import os, numpy as np, tensorflow as tf, xml.etree.ElementTree as ET
        def f(np, node):
            return np.float, ET.tostring(node), os.path.getsize("tf.contrib"), tf.concat([node], 0)
        np.array([1]).sum()
    """
    done = cli("check", script(source))
    assert (done.returncode, done.stdout) == (0, "tf1compat: no blockers in 1 file\n")


def test_a_guarded_name_is_a_note(cli, script):
    done = cli("check", script("import tensorflow as tf\ntry:\n    tf.nonsense\nexcept AttributeError:\n    pass"))
    assert done.returncode == 0
    assert section(done, "note")[0].startswith("train.py:3: tf.nonsense")


@pytest.mark.parametrize(
    ("first_line", "encoding", "status"),
    [
        ("# coding: gbk 中文", "gbk", 0),
        ("# coding: latin-1 é", "latin-1", 0),
        ("# é", "utf-8-sig", 0),
        ("'中文'", "gbk", 1),
    ],
)
def test_encodings_and_line_ends(first_line, encoding, status, cli, tmp_path):
    (tmp_path / "a.py").write_bytes(f"{first_line}\r\nimport numpy\r\nprint numpy.int\r\n".encode(encoding))
    done = cli("check", "a.py")
    assert "a.py:3: numpy.int" in section(done, "restores")
    assert (done.returncode, "# coding: gbk" in done.stdout) == (status, bool(status))


@pytest.mark.parametrize("content", [b"\0\1\xff", b"(" * 5000, b"#" * (5 << 20)], ids=["binary", "deep", "huge"])
def test_a_file_that_cannot_be_read_is_a_blocker(content, cli, tmp_path):
    (tmp_path / "a.py").write_bytes(content)
    done = cli("check", "a.py")
    assert (done.returncode, done.stderr, len(section(done, "1 blocker"))) == (1, "", 1)


@pytest.mark.parametrize(("path", "cause"), [("absent.py", "No such file"), (".", "no Python files")])
def test_nothing_to_check_is_bad_input(path, cause, cli):
    done = cli("check", path)
    assert done.returncode == 2
    assert cause in done.stderr


def test_an_entry_script_is_followed_to_what_it_imports_and_calls(cli, script):
    script("import tensorflow as tf\nimport net\ndef main(_):\n    net.Net().build()\ntf.app.run()")
    net = """
        import tensorflow as tf
        class Net:
            def build(self):
                return tf.nonsense_in_build
            def export(self):
                import exporter
        def main():
            tf.nonsense_in_main
        if __name__ == "__main__":
            main(), tf.nonsense_when_run_alone
    """
    script(net, "net.py")
    script("import not_installed_anywhere", "exporter.py")
    done = cli("check", "train.py")
    assert [line.split(": ")[0] for line in section(done, "1 blocker in 2 files")] == ["net.py:4"]
    assert [line.split(": ")[0] for line in section(done, "elsewhere")] == ["net.py:8", "net.py:10"]
    script(net.replace("nonsense_in_build", "float32"), "net.py")
    assert (cli("check", "train.py").returncode, cli("check", ".").returncode) == (0, 1)


def test_other_libraries_and_arguments_are_looked_at(cli, script):
    source = """
        import tensorflow as tf
        from json import nonsense
        from tensorflow.train import Saver
        tf.GraphKeys.NONSENSE
        tf.train.batch([], 2, nonsense=1), tf.reduce_sum(1, keep_dims=True)
        Saver(nonsense=1), tf.size(1, 2, 3, 4)
    """
    blockers = section(cli("check", script(source)), "5 blockers")
    assert [line.split(" ")[:2] for line in blockers] == [
        ["train.py:2:", "json.nonsense"],
        ["train.py:4:", "tf.GraphKeys.NONSENSE"],
        ["train.py:5:", "tf.train.batch"],
        ["train.py:6:", "tf.size"],
        ["train.py:6:", "tf.train.Saver"],
    ]


def test_a_notebook_is_checked_cell_by_cell(cli, script):
    cells = ["%matplotlib inline\nimport tensorflow as tf", "!ls\ntf.nonsense", "def f(:"]
    cells = [{"cell_type": "code", "source": cell, "metadata": {}} for cell in cells]
    script(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}), "src/one.ipynb")
    places = [line.split(": ")[0] for line in section(cli("check", "src"), "2 blockers")]
    assert sorted(places) == ["src/one.ipynb, cell 2, line 2", "src/one.ipynb, cell 3, line 1"]


def test_leaving_sorts_what_is_left_by_kind(cli, script):
    source = """
        import tensorflow.compat.v1 as tf1, tensorflow as tf
        names = tf.train.string_input_producer(["a"])
        hidden = tf.nn.dropout(tf.log(tf.layers.dense(names, 3)), 0.8)
        tf1.train.AdamOptimizer()
        tf.summary.merge_all()
        tf.train.Saver()
        tf.reduce_sum(xrange(3), keep_dims=True), tf.reduce_sum(hidden, keepdims=True)
    """
    done = cli("check", "--leaving", "--json", script(source))
    left = {tie["old"]: tie for tie in json.loads(done.stdout)["left"]}
    assert done.returncode == 1
    assert {old: (tie["line"], tie["kind"]) for old, tie in left.items() if tie["line"] > 1} == {
        "tf.train.string_input_producer": (2, "input"),
        **dict.fromkeys(["tf.nn.dropout", "tf.log", "tf.layers.dense"], (3, "model")),
        "tf.compat.v1.train.AdamOptimizer": (4, "loop"),
        "tf.summary.merge_all": (5, "summaries"),
        "tf.train.Saver": (6, "checkpoints"),
        "tf.reduce_sum": (7, "model"),
        "Python 2 builtin xrange": (7, "python"),
    }
    assert left["tf.log"]["new"] == "tf.math.log"


def test_leaving_passes_code_that_has_left(cli, script):
    source = """
        import keras, numpy as np, tensorflow as tf
        from tensorflow.keras import layers
        model = keras.Sequential([layers.Dense(3, activation=keras.ops.relu), tf.keras.layers.Dropout(rate=0.2)])
        tf.summary.scalar("loss", tf.nn.dropout(np.ones(3), rate=0.1), step=tf.data.AUTOTUNE)
    """
    done = cli("check", "--leaving", script(source))
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "tf1compat: nothing in 1 file depends on TensorFlow 1")
