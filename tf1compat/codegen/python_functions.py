"""Brings the function behind a `py_func` into the module, with whatever it refers to."""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import inspect
import linecache
import re
import sys
import textwrap
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._locations import is_user_file
from tf1compat.codegen import literals, script_source
from tf1compat.codegen.module import CopiedValue, Module, identifier
from tf1compat.codegen.site import Site
from tf1compat.graph import internals, ops
from tf1compat.source import scopes

_LONGEST_LITERAL = 4000
_PYTHON3_NAMES = {"xrange": "range", "unicode": "str", "basestring": "str", "long": "int", "unichr": "chr"}
_PYTHON3_METHODS = {"iteritems": "items", "iterkeys": "keys", "itervalues": "values", "tostring": "tobytes"}


class Uncopyable(Exception):
    """Its argument says why, as the end of a sentence."""


def function_of(op: ops.Op) -> Any:
    """The script's own function behind a py_func."""
    registered = internals.python_function(op)
    # TensorFlow wraps the function to keep AutoGraph out of it, and for `py_function` wraps it again.
    wrapper = vars(registered)["_func"] if op.type == "EagerPyFunc" else registered
    return inspect.getclosurevars(wrapper).nonlocals["func"]


def write(site: Site) -> str:
    op, eager, function = site.op, site.op.type == "EagerPyFunc", function_of(site.op)
    try:
        name = Copier(site.decoder.module).source_of(function, "python_function")
    except Uncopyable as error:
        raise ops.declined(
            op,
            f"the py_func cannot be copied into the module: {error}",
            "Make it a plain function that uses only its arguments, constants and installed libraries.",
        ) from None
    site.decoder.module.python_functions[op.name] = name
    inputs = ", ".join(site.tensor(index) for index in range(len(op.inputs)))
    dtypes = [literals.dtype(tensor.dtype) for tensor in op.outputs]
    types = dtypes[0] if len(dtypes) == 1 else f"[{', '.join(dtypes)}]"
    return literals.call("tf.py_function" if eager else "tf.numpy_function", name, f"[{inputs}]", types)


