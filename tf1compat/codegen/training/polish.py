"""Last touches to written statements, none of which changes what they do."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Collection

from tf1compat.codegen.training import layers, merging
from tf1compat.codegen.training.bodies import MODES

_ATTRIBUTE = re.compile(r"\bself\.(\w+)")
_LEAST_REPEATS = 3
_LONGEST_REPEATED = 12


def branches_as_python(lines: list[str], switches: Collection[str]) -> list[str]:
    """`tf.cond` refuses a Python bool, and needs none: `tf.cond(training, f, g)` is `f() if training else g()`."""

    class Rewriter(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.generic_visit(node)
            if ast.unparse(node.func) != "tf.cond" or len(node.args) != 3 or ast.unparse(node.args[0]) not in switches:
                return node
            yes, no = (each.body if isinstance(each, ast.Lambda) else ast.Call(each, [], []) for each in node.args[1:])
            return ast.IfExp(node.args[0], yes, no)

    return _transformed(lines, Rewriter()) if switches else lines


def without_defaults(lines: list[str]) -> list[str]:
    """Leave out the arguments that say what a layer would do anyway."""
    defaults = layers.DEFAULTS | {"update": "True", "kernel_regularizer": "None", "bias_regularizer": "None"}

    class Rewriter(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.generic_visit(node)
            function = ast.unparse(node.func)
            is_layer = function.startswith("layers.") or function in ("BatchNorm", "LSTMCell", "GRUCell", "SimpleCell")
            node.keywords = [
                each
                for each in node.keywords
                if not (is_layer and defaults.get(each.arg or "") == ast.unparse(each.value))
                and not (function.startswith("self.") and ast.unparse(each) == "update=True")
            ]
            return node

    return _transformed(lines, Rewriter())


def with_modes_as_bools(lines: list[str]) -> list[str]:
    return [line.replace(MODES[True], "True").replace(MODES[False], "False") for line in lines]


def _transformed(lines: list[str], rewriter: ast.NodeTransformer) -> list[str]:
    statements = merging.parse(lines)
    return [
        line for each in statements for line in (*each.comments, *ast.unparse(rewriter.visit(each.tree)).split("\n"))
    ]


def with_direct_return(lines: list[str]) -> list[str]:
    """`x = f()` then `return x` is `return f()`, and `return None` at the end says nothing, nor `x = x`."""
    lines = [line for line in lines if not re.fullmatch(r"(\w+) = \1", line)]
    if lines[-1] == "return None":
        return lines[:-1] or ["pass"]
    returned = lines[-1].removeprefix("return ")
    if len(lines) > 1 and lines[-2].startswith(f"{returned} = "):
        return [*lines[:-2], f"return {lines[-2].removeprefix(f'{returned} = ')}"]
    return lines


def roll(constructor: list[str], body: list[str], taken: set[str]) -> tuple[list[str], list[str], dict[str, str]]:
    """Write statements that repeat with other layers as a loop over lists of them.

    Returns both bodies, and for each attribute that went into a list, its new place, such as `blocks[2]`.
    """
    declared = {match[1]: line for line in constructor if (match := re.match(r"self\.(\w+) = ", line))}
    mentions = _ATTRIBUTE.findall("\n".join(body))
    once = {name for name in declared if mentions.count(name) == 1 and declared[name].endswith(")")}
    moved: dict[str, str] = {}
    result, start = [], 0
    while start < len(body):
        chunks = max((_repeats(body, start, size, once) for size in range(1, _LONGEST_REPEATED)), key=len)
        if len(chunks) < _LEAST_REPEATS:
            result.append(body[start])
            start += 1
            continue
        columns = list(zip(*(_ATTRIBUTE.findall("\n".join(chunk)) for chunk in chunks), strict=True))
        text, lists = "\n".join(chunks[0]), []
        variables: list[str] = []
        for column in (column for column in columns if column[0] in once):
            stem = re.sub(r"[\d_]+$", "", column[0]) or "layer"
            lists.append(plural := _free(f"{stem}s", {*taken, *declared}))
            variables.append(_free(stem, {*re.findall(r"(?<!\.)\b\w+", "\n".join(body)), *variables}))
            taken.add(plural)
            text = re.sub(rf"\bself\.{column[0]}\b", variables[-1], text)
            makers = [declared[name].partition(" = ")[2] for name in column]
            source = (
                f"[{makers[0]} for _ in range({len(makers)})]" if len(set(makers)) == 1 else f"[{', '.join(makers)}]"
            )
            constructor[constructor.index(declared[column[0]])] = f"self.{plural} = {source}"
            constructor = [line for line in constructor if line not in map(declared.get, column[1:])]
            moved |= {name: f"{plural}[{index}]" for index, name in enumerate(column)}
        iterated = ", ".join(f"self.{name}" for name in lists)
        iterated = f"zip({iterated}, strict=True)" if len(lists) > 1 else iterated
        result.append(f"for {', '.join(variables)} in {iterated}:")
        result += [f"    {line}" for line in text.split("\n")]
        start += len(chunks) * len(chunks[0])
    return constructor, result, moved


def _repeats(body: list[str], start: int, size: int, once: set[str]) -> list[list[str]]:
    """The runs of `size` lines from `start` on that are the same but for the layers in `once`."""

    def pattern(chunk: list[str]) -> str:
        return _ATTRIBUTE.sub(lambda match: "\0" if match[1] in once else match.group(), "\n".join(chunk))

    first = body[start : start + size]
    if "\0" not in pattern(first) or not all(re.match(r"[\w, ]+ = ", line) for line in first):
        return []
    chunks = [first]
    while pattern(following := body[start + size * len(chunks) :][:size]) == pattern(first):
        chunks.append(following)
    return chunks


def _free(name: str, taken: Collection[str]) -> str:
    taken = {*taken, *keyword.kwlist}
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)
