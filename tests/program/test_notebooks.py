import json

import pytest


@pytest.fixture
def notebook(tmp_path):
    """Save cells as lessons/one.ipynb, after a title in Markdown, and return that name."""

    def save(*cells, **metadata):
        code = [{"cell_type": "code", "source": cell.splitlines(True), "metadata": {}, "outputs": []} for cell in cells]
        title = {"cell_type": "markdown", "source": "# print this", "metadata": {}}
        (tmp_path / "lessons").mkdir(exist_ok=True)
        document = {"nbformat": 4, "nbformat_minor": 2, "metadata": metadata, "cells": [title, *code]}
        (tmp_path / "lessons/one.ipynb").write_text(json.dumps(document))
        return "lessons/one.ipynb"

    return save


def test_magics_and_shell_lines(cli, notebook, script, tmp_path):
    script("print 'old', 7 / 2", "lessons/prepare.py")
    name = notebook(
        "%tensorflow_version 1.x\n%matplotlib inline\n%load_ext autoreload\n!pip install -q tensorflow==1.15",
        "word = 'hello'\n!echo {word} $word\n!python prepare.py\nfiles = !ls *.py\nprint('%s'\n% files)",
        "%%time\n%env COLOUR=red\n%nonsense\nimport os\n%time print(os.environ['COLOUR'])",
        "%%bash\necho from bash",
    )
    saved = (tmp_path / name).read_bytes()
    done = cli("run", name)
    lines = ["hello hello", "old 3", "['prepare.py']", "env: COLOUR=red", "red", "from bash"]
    assert (done.returncode, done.stdout.splitlines()) == (0, lines), done.stderr
    assert "one.ipynb, cell 2, line 4: skipped `pip install -q tensorflow==1.15`" in done.stderr
    assert "one.ipynb, cell 4, line 3: skipped a magic" in done.stderr
    assert (tmp_path / name).read_bytes() == saved


@pytest.mark.parametrize(
    ("cells", "metadata", "printed"),
    [
        (["print(7 / 2)"], {}, "3.5"),
        (["print(7 / 2)"], {"language_info": {"name": "python", "version": "2.7.12"}}, "3"),
        (["half = 7 / 2", "print half"], {}, "3"),
        (["from __future__ import division", "print 7 / 2"], {}, "3.5"),
        (["from __future__ import print_function", "print(7 / 2, 1)"], {"kernelspec": {"name": "python2"}}, "3 1"),
    ],
)
def test_all_cells_are_one_python(cli, notebook, cells, metadata, printed):
    assert cli("run", notebook(*cells, **metadata)).stdout == f"{printed}\n"


def test_an_error_gives_its_cell_and_line(cli, notebook):
    done = cli("run", notebook("def fail():\n    return [][0]", "\n\nfail()", "print('later')"))
    assert (done.returncode, done.stdout) == (1, "")
    assert 'one.ipynb, cell 3", line 3, in <module>\n    fail()' in done.stderr
    assert 'one.ipynb, cell 2", line 2, in fail\n    return [][0]' in done.stderr


def test_a_pipeline_in_a_notebook_is_compared(cli, notebook):
    name = notebook(
        "import tensorflow as tf",
        "rows = tf.train.batch(tf.train.slice_input_producer([[1, 2, 3, 4]], 1, shuffle=False), 2)",
        "with tf.train.MonitoredSession() as sess:\n    sess.run(rows)",
    )
    done = cli("compare", name)
    assert done.returncode == 0, done.stderr
    assert "one.ipynb, cell 3, line 1" in done.stdout


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"nbformat": 4}', '{"nbformat": 9, "cells": []}', '{"nbformat": 4, "cells": [3]}']
)
def test_a_broken_notebook_is_refused(cli, script, text):
    done = cli("run", script(text, "broken.ipynb"))
    assert done.returncode == 2
    assert done.stderr.startswith("tf1compat: cannot read broken.ipynb: it is not a Jupyter notebook")


def test_a_notebook_of_format_3_runs(cli, script):
    cell = {"cell_type": "code", "input": ["print 1 + 1"], "language": "python", "outputs": [], "metadata": {}}
    text = json.dumps({"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": [cell]}]})
    assert cli("run", script(text, "old.ipynb")).stdout == "2\n"
