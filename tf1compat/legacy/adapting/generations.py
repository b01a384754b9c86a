"""Signs in a program's source of which TensorFlow it was written for: 0.x, 1.x, or 2 after `tf_upgrade_v2`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1compat.legacy.adapting import dialects
from tf1compat.legacy.settings import TensorFlowUse
from tf1compat.legacy.tables import tensorflow_0
from tf1compat.legacy.tables.rows import words

_TESTS_THE_VERSION = re.compile(r"version|hasattr|\bdir\(", re.IGNORECASE)
_SINCE_1 = re.compile(
    r"tensorflow\.(layers|losses|metrics|estimator|data|keras|feature_column|compat\.v1|nn\.leaky_relu|nn\.static_rnn|"
    r"contrib\.(legacy_seq2seq|data|rnn\.(static_rnn|BasicLSTMCell|LSTMCell|GRUCell|MultiRNNCell)))\b"
)
# TensorFlow 2 has the functions that took these, but under other keywords.
_KEYWORDS_OF_1 = words(
    "keep_prob keep_dims reduction_indices dimension dim squeeze_dims filter align_corners seq_dim collections"
)
# TensorFlow 2 has these names too, but `tf_upgrade_v2` never leaves them as they are.
_NEVER_LEFT = re.compile(r"tensorflow\.(summary\.(scalar|image|histogram|audio|text)|losses|metrics|\w+_initializer)\b")


def evidence_in(trees: list[ast.Module]) -> TensorFlowUse:
    """What the files of one program ask of TensorFlow. Code that is ready for several versions is left out."""
    names: set[str] = set()
    since_1 = before_1 = only_1 = False
    dropouts = []
    for tree in trees:
        roots = _names_for_tensorflow(tree)
        for node in _unguarded(tree):
            name = _dotted(node.func if isinstance(node, ast.Call) else node, roots)
            if name and isinstance(node, ast.Call):
                order = _order_of_arguments(name, node)
                before_1, since_1 = before_1 or order == 0, since_1 or order == 1
                is_bare = not name.startswith(("tensorflow.compat.", "tensorflow.contrib."))
                only_1 |= is_bare and any(keyword.arg in _KEYWORDS_OF_1 for keyword in node.keywords)
                if name == "tensorflow.nn.dropout" and len(node.args) > 1:
                    dropouts.append(ast.unparse(node.args[1]))
            elif name:
                names.add(name)
    # The converter turns the share to keep into `1 - (keep)`.
    dropouts = [share for share in dropouts if not share.startswith("1 - ")]
    only_1 |= any("keep" in share.lower() for share in dropouts)
    before_1 |= not names.isdisjoint(tensorflow_0.GONE_IN_1)
    since_1 |= any(map(_SINCE_1.match, names))
    bare = tuple(sorted(name for name in names if not name.startswith(("tensorflow.compat", "tensorflow.contrib"))))
    may_be_converted = "tensorflow.compat.v1" in names and not (only_1 or before_1 or any(map(_NEVER_LEFT.match, bare)))
    is_0 = before_1 and not since_1
    spellings = {spelling for tree in trees for spelling in _keys_for_accuracy(tree)}
    return TensorFlowUse(is_0, bare if may_be_converted else None, bool(dropouts), spellings == {"accuracy"})


def _keys_for_accuracy(tree: ast.Module) -> Iterator[str]:
    """`acc` or `accuracy`, wherever a file seems to look one up in Keras's logs."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)):
                yield from re.findall(r"(?:\bval_|\{)(accuracy|acc)\b", text)
            case ast.keyword(arg="monitor", value=ast.Constant(value="acc" | "accuracy" as key)):
                yield str(key)
            case (
                ast.Subscript(value=owner, slice=ast.Constant(value="acc" | "accuracy" as key))
                | ast.Call(
                    func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant("acc" | "accuracy" as key), *_]
                )
            ) if re.search("hist|logs", ast.unparse(owner), re.IGNORECASE):
                yield str(key)


def _names_for_tensorflow(tree: ast.Module) -> set[str]:
    aliases = (alias for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names)
    return {alias.asname or alias.name for alias in aliases if alias.name == "tensorflow"}


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    for node in pending:
        if isinstance(node, ast.If | ast.IfExp) and _TESTS_THE_VERSION.search(ast.unparse(node.test)):
            continue
        if isinstance(node, ast.Try) and dialects.is_probe(node):
            continue
        yield node
        pending += ast.iter_child_nodes(node)


def _dotted(node: ast.AST, roots: set[str]) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value, roots)
        return owner and f"{owner}.{node.attr}"
    return "tensorflow" if isinstance(node, ast.Name) and node.id in roots else None


def _order_of_arguments(name: str, call: ast.Call) -> int | None:
    """0 or 1 if only that generation took this call, and otherwise None."""
    numbers = [isinstance(argument, ast.Constant) and type(argument.value) is int for argument in call.args]
    keywords = {keyword.arg for keyword in call.keywords}
    if name in ("tensorflow.concat", "tensorflow.split"):
        if numbers[:1] == [True] or keywords & {"concat_dim", "split_dim"}:
            return 0
        return 1 if numbers[-1:] == [True] or "axis" in keywords else None
    if re.fullmatch(r"tensorflow\.nn\.(sigmoid|softmax|sparse_softmax)_cross_entropy_with_logits", name) and call.args:
        return 0
    return None
