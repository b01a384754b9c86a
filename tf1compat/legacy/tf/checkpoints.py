"""Restores RNN variables that an older TensorFlow saved under other names. Their layouts never changed.

One LSTM's weights were `RNN/BasicLSTMCell/Linear/Matrix` up to 0.12, `rnn/basic_lstm_cell/weights` in 1.0 and 1.1, and
`rnn/basic_lstm_cell/kernel` after.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Collection

import tensorflow.compat.v1 as tf

from tf1compat._messages import counted
from tf1compat.graph import steps
from tf1compat.hooks import wrap
from tf1compat.legacy.notices import tell_once

_OF_AN_RNN = re.compile(r"cell|rnn|lstm|gru|decoder|wrapper|/Linear/", re.IGNORECASE)
#: Parts of a name, in lower case and without underscores, and what each became.
_BECAME = {
    **dict.fromkeys(("matrix", "weights", "w0"), "kernel/"),
    **dict.fromkeys(("biases", "b"), "bias/"),
    "linear": "",
    "wp0": "projection/kernel/",
    "birnn": "bidirectionalrnn/",
    "birnnfw": "bidirectionalrnn/fw/",
    "birnnbw": "bidirectionalrnn/bw/",
}


def restore() -> None:
    """Make `Saver.restore`, and so everything built on it, try those names before it gives up."""
    wrap(tf.train.Saver, "restore")(_restore)


def _restore(original: Callable[..., None], saver: tf.train.Saver, sess: tf.Session, save_path: str) -> None:
    try:
        original(saver, sess, save_path)
    except tf.errors.NotFoundError:
        if tf.executing_eagerly() or not _restore_under_saved_names(saver.saver_def, sess, save_path):
            raise


def _restore_under_saved_names(saver: tf.train.SaverDef, session: tf.Session, path: str) -> bool:
    """The names to read are constants, which can be fed. That adds no op, so it works on a finalized graph too."""
    restore_op = session.graph.as_graph_element(saver.restore_op_name)
    constants = [op.inputs[1] for op in steps.needed_ops([restore_op]) if op.type == "RestoreV2"]
    constants = [names for names in constants if names.op.type == "Const"]
    # Not `get_static_value`, after which a tensor may not be fed.
    wanted = {names: [name.decode() for name in names.op.get_attr("value").string_val] for names in constants}
    saved = tf.train.load_checkpoint(path).get_variable_to_shape_map()
    found = saved_names({name for names in wanted.values() for name in names}, saved)
    if not found:
        return False
    feeds = {constant: [found.get(name, name) for name in names] for constant, names in wanted.items()}
    session.run(restore_op, {saver.filename_tensor_name: path, **feeds})
    example = min(found)
    tell_once(
        "checkpoint names",
        f"{path} has another TensorFlow's names for {counted(len(found), 'variable')}, and was read under those",
        f"For example, {example} comes from {found[example]}.",
    )
    return True


def saved_names(wanted: Collection[str], saved: Collection[str]) -> dict[str, str] | None:
    """The saved name of each wanted one that is missing; None unless every one has a single match."""
    spare = collections.defaultdict(list)
    for name in saved:
        if name not in wanted and _OF_AN_RNN.search(name):
            spare[_in_any_version(name)].append(name)
    found = {}
    for name in wanted:
        if name not in saved:
            matches = spare.pop(_in_any_version(name), [])
            if len(matches) != 1:
                return None
            found[name] = matches[0]
    return found


def _in_any_version(name: str) -> str:
    return "".join(_BECAME.get(part, f"{part}/") for part in name.lower().replace("_", "").split("/"))
