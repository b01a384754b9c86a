"""Lays expressions out as a function: which get a variable, what it is called, and which are nested in others.

An expression is Python source in which a Node appears as a marker, so that its name can be chosen last.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from tf1compat.codegen.module import comment, identifier, indented

# A literal never holds a bare NUL.
_MARKER = re.compile("\0(\\d+)\0")
_KEY = re.compile(r"""(?:\[\d\])?\[('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\]""")
_MADE_BY = {
    "tf.image.decode_": "image",
    "tf.io.decode_image": "image",
    "tf.io.read_file": "contents",
    "tf.shape(": "shape",
    "tf.stack(": "stacked",
    "tf.random.uniform(": "draw",
    "tf.random.normal(": "noise",
    "tf.equal(": "is_equal",
    "tf.not_equal(": "differs",
}
_ONE_OF = {"features": "feature", "columns": "column", "parts": "part", "record": "value", "records": "values"}
_LONGEST_NESTED = 50
_LONGEST_LAMBDA = 60


@dataclass(eq=False)
class Block:
    """The body of a function."""

    outer: Block | None = None
    parameters: list[Node] = field(default_factory=list)
    result: str = ""
    #: Statements that must run though nothing uses their value.
    effects: list[Node] = field(default_factory=list)

    @property
    def depth(self) -> int:
        return self.outer.depth + 1 if self.outer else 0


@dataclass(eq=False)
class Node:
    """A statement, a parameter, or one of the targets of a statement that unpacks."""

    #: The `order` of what comes after every op.
    LAST: ClassVar[float] = 1e18

    marker: str
    block: Block
    #: Statements are written in this order.
    order: float = 0
    #: Empty for a parameter, a part or a function.
    text: str = ""
    #: The name to give it, if it needs one.
    preferred_name: str = "value"
    #: Whether it gets a variable even if it is used only once.
    named: bool = False
    remark: str = ""
    #: The targets of `a, b = text`, each of which has this node as its `whole`.
    parts: list[Node] = field(default_factory=list)
    whole: Node | None = None
    function: Block | None = None
    #: The name of the script's tensor that it holds, if it holds just one.
    tensor: str = ""


class Code:
    """The nodes of one function and of those inside it."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        #: Gives the comment that names the origins of a statement, from the nodes that it is made of.
        self.origin_comment: Callable[[list[Node]], list[str]] = lambda nodes: []

    def add(self, block: Block, **fields: object) -> Node:
        """Make a node in `block`, with a new marker."""
        self._nodes.append(Node(f"\0{len(self._nodes)}\0", block, **fields))  # type: ignore[arg-type]
        return self._nodes[-1]

    def within(self, text: str) -> list[Node]:
        """The nodes whose markers are in an expression."""
        return [self._nodes[int(number)] for number in _MARKER.findall(text)]

    def node_of(self, text: str) -> Node | None:
        """The node whose marker is the whole of `text`, if there is one."""
        return self.within(text)[0] if _MARKER.fullmatch(text) else None

    def guess_name(self, text: str) -> str:
        """A name for an expression that the script never named: from what it does, its feature or its operand."""
        if made := next((name for start, name in _MADE_BY.items() if text.startswith(start)), None):
            return made
        operands = self.within(text)
        # The first operand of a choice is its test.
        skip = text.startswith(("tf.cond(", "tf.where(", "tf.case(")) and len(operands) > 1
        if not operands:
            return "value"
        indexes_array = text.startswith("tf.gather(") and "ARRAYS[" in operands[0].text
        # What is looked up says more than where.
        skip = skip or (len(operands) > 1 and (".lookup(" in text or indexes_array))
        operand = operands[1] if skip else operands[0]
        if operand.function:
            return self.guess_name(operand.function.result)
        if key := _KEY.match(text, text.index(operand.marker) + len(operand.marker)):
            return str(ast.literal_eval(key[1])).removeprefix("image/")
        return _ONE_OF.get(operand.preferred_name, operand.preferred_name)

    def statements_under(self, top: Block) -> list[Node]:
        """The statements that a function needs, those of the functions inside it included."""
        return [node for node in self._needed(self._roots(top)) if node.text or node.function]

    def needed_by(self, nodes: list[Node]) -> list[Node]:
        """Some nodes, and all that they read, directly or not."""
        return self._needed(nodes)

    def extract(self, top: Block, members: list[Node]) -> tuple[Block, list[Node], Node]:
        """Move some statements of one block into a function of their own.

        Returns that function, the arguments for it, and the statement in their place, whose text is still to be set.
        """
        block, body = members[0].block, Block()
        inside = self._with_contents(members)
        others = [node for node in self.statements_under(top) if node not in inside]
        blocks = [top, *(node.function for node in others if node.function)]
        texts = [*(node.text for node in others), *(each.result for each in blocks)]
        used_outside = dict.fromkeys(node for text in texts for node in self.within(text))
        read = {operand for node in inside for operand in self._operands(node)}
        # A constant goes with its only user.
        constants = (node for node in others if not node.order and node not in used_outside and node.block is top)
        inside += [node for node in constants if read.issuperset(self._operands(node))]
        arguments = sorted({node for node in read if node not in inside}, key=self._nodes.index)
        results = [node for node in inside if node in used_outside]
        for node in inside:
            node.block = body if node.block is block or node.block is top else node.block
            if node.function and node.function.outer is block:
                node.function.outer = body
        body.parameters = [self.add(body, preferred_name=node.preferred_name) for node in arguments]
        self._replace(inside, [], dict(zip(arguments, body.parameters, strict=True)))
        body.result = ", ".join(node.marker for node in results) or "None"
        body.effects = [node for node in block.effects if node in inside]
        call = self.add(block, order=max(node.order for node in members), named=True)
        block.effects = [node for node in block.effects if node not in inside] + ([call] if body.effects else [])
        if len(results) > 1:
            call.parts = [self.add(block, whole=call) for _ in results]
        stand_ins = dict(zip(results, call.parts or [call], strict=False))
        for result, stand_in in stand_ins.items():
            stand_in.preferred_name, stand_in.tensor = result.preferred_name, result.tensor
            result.named = False
        self._replace([node for node in others if node not in inside], [top], stand_ins)
        return body, arguments, call

    def _roots(self, block: Block) -> list[Node]:
        """The nodes that a function needs directly: its effects, and those in its result."""
        return [*block.effects, *self.within(block.result)]

    def _operands(self, node: Node) -> list[Node]:
        """The nodes that a node reads directly."""
        if node.function:
            return self._roots(node.function)
        return [node.whole] if node.whole else self.within(node.text)

    def _needed(self, roots: list[Node]) -> list[Node]:
        found, pending = set(roots), list(roots)
        while pending:
            fresh = set(self._operands(pending.pop())) - found
            found |= fresh
            pending += fresh
        return [node for node in self._nodes if node in found]

    def _with_contents(self, statements: list[Node]) -> list[Node]:
        """The statements, their targets, and all that is inside those that define a function."""
        found = {*statements, *(part for node in statements for part in node.parts)}
        functions = {node.function for node in statements if node.function}

        def is_inside(block: Block | None) -> bool:
            return block is not None and (block in functions or is_inside(block.outer))

        return [node for node in self._nodes if node in found or is_inside(node.block)]

    def _replace(self, users: list[Node], blocks: list[Block], replacements: dict[Node, Node]) -> None:
        """Swap markers in the text of `users`, and in the results of `blocks` and of the users' functions."""
        markers = {old.marker: new.marker for old, new in replacements.items()}

        def replaced(text: str) -> str:
            return _MARKER.sub(lambda match: markers.get(match.group(), match.group()), text)

        for node in users:
            node.text = replaced(node.text)
        for block in (*blocks, *(node.function for node in users if node.function)):
            block.result = replaced(block.result)

    def write(self, block: Block, reserved: Collection[str]) -> tuple[list[str], list[str]]:
        """The names of a function's parameters, and the lines of its body."""
        return _Layout(self, block).function(block, set(reserved), 1)


def tidy(expression: str) -> str:
    """Drop needless parentheses."""
    return ast.unparse(ast.parse(expression, mode="eval"))


class _Layout:
    """Decides which nodes are nested in the expression that uses them, and names the rest."""

    def __init__(self, code: Code, top: Block) -> None:
        self.code = code
        self.uses: Counter[Node] = Counter()
        self.used_from_within: set[Node] = set()
        self.nested: dict[Node, str] = {}
        self.names: dict[Node, str] = {}
        self.remarks: set[str] = set()
        self.count_block(top)
        for node in sorted(self.uses, key=lambda node: int(node.marker.strip("\0"))):
            self.consider_nesting(node)

    def count_block(self, block: Block) -> None:
        """Count the uses of all that a function needs. An effect counts twice, so that it is never nested."""
        for node in (*block.effects, *block.effects, *self.code.within(block.result)):
            self.count(node, block)

    def count(self, node: Node, user: Block) -> None:
        """Count one use of a node, and on its first, the uses that it makes."""
        self.uses[node] += 1
        if user is not node.block:
            self.used_from_within.add(node)
        if self.uses[node] > 1:
            return
        if node.function:
            self.count_block(node.function)
        for operand in [node.whole] if node.whole else self.code.within(node.text):
            self.count(operand, node.block)

    def consider_nesting(self, node: Node) -> None:
        """Nest a short expression that is used once, and make a short function a lambda."""
        if node.function:
            result = self.expanded(node.function.result)
            simple = not node.function.parameters and not self.statements(node.function)
            if simple and self.length(result) <= _LONGEST_LAMBDA:
                self.nested[node] = f"lambda: {result}"
        elif node.text and self.uses[node] == 1 and not (node.named or node.remark or node.parts):
            text = self.expanded(node.text)
            fits = self.length(text) <= _LONGEST_NESTED or node.block.result == node.marker
            if fits and node not in self.used_from_within:
                self.nested[node] = text

    def expanded(self, text: str) -> str:
        """An expression with its nested nodes written out."""

        def replace(match: re.Match[str]) -> str:
            (node,) = self.code.within(match.group())
            return f"({self.nested[node]})" if node in self.nested else node.marker

        return _MARKER.sub(replace, text)

    def length(self, text: str) -> int:
        """About how long an expression will be once its markers are names."""
        return len(tidy(_MARKER.sub(lambda match: identifier(self.code.within(match.group())[0].preferred_name), text)))

    def statements(self, block: Block) -> list[Node]:
        """The nodes of a block that get a statement of their own, in order."""
        own = (n for n in self.uses if n.block is block and (n.text or n.function) and n not in self.nested)
        return sorted(own, key=lambda node: (node.order, int(node.marker.strip("\0"))))

    def operands(self, node: Node) -> Iterator[Node]:
        """The variables that a statement reads, those inside a function included."""
        yield from self.code.within(self.expanded(node.function.result if node.function else node.text))
        for inner in self.statements(node.function) if node.function else ():
            yield from self.operands(inner)

    def nested_in(self, text: str) -> list[Node]:
        """The nodes that are written out within an expression."""
        nested = [node for node in self.code.within(text) if node in self.nested]
        texts = (node.function.result if node.function else node.text for node in nested)
        return nested + [inner for each in texts for inner in self.nested_in(each)]

    def function(self, block: Block, outside: set[str], depth: int) -> tuple[list[str], list[str]]:
        """Name a function's variables, avoiding those `outside`, and return its parameters and lines."""
        statements = self.statements(block)
        last_use = {operand: index for index, node in enumerate(statements) for operand in self.operands(node)}
        last_use |= dict.fromkeys(self.code.within(self.expanded(block.result)), len(statements))
        holders: dict[str, Node] = {}

        def bind(nodes: list[Node], index: int) -> list[str]:
            """A name is used again once its value is dead, as in `image = tf.cast(image, ...)`."""
            busy = outside | {name for name, n in holders.items() if last_use.get(n, -1) > index or n.function}
            for node in nodes:
                # A function may be defined before the last statement that reads a dead name has run.
                name = identifier(node.preferred_name, busy | set(holders) if node.function else busy)
                if node not in last_use:
                    name = "_" if node.whole else identifier(node.preferred_name, busy)
                self.names[node], holders[name] = name, node
                busy.add(name)
            return [self.names[node] for node in nodes]

        parameters, lines = bind(block.parameters, -1), []
        for index, node in enumerate(statements):
            if node.remark and node.remark not in self.remarks:
                self.remarks.add(node.remark)
                lines += comment(node.remark, depth)
            if node.function:
                (name,) = bind([node], index)
                inner, body = self.function(node.function, outside | set(holders), depth + 1)
                lines += [f"def {name}({', '.join(inner)}):", *indented(body)]
                continue
            lines += self.code.origin_comment([node, *self.nested_in(node.text)])
            text = self.finished(node.text)
            targets = bind(node.parts or ([node] if node in last_use else []), index)
            comma = "," if len(node.parts) == 1 else ""
            lines.append(f"{', '.join(targets)}{comma} = {text}" if targets else text)
        lines += self.code.origin_comment(self.nested_in(block.result))
        result = self.finished(block.result)
        is_tuple = isinstance(ast.parse(result, mode="eval").body, ast.Tuple)
        return parameters, [*lines, f"return {result[1:-1] if is_tuple and result != '()' else result}"]

    def finished(self, text: str) -> str:
        """An expression's final source, with names in place of markers."""
        return tidy(_MARKER.sub(lambda match: self.names[self.code.within(match.group())[0]], self.expanded(text)))
