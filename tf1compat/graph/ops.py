"""The kinds of op that input pipelines are made of, and ways to walk between them."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeAlias

import tensorflow as tf

from tf1compat._locations import Location, innermost_user_line
from tf1compat._messages import Unsupported
from tf1compat.graph.internals import creation_order

Op: TypeAlias = tf.Operation
Value: TypeAlias = tf.Tensor | tf.SparseTensor

QUEUES = {"FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue", "PriorityQueue"}
ENQUEUES = {"QueueEnqueue", "QueueEnqueueMany"}
DEQUEUES = {"QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"}
READS = {"ReaderRead", "ReaderReadUpTo"}
COUNTERS = {"CountUpTo", "ResourceCountUpTo"}
DEQUEUES_AND_READS = DEQUEUES | READS
#: The ops that give the next element each time they run. Everything between two of them is a function.
ELEMENT_SOURCES = DEQUEUES_AND_READS | COUNTERS
#: TensorFlow 1 raised any smaller epsilon of a fused batch norm to this, the least that cuDNN took.
LEAST_FUSED_EPSILON = 1.001e-5
VARIABLES = {"Variable", "VarHandleOp"}
TABLE_INITIALIZERS = {"InitializeTable", "InitializeTableFromTextFile", "LookupTableImport"}
PYTHON = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}
RANDOM = {
    "RandomUniform", "RandomUniformInt", "RandomStandardNormal", "TruncatedNormal", "ParameterizedTruncatedNormal",
    "RandomShuffle", "RandomGamma", "RandomPoisson", "RandomCrop", "Multinomial", "SampleDistortedBoundingBox",
    "UniformCandidateSampler", "LogUniformCandidateSampler", "FixedUnigramCandidateSampler",
}  # fmt: skip
SWITCHES = {"Switch", "RefSwitch"}
FUNCTIONAL = {"If", "While", "Case", "StatefulPartitionedCall"}


def kind(op: Op) -> str:
    """The op's type without its version, so that QueueDequeueV2 is a QueueDequeue."""
    name: str = op.type
    return name[:-2] if name[-2:] in ("V2", "V3", "V4") else name


def is_random(op: Op) -> bool:
    """Whether `op` draws random numbers."""
    return kind(op) in RANDOM


def op_of(fetch: Op | tf.Tensor) -> Op:
    """The op itself, or the one that computes a tensor."""
    return fetch if isinstance(fetch, tf.Operation) else fetch.op


def location(op: Op) -> Location | None:
    """The user's line that made `op`."""
    return innermost_user_line(op.traceback or ())


def declined(op: Op, reason: str, next_step: str) -> Unsupported:
    """The error that says why `op` can't be translated, at the user's line that made it."""
    return Unsupported(f"{location(op) or op.name}: {reason}", next_step)


def tensors_of(values: Iterable[Value]) -> list[tf.Tensor]:
    """Flatten values into dense tensors: three for each sparse one."""
    flat = []
    for value in values:
        flat += [value.indices, value.values, value.dense_shape] if isinstance(value, tf.SparseTensor) else [value]
    return flat


def parents(op: Op) -> list[Op]:
    """The ops that `op` depends on directly, through data or control edges."""
    return [tensor.op for tensor in op.inputs] + list(op.control_inputs)


def consumers(op: Op) -> list[Op]:
    """The ops that read an output of `op`."""
    return [consumer for tensor in op.outputs for consumer in tensor.consumers()]


def reachable(start: Iterable[Op], neighbours: Callable[[Op], Iterable[Op]]) -> set[Op]:
    """`start`, and every op that repeated calls of `neighbours` lead to."""
    found = set(start)
    pending = list(found)
    while pending:
        for op in neighbours(pending.pop()):
            if op not in found:
                found.add(op)
                pending.append(op)
    return found


def ancestors(start: Iterable[Op], stop_at: Collection[str] = ()) -> set[Op]:
    """`start` and all that it needs. Ops of the kinds in `stop_at` are included, but not looked behind."""
    return reachable(start, lambda op: () if kind(op) in stop_at else parents(op))


def descendants(start: Iterable[Op], among: Iterable[Op]) -> set[Op]:
    """`start` and whichever of `among` need it, through data or control edges."""
    children = defaultdict(list)
    for op in among:
        for parent in parents(op):
            children[parent].append(op)
    return reachable(start, children.__getitem__)


