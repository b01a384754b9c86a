"""Which Python a file is taken for, and that adapting it keeps its lines and, for Python 3, its meaning."""

import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf1compat.legacy import adapting
from tf1compat.legacy.adapting.dialects import Dialect

DIALECTS = {
    Dialect.PYTHON2: [
        "print 'a'",
        "print >>f, 'a'",
        "print('%d') % 1",
        "x = 0777",
        "if x:\n\ta\n        b",
        "#!/usr/bin/python2\nx = 1",
        "import cPickle",
        "for i in xrange(3): print(i)",
        "print('half', rows[: len(rows) / 2])",
        "tf.reshape(x, [-1, width / 2])",
        "from six.moves import xrange\ndef f(n):\n    steps = n / 8\n    return xrange(steps)",
    ],
    Dialect.PYTHON3: [
        "print('a', end='')",
        "xrange(f'{1}')",
        "def f(a: int): pass",
        "a, *b = c",
        "async def f(): pass",
    ],
    Dialect.EITHER: [
        "x = 1 / 2",
        "np.mgrid[-n / 2 : n / 2]",
        "tf.reshape([1 / n], [1]), tf.zeros([n / 2])",
        "steps = n / 8\nsteps = int(steps)\nrange(steps)",
        "print('a', 1)\ndef unused(): return np.zeros([n / 2])",
        "from __future__ import division\nrange(n / 2)",
        "print('a')",
        "async = 1\nprint(async)",
        "from six.moves import xrange\nxrange(3)",
        "xrange = range\nxrange(3)",
        "try:\n    import cPickle\nexcept ImportError:\n    pass",
        "import sys\nif sys.version_info[0] == 2:\n    text = unicode",
        "print('a', 1)\ndef unused(): return xrange(3)",
    ],
}
OLD_STATEMENTS = [
    "print 'a', \\\n    'b'",
    "print",
    "print >>None, (1,\n    2),",
    "def f(a, (b,\n    c)):\n    pass",
    "g = lambda (a, b): (a +\n    b)",
    "try:\n    raise ValueError, 'x'\nexcept ValueError, e:\n    pass",
    "exec 'x = 1' in {}",
    "x = '''a\n\tb''', 0L",
    "if 1:\n\tif 1:\n\t\tpass\n        pass",
    "# comment\n",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "s", "items", "7", "0.5", "'%s'"]),
    lambda parts: st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "&"]), parts),
        st.builds("{}({})".format, st.sampled_from(["int", "float", "round", "str", "len"]), parts),
    ),
    max_leaves=5,
)


def result_of(text, compile_it=adapting.compile_old):
    namespace = {}
    try:
        exec(compile_it(textwrap.dedent(text).encode(), "case.py"), namespace)
    except Exception as error:
        return repr(error)
    return repr(namespace["result"])


@pytest.mark.parametrize(("dialect", "text"), [(dialect, text) for dialect in DIALECTS for text in DIALECTS[dialect]])
def test_dialect(dialect, text):
    assert adapting.parse(text, "case.py").reading.dialect is dialect


@given(st.lists(st.sampled_from(OLD_STATEMENTS), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_python_2_keeps_its_line_numbers(statements, newline):
    text = "\n".join([*statements, "print 1", "result = __import__('sys')._getframe().f_lineno"])
    assert result_of(text.replace("\n", newline)) == str(text.count("\n") + 1)


@given(EXPRESSIONS)
def test_python_3_keeps_its_meaning(expression):
    text = f"import numpy\na, b, s, items = 7, -2, 'x', [1]\nresult = {expression}\nresult += result"
    assert result_of(text) == result_of(text, lambda data, name: compile(data, name, "exec"))


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("from __future__ import division\nprint 1\nresult = 1 / 2", 0.5),
        ("print 1\ndef f(range): return range\nresult = f(1), range(1)", (1, [0])),
        ("result = list({1: 2}.iteritems()), 1 / 2", ([(1, 2)], 0.5)),
        ("class A:\n    def tostring(self): return 1\n    next = 2\nresult = A().tostring(), A().next", (1, 2)),
        ("order = range(3)\norder.remove(1)\nresult = order, len(zip(order, 'ab')), {1: 2}.keys()[0]", ([0, 2], 2, 1)),
        ("pairs = zip('ab', 'cd')\nresult = next(pairs), list(pairs)", (("a", "c"), [("b", "d")])),
        ("keys = {1: 2}.keys()\nresult = keys - {3}, {1: 0, 2: 0}.keys() == {2: 0, 1: 0}.keys()", ({1}, True)),
        (
            "import itertools\nendless = map(abs, itertools.count(-1))\nresult = next(endless), len(range(10**12))",
            (1, 10**12),
        ),
        ("result = 'text'.decode('utf-8'), b'text'.decode()", ("text", "text")),
        ("import numpy\nmatch -1 + 2j:\n    case -1 + 2j: result = 1", 1),
        ('"Kept."\nfrom __future__ import annotations\nimport numpy\nresult = __doc__ + str(1)', "Kept.1"),
        ("import numpy\na = 1\nresult = " + " + ".join("a" * 400), 400),
    ],
)
def test_near_misses(text, result):
    assert result_of(text) == repr(result)


