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
    script("import tensorflow as tf\nfrom tensorflow.contrib import cudnn_rnn\ntf.nn.nonsense()", "src/a.py")
    script("import a, not_installed_anywhere", "src/b.py")
    script("x = 1\ndef f(:", "src/c.py")
    script("def f(:", "src/.hidden/d.py")
    done = cli("check", "src")
    places, texts = zip(*(line.split(": ", 1) for line in section(done, "4 blockers in 3 files")), strict=True)
    assert done.returncode == 1
    assert places == ("src/a.py:2", "src/a.py:3", "src/b.py:1", "src/c.py:2")
    for text, cause in zip(texts, ["Use tf.nn.rnn_cell", "tf.nn.nonsense", "not_installed", "neither"], strict=True):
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