def in_order(ops: Iterable[Op]) -> list[Op]:
    """Sort so that inputs come first, and otherwise as the script made them."""
    members = set(ops)
    waiting = {op: {p for p in parents(op) if p in members and p.type != "NextIteration"} for op in members}
    children = defaultdict(list)
    for op, needs in waiting.items():
        for parent in needs:
            children[parent].append(op)
    ready = sorted((creation_order(op), op) for op, needs in waiting.items() if not needs)
    ordered = []
    while ready:
        op = heapq.heappop(ready)[1]
        ordered.append(op)
        for child in children[op]:
            waiting[child].remove(op)
            if not waiting[child]:
                heapq.heappush(ready, (creation_order(child), child))
    return ordered


def guarded(ordered: Iterable[Op]) -> set[Op]:
    """The ops inside a TF1 `cond` or `while_loop`, whose outputs may never be produced.

    `ordered` must have inputs first. Each op is given a set of guards: the (predicate, branch) pairs and the loop
    frames that it lies in. A Switch or Enter adds one, and a Merge or Exit takes it away.
    """
    guards: dict[Op, frozenset[object]] = {}

    def of_tensor(tensor: tf.Tensor) -> frozenset[object]:
        inherited = guards.get(tensor.op, frozenset())
        if tensor.op.type in SWITCHES and tensor.op.inputs[1].op.type != "LoopCond":
            return inherited | {(_behind_identities(tensor.op.inputs[1]).name, tensor.value_index)}
        return inherited

    ops = list(ordered)
    for op in ops:
        incoming = [of_tensor(tensor) for tensor in op.inputs if tensor.op.type != "NextIteration"]
        if op.type in ("Merge", "RefMerge"):
            guards[op] = frozenset.intersection(*incoming)
            if len(op.inputs) == 1:
                # A choice among one branch, as slim's preprocessing makes in its fast mode, ends at its Merge too.
                guards[op] -= _last_switches(op.inputs[0], guards)
            continue
        guards[op] = frozenset().union(*incoming, *(guards.get(p, frozenset()) for p in op.control_inputs))
        if op.type in ("Enter", "RefEnter"):
            guards[op] |= {op.get_attr("frame_name")}
        elif op.type in ("Exit", "RefExit"):
            # An Exit's input is the loop's Switch, whose data comes from the Merge of an Enter.
            merge = op.inputs[0].op.inputs[0].op
            guards[op] -= {p.get_attr("frame_name") for p in parents(merge) if p.type.endswith("Enter")}
    return {op for op in ops if guards[op] or op.type in SWITCHES}


def _last_switches(tensor: tf.Tensor, known: Collection[Op]) -> set[object]:
    """The guards that the nearest Switches behind a tensor add."""
    between = reachable([tensor.op], lambda op: () if op.type in SWITCHES else [p for p in parents(op) if p in known])
    return {(_behind_identities(op.inputs[1]).name, side) for op in between if op.type in SWITCHES for side in (0, 1)}


def _behind_identities(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


_PASS_THROUGH = SWITCHES | {"Identity", "Enter", "RefEnter"}


def origin(tensor: tf.Tensor) -> tf.Tensor:
    """The tensor that `tensor` is a copy of, behind any Identity, Switch and Enter ops."""
    while tensor.op.type in _PASS_THROUGH:
        tensor = tensor.op.inputs[0]
    return tensor


def users(handle: Op) -> Iterator[Op]:
    """The ops that work on a queue, reader or table, inside control flow too."""
    for op in reachable([handle], lambda op: consumers(op) if op is handle or op.type in _PASS_THROUGH else ()):
        if op is not handle and op.type not in _PASS_THROUGH:
            yield op


def queue_of(op: Op) -> Op:
    """The queue that an enqueue, dequeue or read works on."""
    return origin(op.inputs[1 if kind(op) in READS else 0]).op


def seeds_of(op: Op) -> tuple[int, int] | None:
    """The graph-level and op-level seeds of a random op or shuffle queue; None if it is unseeded."""
    seeds = op.get_attr("seed"), op.get_attr("seed2")
    return seeds if any(seeds) else None