class Copier:
    """Gives Python values a source form in the module."""

    def __init__(self, module: Module) -> None:
        self.module = module

    def source_of(self, value: Any, preferred_name: str) -> str:
        """An expression for `value`."""
        if isinstance(value, functools.partial):
            self.module.imports.add("import functools")
            arguments = [self.source_of(item, preferred_name) for item in (value.func, *value.args)]
            keywords = {name: self.source_of(item, name) for name, item in value.keywords.items()}
            return literals.call("functools.partial", *arguments, **keywords)
        function = value.__func__ if isinstance(value, MethodType) else value
        if isinstance(function, FunctionType) and is_user_file(function.__code__.co_filename):
            return self.copy(value, preferred_name)
        if isinstance(value, np.ndarray) and value.dtype != object:
            self.module.imports.add("import numpy as np")
            if value.size and literals.is_small(value) and value.dtype.kind in "biuf":
                return f"np.array({literals.array(value)}, {value.dtype.name!r})"
            return self.module.stored(preferred_name, value)
        if isinstance(value, np.number | np.bool_):
            self.module.imports.add("import numpy as np")
            return f"np.{type(value).__name__}({literals.array(value)})"
        if isinstance(value, tf.DType):
            return literals.dtype(value)
        if callable(value) and (home := library_of(value)):
            self.module.imports.add("import numpy as np" if home == "numpy" else f"import {home}")
            return f"{'np' if home == 'numpy' else home}.{value.__name__}"
        return self.data(value, preferred_name)

    def data(self, value: Any, preferred_name: str) -> str:
        if isinstance(value, re.Pattern):
            self.module.imports.add("import re")
            return f"re.compile({value.pattern!r}, {value.flags})"
        text = repr(value)
        try:
            faithful = ast.literal_eval(text) == value
        except (ValueError, SyntaxError):
            faithful = False
        if not faithful:
            raise Uncopyable(f"it uses {preferred_name}, a {type(value).__name__}, which has no source form")
        if len(text) <= _LONGEST_LITERAL:
            return text
        self.module.imports.add("import ast")
        return f"ast.literal_eval({self.module.stored(preferred_name, np.array(text.encode()))}.item().decode())"

    def copy(self, value: FunctionType | MethodType, preferred_name: str) -> str:
        """Define a function, or a method as a plain function, and return its name."""
        if value in self.module.copies:
            return self.module.copies[value]
        function: Any = getattr(value, "__func__", value)
        node, text = definition_of(function)
        name = identifier(preferred_name if isinstance(node, ast.Lambda) else function.__name__, self.module.names)
        self.module.copies[value], self.module.names[name] = name, ""
        before = ast.dump(node)
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        written = iter([ast.parse(self.source_of(item, "default"), mode="eval").body for item in defaults])
        node.args.defaults = [next(written) for _ in node.args.defaults]
        node.args.kw_defaults = [default and next(written) for default in node.args.kw_defaults]
        outside = {node.args.args.pop(0).arg: value.__self__} if isinstance(value, MethodType) else {}
        self._bring_outer_names(function, node, outside)
        if isinstance(node, ast.Lambda):
            text = f"def {name}({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}"
        elif name != node.name or ast.dump(node) != before or not text:
            node.name = name
            text = ast.unparse(node)
        self.module.define(name, text)
        return name

    def copy_edited(self, function: FunctionType, node: ast.FunctionDef, arguments: dict[str, Any]) -> str:
        """Define an edited tree of `function`, in which `arguments` have taken the place of its parameters."""
        node.name = identifier(node.name, self.module.names)
        self.module.names[node.name] = ""
        self._bring_outer_names(function, node, dict(arguments))
        self.module.define(node.name, ast.unparse(node))
        return node.name

    def _bring_outer_names(self, function: FunctionType, node: scopes.Function, outside: dict[str, Any]) -> None:
        if any(isinstance(part, ast.Global | ast.Nonlocal) for part in ast.walk(node)):
            raise Uncopyable(f"{function.__name__} changes a variable outside itself")
        for free, uses in _outer_uses(node).items():
            if free in outside or _find_outside(function, free, outside):
                self.module.copied_values.append(CopiedValue(free, function))
                if self.replace_attributes(node, uses, outside[free], function):
                    continue
            elif not hasattr(builtins, free) and free not in _PYTHON3_NAMES:
                raise Uncopyable(f"it uses {free}, which Python 3 does not define")
            new = self.provide(free, outside[free]) if free in outside else _PYTHON3_NAMES.get(free, free)
            for use in uses:
                use.id = new
        for part in ast.walk(node):
            if isinstance(part, ast.Attribute) and part.attr in _PYTHON3_METHODS and "Tree" not in ast.dump(part):
                part.attr = _PYTHON3_METHODS[part.attr]

    def replace_attributes(self, function: ast.AST, uses: list[ast.Name], owner: Any, reader: FunctionType) -> bool:
        """Where `FLAGS`, `self` or a module of the script's is only read from, bring what is read and not the whole."""
        is_library = isinstance(owner, ModuleType) and not is_user_file(vars(owner).get("__file__") or "<frozen>")
        if (
            is_library
            or isinstance(owner, np.ndarray | np.generic | re.Pattern)
            or _is_builtin_data(owner)
            or library_of(owner)
        ):
            return False
        name = uses[0].id
        reads = [
            node
            for node in ast.walk(function)
            if isinstance(node, ast.Attribute) and node.value in uses and isinstance(node.ctx, ast.Load)
        ]
        if len(reads) < len(uses):
            return False
        for read in reads:
            if not hasattr(owner, read.attr):
                raise Uncopyable(f"{name} has no {read.attr} yet")
            self.module.copied_values.append(CopiedValue(f"{name}.{read.attr}", reader))
            source = self.source_of(getattr(owner, read.attr), f"{name}.{read.attr}")
            is_name = source.isidentifier()
            _swap(function, read, ast.Name(source if is_name else self.module.constant(f"{name}_{read.attr}", source)))
        return True

    def provide(self, name: str, value: Any) -> str:
        """Give `value` a name in the module, which is `name` unless that means something else already."""
        if isinstance(value, ModuleType):
            statement = _import_of(name, value)
        elif callable(value) and (home := library_of(value)):
            statement = f"from {home} import {value.__name__}" + ("" if value.__name__ == name else f" as {name}")
        else:
            source = self.source_of(value, name)
            if isinstance(value, FunctionType | MethodType):
                return source
            return self.module.constant(name, source, exact=self.module.names.get(name, source) == source)
        if self.module.names.setdefault(name, statement) != statement:
            raise Uncopyable(f"the name {name} would mean two things")
        self.module.imports.add(statement)
        return name


