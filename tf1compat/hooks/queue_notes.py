"""Notes, as a script builds its graph, the two things that the graph itself does not hold.

These are QueueRunners that are kept out of the collection, and the keys of batched dicts.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.internals import data_flow_ops, notes_on, queue_input
from tf1compat.hooks.hook import wrap

v1 = tf.compat.v1
#: Each is called with the graph in which a queue has just been made.
queue_listeners: list[Callable[[tf.Graph], None]] = []


def runners_of(graph: tf.Graph) -> list[Any]:
    """Every QueueRunner of a graph. Of two that run the same ops, as after `import_meta_graph`, the first."""
    unique: dict[tuple[str, ...], Any] = {}
    for runner in [*graph.get_collection(v1.GraphKeys.QUEUE_RUNNERS), *notes_on(graph, "runners")]:
        unique.setdefault(runner_key(runner), runner)
    return list(unique.values())


def runner_key(runner: Any) -> tuple[str, ...]:
    return tuple(op.name for op in runner.enqueue_ops)


def keys_of(value: ops.Value) -> list[Any] | None:
    """The keys of the dict in which a batch was returned, given its first value."""
    tensor = ops.tensors_of([value])[0]
    return notes_on(tensor.graph, "keys").get(tensor.name)


def _note_keys(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    if isinstance(result, dict) and result and not tf.executing_eagerly():
        tensor = ops.tensors_of(result.values())[0]
        notes_on(tensor.graph, "keys")[tensor.name] = list(result)
    return result


@functools.cache
def install() -> None:
    wrap(queue_input, "_as_original_type")(_note_keys)
    wrap(data_flow_ops.QueueBase, "_dequeue_return_value")(_note_keys)

    @wrap(data_flow_ops.QueueBase, "__init__")
    def note_queue(original: Callable[..., None], queue: Any, *args: Any, **kwargs: Any) -> None:
        original(queue, *args, **kwargs)
        if not tf.executing_eagerly():
            for listener in queue_listeners:
                listener(queue.queue_ref.graph)

    @wrap(v1.train.QueueRunner, "__init__")
    def note_runner(original: Callable[..., None], runner: Any, *args: Any, **kwargs: Any) -> None:
        original(runner, *args, **kwargs)
        notes_on(runner.enqueue_ops[0].graph, "runners")[runner] = None
