"""The scope analyser gives the answers of Python's own compiler."""

import ast
import symtable
import textwrap

import pytest

from tf1compat.source import scopes

BODIES = [
    "b = a + c; return [d * b for d in e if d > f]",
    "return [[x + y for x in y] for y in x]",
    "def inner(p=q, *r, s=t, **u): return p + a + v\nreturn inner",
    "global g; g = h; return g",
    "x = 1\ndef inner():\n    global x\n    return x",
    "x = 1\ndef inner():\n    nonlocal x\n    x = y",
    "class C(Base, metaclass=M):\n    k = 1\n    j = k\n    def m(self): return k",
    "import os.path, numpy as np\nfrom m import n as o\nreturn os, np, o, n",
    "try: pass\nexcept E as error: return error",
    "with w as (m, n): del z",
    "return [last := v for v in values], last",
    "match a:\n    case [p, *q]: return p\n    case {'k': r, **s}: return t",
    "return lambda n, m=n: n + m + a + b",
    "@wrap\ndef inner(n: T) -> U: pass",
    "return {k: v for k, v in pairs}, k",
]


def globals_of(table):
    own = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return own.union(*map(globals_of, table.get_children()))


@pytest.mark.parametrize("body", BODIES)
def test_agrees_with_the_compiler(body):
    source = f"def function(a):\n{textwrap.indent(body, '    ')}"
    tree, table = ast.parse(source).body[0], symtable.symtable(source, "case", "exec").get_children()[0]
    assert {name.id for name in scopes.outer_names(tree)} == globals_of(table)
    # From Python 3.12 the compiler counts a comprehension's variables among the function's.
    assert scopes.local_names(tree) <= set(table.get_locals()) <= scopes.local_names(tree, with_comprehensions=True)


def test_only_the_outer_use_of_a_name_is_found():
    tree = ast.parse("def function():\n    [x for x in range(3)]\n    return x").body[0]
    assert [(name.id, name.lineno) for name in scopes.outer_names(tree)] == [("range", 2), ("x", 3)]


def test_a_module_owns_what_its_functions_declare_global():
    tree = ast.parse("from m import *\ndef function(p):\n    global g\n    g = v = 1")
    assert scopes.local_names(tree) == {"*", "function", "g"}
    assert scopes.bound_names(tree) == {"*", "function", "p", "g", "v"}
