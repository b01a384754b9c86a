"""Respells Python 2's syntax as Python 3's. Every token stays on its line; meaning is `rewrite`'s business."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import Any

from fissix import pygram, pytree
from fissix.pgen2 import driver, parse, token, tokenize

_SYMBOLS = pygram.python_symbols
_RUNTIME = "__tf1compat__"
_PRINT_FUNCTION = re.compile(r"^from\s+__future__\s+import\s+(\([^)]*|.*)\bprint_function\b", re.MULTILINE)
_UNICODE_LITERALS = re.compile(r"^from\s+__future__\s+import\s+(\([^)]*|.*)\bunicode_literals\b", re.MULTILINE)
_HIGH_BYTES = re.compile(r"\\\\|((?:\\x[89a-fA-F][0-9a-fA-F])+)")
_NEW_KEYWORDS = ("async", "await", "nonlocal")

#: Respells one node in place, and returns whether only Python 2 accepts the old spelling.
Rule = Callable[[Any], bool]
_rules: dict[int, Rule] = {}


def convert(text: str) -> tuple[str, bool]:
    """Return the source respelled, and whether any of it was Python 2's alone. Raise SyntaxError if it is neither."""
    text = text.replace("\r\n", "\n")
    tree = _parse(text if text.endswith("\n") else text + "\n")
    needs_python2 = _expand_tabs(tree)
    literals_are_unicode = bool(_UNICODE_LITERALS.search(text))
    for node in list(tree.post_order()):
        if node.type == token.STRING:
            needs_python2 |= _string(node, literals_are_unicode)
        elif node.type in _rules:
            needs_python2 |= _rules[node.type](node)
    return str(tree), needs_python2


def _parse(text: str) -> Any:
    """The lossless syntax tree of Python 2 source, which prints back with its comments and spacing."""
    grammar = pygram.python_grammar_no_print_statement if _PRINT_FUNCTION.search(text) else pygram.python_grammar
    # Names that have since become keywords get a trailing underscore, before the parser can mistake them.
    tokens = (
        (token.NAME, f"{value}_", *rest) if value in _NEW_KEYWORDS else (kind, value, *rest)
        for kind, value, *rest in tokenize.generate_tokens(io.StringIO(text).readline)
    )
    try:
        return driver.Driver(grammar, convert=pytree.convert).parse_tokens(tokens)
    except parse.ParseError as error:
        line, column = error.context[1]
        raise SyntaxError(
            "invalid syntax", ("", line, column + 1, "".join(text.split("\n")[line - 1 : line]))
        ) from None
    except (tokenize.TokenError, KeyError) as error:
        raise SyntaxError(str(error)) from None


def _expand_tabs(tree: Any) -> bool:
    """Python 2 took a tab to the next multiple of eight columns. Returns whether tabs and spaces were mixed."""
    seen = set()
    at_line_start = True
    for leaf in tree.leaves():
        if at_line_start:
            seen.update(leaf.prefix.rpartition("\n")[2])
            leaf.prefix = leaf.prefix.expandtabs(8)
            if leaf.type == token.INDENT:
                seen.update(leaf.value)
                leaf.value = leaf.value.expandtabs(8)
        at_line_start = leaf.type in (token.NEWLINE, token.INDENT, token.DEDENT)
    return seen >= {" ", "\t"}


def _rule(*kinds: int) -> Callable[[Rule], Rule]:
    """Register a rule for these kinds of node or token."""

    def register(rule: Rule) -> Rule:
        _rules.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def _append(node: Any, text: str) -> None:
    *_, last = node.leaves()
    last.value += text


def _prepend(node: Any, text: str) -> None:
    first = next(node.leaves())
    first.value = text + first.value


@_rule(_SYMBOLS.print_stmt)
def _print(node: Any) -> bool:
    """`print x, y` becomes a call. A trailing comma is passed on as `end=Ellipsis`."""
    keyword, *parts = node.children
    options = []
    if parts[0].type == token.RIGHTSHIFT:
        # The stream goes first, so that it need not move from its line.
        keyword.value, parts[0].value = f"{_RUNTIME}.python2.print_to(", ""
    else:
        keyword.value = "print("
    if parts[-1].type == token.COMMA:
        options.append("end=Ellipsis")
    _append(node, "".join(options) + ")")
    return not (len(parts) == 1 and parts[0].type == _SYMBOLS.atom and parts[0].children[0].type == token.LPAR)


@_rule(token.NAME)
def _bare_print(leaf: Any) -> bool:
    """`print` alone becomes `print()`."""
    if leaf.value == "print" and leaf.parent.type == _SYMBOLS.simple_stmt:
        leaf.value = "print()"
    return False


@_rule(_SYMBOLS.exec_stmt)
def _exec(node: Any) -> bool:
    """`exec code in names` becomes `exec(code, names)`."""
    keyword, code, *rest = node.children
    if not rest and code.type == _SYMBOLS.atom and code.children[0].type == token.LPAR:
        return False
    keyword.value = "exec("
    if rest:
        rest[0].value = ","
    _append(node, ")")
    return True


