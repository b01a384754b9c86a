"""Makes the flags that a written module mentions into parameters, and passes them down to where they are used."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection, Mapping

from tf1compat.codegen.module import identifier
from tf1compat.migrate import draft
from tf1compat.migrate.draft import Draft
from tf1compat.source import scopes

#: Until `add` is done, the module spells the flag `scale` as `_flags.scale`.
HOLDER = "_flags"


def flags_in(tree: ast.AST) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_flag_of, ast.walk(tree)))))


def _flag_of(node: ast.AST) -> str | None:
    is_flag = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == HOLDER
    return node.attr if is_flag else None  # type: ignore[attr-defined]


def add(
    module: Draft, values: Mapping[str, object], factories: Mapping[str, Mapping[str, str]]
) -> dict[str, list[str]]:
    """Give each function that makes a dataset a keyword for each flag that it needs, and return those by function.

    `factories` has, for each such function, the flags that its own parameters stand for: {"num_epochs": "epochs"}.
    """
    _inline_constants(module, factories)
    functions = {name: node for name, node in module.definitions.items() if isinstance(node, ast.FunctionDef)}
    needs = _needs(functions)
    taken = module.names
    # A decoder may already have a tensor of the flag's name.
    inner = {
        name: {flag: _free(flag, scopes.bound_names(function), module, taken) for flag in needs[name]}
        for name, function in functions.items()
    }
    keywords = {}
    for name, function in functions.items():
        if name in factories:
            inner[name] = {flag: factories[name].get(flag, flag) for flag in needs[name]}
            keywords[name] = _add_keywords(function, needs[name], values, factories[name])
        else:
            function.args.args += [ast.arg(each) for each in inner[name].values()]
    for name, function in functions.items():
        _pass_down(function, inner[name], inner, module)
    return keywords


def _free(flag: str, local: Collection[str], module: Draft, taken: Collection[str]) -> str:
    is_free = flag not in local and flag not in module.definitions and identifier(flag) == flag
    return flag if is_free else identifier(f"{flag}_flag", taken)


def _inline_constants(module: Draft, factories: Collection[str]) -> None:
    """A constant that depends on a flag can't be worked out before the flag is given, so it moves to its uses."""
    for name, constant in module.definitions.items():
        if not (isinstance(constant, ast.Assign) and flags_in(constant)):
            continue
        module.body.remove(constant)
        for factory in (module.definitions[each] for each in factories):
            assert isinstance(factory, ast.FunctionDef)
            _default_in_body(factory, name)

        def inlined(node: ast.expr, name: str = name, value: ast.expr = constant.value) -> ast.expr | None:
            return copy.deepcopy(value) if isinstance(node, ast.Name) and node.id == name else None

        module.replace(inlined)


def _default_in_body(factory: ast.FunctionDef, constant: str) -> None:
    arguments = factory.args
    for position, parameter in enumerate(arguments.args[len(arguments.args) - len(arguments.defaults) :]):
        if ast.unparse(arguments.defaults[position]) == constant:
            arguments.defaults[position] = ast.Constant(None)
            factory.body.insert(1, draft.statement(f"if {parameter.arg} is None: {parameter.arg} = {constant}"))


def _needs(functions: Mapping[str, ast.FunctionDef]) -> dict[str, list[str]]:
    """The flags that each function uses, itself or through the others."""
    needs = {name: flags_in(function) for name, function in functions.items()}
    uses = {
        name: [node.id for node in scopes.outer_names(each) if node.id in needs] for name, each in functions.items()
    }
    for _ in functions:
        for name in functions:
            needs[name] = list(dict.fromkeys([*needs[name], *(flag for used in uses[name] for flag in needs[used])]))
    return needs


def _add_keywords(
    factory: ast.FunctionDef, flags: list[str], values: Mapping[str, object], settings: Mapping[str, str]
) -> list[str]:
    added: dict[str, object] = {flag: values[flag] for flag in flags if flag not in settings}
    for flag, parameter in settings.items():
        if flag != parameter:
            added[flag] = None
            factory.body.insert(1, draft.statement(f"if {flag} is not None: {parameter} = {flag}"))
    factory.args.kwonlyargs += map(ast.arg, added)
    factory.args.kw_defaults += [draft.expression(repr(value)) for value in added.values()]
    return list(dict.fromkeys([*settings, *added]))


def _pass_down(
    function: ast.FunctionDef, names: Mapping[str, str], inner: Mapping[str, Mapping[str, str]], module: Draft
) -> None:
    """Spell each flag as `names` has it, and hand on those that the module's other functions need."""
    mentions = [node for node in scopes.outer_names(function) if inner.get(node.id)]
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call) and node.func in mentions):
        mentions.remove(call.func)  # type: ignore[arg-type]
        call.args += [ast.Name(names[flag], ast.Load()) for flag in inner[ast.unparse(call.func)]]

    def spelled(node: ast.expr) -> ast.expr | None:
        if flag := _flag_of(node):
            return ast.Name(names[flag], ast.Load())
        if isinstance(node, ast.Name) and node in mentions:
            module.imports.add("import functools")
            given = ", ".join(f"{parameter}={names[flag]}" for flag, parameter in inner[node.id].items())
            return draft.expression(f"functools.partial({node.id}, {given})")
        return None

    draft.replace_in(function, spelled)