def _is_builtin_data(value: Any) -> bool:
    return isinstance(value, dict | list | set | str | bytes | int | float) or type(value) is tuple


def _swap(tree: ast.AST, old: ast.AST, new: ast.AST) -> None:
    class Swap(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return new if node is old else self.generic_visit(node)

    Swap().visit(tree)


def _outer_uses(function: scopes.Function) -> dict[str, list[ast.Name]]:
    uses: dict[str, list[ast.Name]] = {}
    for use in scopes.outer_names(function):
        uses.setdefault(use.id, []).append(use)
    return uses


def _find_outside(function: FunctionType, name: str, found: dict[str, Any]) -> bool:
    """Add to `found` the value that a name has in the functions around `function`, or else in its module."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name in cells:
        found[name] = cells[name].cell_contents
    elif name in function.__globals__:
        found[name] = function.__globals__[name]
    return name in found


def _import_of(name: str, module: ModuleType) -> str:
    real = module.__name__
    file = vars(module).get("__file__")
    if file and is_user_file(file):
        raise Uncopyable(f"it hands the script's own module {real} on")
    if real.partition(".")[0] == "tensorflow" and name == "tf":
        return "import tensorflow as tf"
    package, _, last = real.rpartition(".")
    if package and name == last:
        return f"from {package} import {last}"
    return f"import {real}" if name == real else f"import {real} as {name}"


def library_of(value: Any) -> str | None:
    """The installed module from which a function or class can be imported."""
    home = getattr(value, "__module__", None) or ("numpy" if isinstance(value, np.ufunc) else "")
    name = getattr(value, "__name__", "")
    parts = home.split(".")
    for candidate in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        module = sys.modules.get(candidate)
        if (
            module
            and getattr(module, name, None) is value
            and not is_user_file(vars(module).get("__file__") or "<frozen>")
        ):
            return None if parts[0] == "tf1compat" else candidate
    return None


def definition_of(function: FunctionType) -> tuple[ast.FunctionDef | ast.Lambda, str]:
    """A copy of a function's syntax tree, and its text with the comments, if that can be used as it is."""
    code = function.__code__
    if code.co_name == "<lambda>":
        return copy.deepcopy(_lambda(script_source.tree_of(code.co_filename), code)), ""
    node = script_source.definition_of(code)
    if not isinstance(node, ast.FunctionDef):
        raise Uncopyable(f"the source of {function.__name__} is not in a file")
    if any(ast.unparse(decorator) not in ("staticmethod", "classmethod") for decorator in node.decorator_list):
        raise Uncopyable(f"{function.__name__} is decorated")
    node = copy.deepcopy(node)
    node.decorator_list = []
    text = textwrap.dedent("".join(linecache.getline(code.co_filename, n) for n in script_source.lines_of(node)))
    try:
        # The text will not do if it is Python 2, or if dedenting has changed a string that spans lines.
        is_faithful = ast.dump(ast.parse(text).body[0]) == ast.dump(node)
    except SyntaxError:
        is_faithful = False
    return node, text.rstrip() if is_faithful else ""


def _lambda(tree: ast.AST, code: CodeType) -> ast.Lambda:
    found = [n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno]
    found = [n for n in found if tuple(a.arg for a in n.args.args) == code.co_varnames[: code.co_argcount]]
    if len(found) > 1 and hasattr(code, "co_positions"):
        columns = [start or 0 for line, _, start, end in code.co_positions() if line == code.co_firstlineno and end]
        found = [n for n in found if columns and n.body.col_offset == min(columns)] or found
    if len(found) != 1:
        raise Uncopyable("its line holds several lambdas; give it a line of its own")
    return found[0]
