import re
from xml.etree import ElementTree

import pytest

OLD = """
    import tensorflow as tf
    open("a.csv", "w").write("x\\n1\\n2\\n3\\n")
    print("the script's own output")
    files = tf.train.string_input_producer(["a.csv"], num_epochs={epochs})  # </text>"] [bold] & \x1b[31m
    _, line = tf.TextLineReader({header}).read(files)
    number = {decoder}
    batch = {batcher}
    with tf.train.MonitoredSession() as sess:
        sess.run(batch)
"""
PLAIN = {
    "epochs": 1,
    "header": 0,
    "decoder": "line",
    "batcher": "tf.train.batch([number], 2, allow_smaller_final_batch=True)",
}
TRICKY = {
    "epochs": 2,
    "header": 1,
    "decoder": "tf.string_to_number(line)",
    "batcher": "tf.train.shuffle_batch([number], 2, 50, 10, num_threads=3)",
}


def test_each_stage_is_beside_its_counterpart_with_the_traps_that_apply(cli, script):
    done = cli("explain", script(OLD.format(**TRICKY)))
    assert done.returncode == 0, done.stderr
    rows = [" ".join(row.split()) for row in done.stdout.split("├")]
    assert all(word in rows[2] for word in ("read: text", "train.py:5", "TextLineReader(1)", ".skip(1)"))
    assert all(word in rows[4] for word in ("capacity=50", "threads", "float32[]", "4. dataset.shuffle(50"))
    assert all(word in rows[5] for word in ("float32[2]", "drop_remainder=True"))
    assert all(trap in rows[-1] for trap in ("header in every file", "Epochs mix", "short batch is dropped"))
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout
    assert "own output" not in done.stdout


def test_each_line_of_the_decoder_is_beside_its_new_one(cli, script):
    script(
        """
        import tensorflow as tf
        def scaled(number):
            print "building"
            doubled = tf.mul(number,
                             2.0)  # twice
            return tf.neg(doubled)
        """,
        "helper.py",
    )
    source = OLD.format(**PLAIN | {"decoder": "__import__('helper').scaled(tf.string_to_number(line))", "header": 1})
    done = cli("explain", script(source))
    assert done.returncode == 0, done.stderr
    lines = done.stdout.partition("line by line")[2].splitlines()
    cells = [[" ".join(cell.split()) for cell in line.split("│")[1:3]] for line in lines if "│" in line]
    old, new = ("\n".join(column) for column in zip(*cells, strict=True))
    assert "helper.py" in old
    assert "4 doubled = tf.mul(number,\n2.0) # twice" in old
    assert re.search(r"doubled = .* \* 2", new)
    assert "-doubled" in next(right for left, right in cells if left.startswith("6 return tf.neg"))
    assert "origins" not in done.stdout


def test_traps_that_do_not_apply_are_left_out(cli, script):
    done = cli("explain", script(OLD.format(**PLAIN)))
    assert "batch: of 2" in done.stdout
    assert "Traps" not in done.stdout


def test_svg_keeps_the_scripts_text_as_text(cli, script):
    root = ElementTree.fromstring(cli("explain", "--format", "svg", script(OLD.format(**TRICKY))).stdout)
    assert {element.tag.partition("}")[2] for element in root} == {"rect", "text", "path"}
    text = " ".join(" ".join(root.itertext()).split())
    assert '</text>"] [bold] &' in text
    assert "header in every file" in text


def test_mermaid_joins_the_stages_and_escapes_their_labels(cli, script):
    chart = cli("explain", "--format", "mermaid", script(OLD.format(**TRICKY))).stdout
    assert chart.startswith("flowchart TB\n")
    assert re.findall(r"s(\d) --> p0s(\d)", chart) == [("0", "1"), ("1", "2"), ("2", "3"), ("3", "4")]
    assert not re.search(r'["<>\]]', re.sub(r'\["[^"<>\]]*"\]|-->', "", chart.replace("<br>", " ")))


def test_a_decoder_with_no_source_form_is_still_drawn(cli, script):
    decoder = "tf.scan(lambda total, value: total + value, tf.string_to_number([line]))"
    done = cli("explain", script(OLD.format(**TRICKY | {"decoder": decoder})))
    assert done.returncode == 0, done.stderr
    assert "dataset.map(decode" in done.stdout
    assert "will decline it" in " ".join(done.stdout.split())


@pytest.mark.parametrize("form", ["text", "svg"])
def test_a_pipeline_with_no_translation_is_named(cli, script, form):
    done = cli(
        "explain", "--format", form, script(OLD.format(**PLAIN | {"decoder": "line + tf.placeholder(tf.string, [])"}))
    )
    assert (done.returncode, done.stdout) == (3, "")
    assert "train.py:6" in done.stderr