@_rule(_SYMBOLS.except_clause)
def _except(node: Any) -> bool:
    """`except E, e` becomes `except E as e`."""
    if len(node.children) < 4 or node.children[2].type != token.COMMA:
        return False
    node.children[2].value = " as "
    return True


@_rule(_SYMBOLS.raise_stmt)
def _raise(node: Any) -> bool:
    """`raise E, value` becomes a call that builds the exception."""
    if len(node.children) < 3 or node.children[2].type != token.COMMA:
        return False
    _prepend(node.children[1], f"{_RUNTIME}.python2.exception(")
    _append(node, ")")
    return True


@_rule(_SYMBOLS.atom)
def _backticks(node: Any) -> bool:
    """An expression in backticks becomes `repr(...)`."""
    if node.children[0].type != token.BACKQUOTE:
        return False
    node.children[0].value, node.children[-1].value = " repr((", "))"
    if node.prefix.endswith(("\n", " ")) or not node.prefix:
        node.children[0].value = "repr(("
    return True


@_rule(token.NOTEQUAL)
def _diamond(leaf: Any) -> bool:
    """`<>` becomes `!=`."""
    old, leaf.value = leaf.value, "!="
    return bool(old == "<>")


@_rule(token.NUMBER)
def _number(leaf: Any) -> bool:
    """`10L` loses its suffix, and `0755` becomes `0o755`."""
    old = leaf.value
    leaf.value = re.sub(r"^0(?=0*[1-7][0-7]*$)", "0o", old.rstrip("lL"))
    return bool(leaf.value != old)


def _string(leaf: Any, literals_are_unicode: bool) -> bool:
    """Respell `ur` literals, bytes that are not ASCII, and escapes that meant something else in a byte string."""
    old = leaf.value
    body = old.lstrip("uUbBrRfF")
    prefix = old[: -len(body)].lower()
    if prefix == "ur":
        # Raw, except for \u and \U.
        leaf.value = (
            re.sub(r"\\\\|\\(?![uU])", lambda found: found[0] * 2, body) if "\\u" in body.lower() else "r" + body
        )
    elif prefix == "b" and not body.isascii():
        leaf.value = prefix + "".join(chr(byte) if byte < 128 else f"\\x{byte:02x}" for byte in body.encode())
    elif not prefix and not literals_are_unicode:
        # A byte string had no \u, \U or \N, so Windows paths could hold them.
        leaf.value = re.sub(r"\\\\|\\(?=[UN]|u(?![0-9a-fA-F]{4}))", r"\\\\", body)
        is_changed = leaf.value != old
        leaf.value = _HIGH_BYTES.sub(_as_utf8, leaf.value)
        return bool(is_changed)
    return bool(leaf.value != old)


def _as_utf8(found: re.Match[str]) -> str:
    """Escapes such as `\\xe4\\xb8\\xad` were bytes. They are read as UTF-8, as are the bytes of a file."""
    if not found[1]:
        return found[0]
    return ascii(bytes.fromhex(found[1].replace("\\x", "")).decode("utf-8", "surrogateescape"))[1:-1]


@_rule(_SYMBOLS.testlist_safe)
def _bare_tuple_in_comprehension(node: Any) -> bool:
    """`[x for x in 1, 2]` gets parentheses round its tuple."""
    _prepend(node, "(")
    _append(node, ")")
    return True


@_rule(_SYMBOLS.funcdef, _SYMBOLS.lambdef, _SYMBOLS.old_lambdef)
def _tuple_parameters(node: Any) -> bool:
    """`def f((a, b))` gets a plain parameter, which is unpacked before the body. So does a lambda."""
    is_def = node.type == _SYMBOLS.funcdef
    header = node.children[2].children[1:-1] if is_def else node.children[1:-2]
    if header and header[0].type in (_SYMBOLS.typedargslist, _SYMBOLS.varargslist):
        header = header[0].children
    patterns = [part for part in header if part.type in (_SYMBOLS.tfpdef, _SYMBOLS.vfpdef)]
    if not patterns:
        return False
    targets = "".join("".join(leaf.value for leaf in pattern.leaves()) + "," for pattern in patterns)
    names = "".join(f"_tuple{index}," for index in range(len(patterns)))
    for index, pattern in enumerate(patterns):
        first, *others = pattern.leaves()
        first.value = f" _tuple{index}"
        for leaf in others:
            leaf.value = ""
    body = node.children[-1]
    if is_def:
        # `rewrite` moves this from the header, where it costs no line, into the body.
        node.children[-2].value = f" -> ({_RUNTIME}, '{targets} = {names}'):"
    else:
        _prepend(body, "[(")
        _append(body, f") for {targets} in [({names})]][0]")
    return True