@pytest.mark.parametrize(
    ("text", "line"), [("print 'a'\n\nx = (1,,)\n", 3), ("f'{1}'\nprint('a', end='')\ndef f(:\n", 3)]
)
def test_a_syntax_error_is_placed_by_the_grammar_that_got_further(text, line):
    with pytest.raises(SyntaxError) as caught:
        adapting.parse(text, "case.py")
    assert (caught.value.filename, caught.value.lineno) == ("case.py", line)


def test_a_declared_encoding_is_honoured_in_python_2():
    tree = adapting.parse("# coding: gbk\nprint u'中文'\n".encode("gbk"), "case.py").tree
    assert "中文" in ast.unparse(tree)


@pytest.mark.parametrize(
    ("flags", "printed", "told"), [([], "3", True), (["--python2"], "3", False), (["--python3"], "3.5", False)]
)
def test_a_guess_is_announced_when_it_changes_a_result(flags, printed, told, cli, script):
    done = cli("run", *flags, script("for n in xrange(7, 8):\n    print(n / 2)"))
    assert done.stdout.strip() == printed
    assert ("tf1compat: train.py:2: 7 / 2 is 3, as in Python 2" in done.stderr) == told


def test_a_python_3_script_is_unmoved_by_a_python_2_module(cli, script):
    script("print 1 / 2", "old.py")
    script("half = 1 / 2", "either.py")
    done = cli("run", script("import old, either\nprint(1 / 2, either.half)"))
    assert done.stdout == "0\n0.5 0.5\n"
    assert "train.py:2: 1 / 2 is 0.5, as in Python 3" in done.stderr


def test_a_module_in_python_2_syntax_decides_for_the_files_that_show_nothing(cli, script):
    script("from . import old", "lib/__init__.py")
    script("print 'old'", "lib/old.py")
    script("half = 1 / 2", "either.py")
    done = cli("run", script("import either, lib\nprint(either.half + 3 / 2)"))
    assert done.stdout == "old\n1\n"
    assert "the program uses Python 2's syntax in old.py" in done.stderr


def test_a_quotient_used_as_a_size_decides_for_half_ported_files_too(cli, script):
    script("import six\nhalf = 7 / 2", "ported.py")
    done = cli("run", script("import ported\nsteps = 5 / 2\nprint(len(range(steps)) + ported.half)"))
    assert done.stdout == "5\n"
    assert "ported.py:2: 7 / 2 is 3, as in Python 2" in done.stderr


def test_text_beyond_ascii_makes_the_order_a_guess(cli, script):
    done = cli("run", script("# coding: utf-8\ncounts = {'中': 1, '文': 2}\nprint len(counts.keys())"))
    assert "train.py:3: the order of these keys" in done.stderr


def test_bytes_in_a_py_func_suggest_the_flag(cli, script):
    name = script("""
        import tensorflow as tf
        renamed = tf.py_func(lambda name: name.replace("wav", "npy"), ["a.wav"], tf.string)
        print(tf.Session().run(renamed) == b"a.npy")
    """)
    stderr = cli("run", name).stderr
    assert "train.py:2: this file parses as both" in stderr
    assert "pass --python2" in stderr
    assert "Original stack trace" in stderr
    assert "/tf1compat/" not in stderr
    assert cli("run", "--python2", name).stdout == "True\n"


def test_a_float_index_suggests_the_flag(cli, script):
    name = script("print([1, 2][3 / 2])")
    assert "pass --python2" in cli("run", name).stderr
    assert cli("run", "--python2", name).stdout == "2\n"
