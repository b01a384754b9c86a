"""Gives a decoder back the functions that the script had split it into."""

from __future__ import annotations

import ast
import textwrap
from collections import defaultdict

from tf1compat.codegen import literals, script_source
from tf1compat.codegen.formatting import WIDTH
from tf1compat.codegen.invocations import Invocation
from tf1compat.codegen.module import Module, indented, printable
from tf1compat.codegen.recorder import Recording
from tf1compat.codegen.statements import Block, Code, Node


def split_out(code: Code, top: Block, recording: Recording, module: Module, batched: bool) -> Invocation | None:
    """Move the statements that each helper made into a function of the module, under the helper's name.

    If one helper made all of `top`, it is returned instead, for the decoder to be named after it.
    """
    made_by: dict[Node, list[Invocation]] = defaultdict(list)
    for node in code.statements_under(top):
        if _is_op(node):
            made_by[node] = recording.helpers_behind(recording.operations[round(node.order)])
    depths = {helper: len(chain) - index for chain in made_by.values() for index, helper in enumerate(chain)}
    calls: set[Node] = set()
    whole = None
    for helper in sorted(depths, key=depths.__getitem__, reverse=True):
        statements = code.statements_under(top)
        inside = [node for node in statements if helper in made_by[node]]
        if not inside:
            continue
        block = min((node.block for node in inside), key=lambda block: block.depth)
        members = [node for node in inside if node.block is block]
        is_all = len(members) == sum(node.block is block and _is_op(node) for node in statements)
        if is_all and block is top:
            whole = whole or helper
        elif not (is_all and block.parameters) and not (len(members) == 1 and members[0] in calls):
            call = _define(code, top, members, helper, module, batched)
            made_by[call] = made_by[members[0]][made_by[members[0]].index(helper) + 1 :]
            calls.add(call)
    return whole


def define(code: Code, body: Block, preferred_name: str, docstring: list[str], module: Module) -> str:
    """Add a function to the module, unless the very same is there, and return its name."""
    parameters, lines = code.write(body, module.names)
    return module.function(preferred_name, "\n".join([f"({', '.join(parameters)}):", *indented(docstring + lines)]))


def docstring(helper: Invocation, batched: bool) -> list[str]:
    """The opening sentence of the helper's own docstring. The rest may describe arguments that are now constants."""
    definition = script_source.definition_of(helper.code)
    paragraph = ((definition and ast.get_docstring(definition)) or "").partition("\n\n")[0]
    sentence = " ".join(paragraph.split()).partition(". ")[0].partition("Args:")[0].strip()
    if batched:
        sentence = f"{sentence.rstrip('.')}. Takes a whole batch.".removeprefix(". ")
    lines = textwrap.wrap(printable(sentence.replace('"', "'")), WIDTH - 10)
    return f'"""{chr(10).join(lines)}"""'.split("\n") if 0 < len(lines) <= 2 else []


def _is_op(node: Node) -> bool:
    """Whether a statement stands for an op, and is not a constant or one of the decoder's own last checks."""
    return 0 < node.order < Node.LAST


def _define(code: Code, top: Block, members: list[Node], helper: Invocation, module: Module, batched: bool) -> Node:
    """Write `members` as a function, and return the statement that calls it in their place."""
    body, arguments, call = code.extract(top, members)
    for parameter, argument in zip(body.parameters, arguments, strict=True):
        parameter.preferred_name = helper.variables.get(argument.tensor, argument.preferred_name)
    in_signature = {name: position for position, name in enumerate(helper.parameters)}
    pairs = sorted(
        zip(body.parameters, arguments, strict=True),
        key=lambda pair: in_signature.get(pair[0].preferred_name, len(in_signature)),
    )
    body.parameters = [parameter for parameter, _ in pairs]
    name = define(code, body, helper.name, docstring(helper, batched), module)
    call.text = literals.call(name, *(argument.marker for _, argument in pairs))
    return call
