"""From the runs that a script made to a `Training`."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import Unsupported, counted
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import creation_order
from tf1compat.graph.ops import Op
from tf1compat.training import inputs, notes
from tf1compat.training.description import Average, Call, Optimizer, Role, Run, Training, Variable
from tf1compat.training.rhythm import Rhythm, rhythm_of

Keys = tf.compat.v1.GraphKeys
#: The constructor's name for those inputs of an optimizer's kernel that have another.
_KERNEL_SETTINGS = {"lr": "learning_rate", "alpha": "learning_rate"}
_NOT_SETTINGS = {"grad", "delta", "indices", "beta1_power", "beta2_power"}


def variables_of(graph: tf.Graph) -> list[tf.Variable]:
    """The variables in any of a graph's collections, in the order that they were made."""
    collected = (each for key in graph.get_all_collection_keys() for each in graph.get_collection(key))
    unique = {each.op: each for each in collected if isinstance(each, tf.Variable)}
    return [unique[op] for op in sorted(unique, key=creation_order)]


def _local_variables(graph: tf.Graph) -> set[Op]:
    return {each.op for each in graph.get_collection(Keys.LOCAL_VARIABLES)}


def lift_run(fetches: Sequence[Op | tf.Tensor], feeds: Sequence[tuple[tf.Tensor, int]], where: Location | None) -> Run:
    """Describe one `sess.run`. `feeds` has each fed tensor, with the rank of its value."""
    graph, fed = fetches[0].graph, tuple(tensor.name for tensor, _ in feeds)
    batches = inputs.batches_of(fetches, fed)
    given = {*fed, *(tensor.name for _, nest in batches for tensor in inputs.tensors_in(nest))}
    needed = steps.needed_ops(fetches, given)
    local = _local_variables(graph)
    all_writes = [op for op in ops.in_order(needed) if steps.writes_variable(op)]
    writes = [op for op in all_writes if steps.written_variable(op) not in local]
    updates = steps.training_updates(needed)
    # Summaries may read a part of the batch that training ignores.
    working = steps.needed_ops(all_writes, given) if updates else needed
    read = {tensor.name for op in working for tensor in op.inputs}
    objectives = [
        objective
        for objective in notes.of(graph).objectives
        if any(values_of(gradient).op in working for gradient in objective.gradients.values())
    ]
    return Run(
        fetches=tuple(fetches),
        inputs=inputs.inputs_of(batches, feeds, read),
        batches=tuple(nest for _, nest in batches),
        fed=fed,
        needed=frozenset(needed),
        writes=tuple(all_writes if updates or _takes_gradients(needed) else writes),
        updates=tuple(updates),
        objectives=tuple(objectives),
        location=where,
    )


def _takes_gradients(needed: Iterable[Op]) -> bool:
    return any(map(steps.is_gradient, needed))


def values_of(gradient: tf.Tensor | tf.IndexedSlices) -> tf.Tensor:
    return gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient


def may_be_assigned(op: Op) -> bool:
    """Whether this is a variable, other than the one in which `optimize_loss` keeps a constant rate to itself."""
    return ops.kind(op) in ops.VARIABLES and not op.name.endswith("OptimizeLoss/learning_rate")


def has_batch(call: Call) -> bool:
    return all(each.tensor.name in call.values for each in call.run.inputs)


def training_rhythm(calls: Sequence[Call]) -> Rhythm | None:
    """The rhythm of those among `calls` that train."""
    return rhythm_of([call.run.updates for call in calls if call.run.updates])


def lift(
    session: tf.compat.v1.Session, calls: Sequence[Call], evaluations: Sequence[Call], start: dict[str, np.ndarray]
) -> Training:
    """Describe the loop that made `calls`, which are all the runs that wrote a variable, in order."""
    first = next(call.run for call in calls if call.run.updates)
    rhythm = training_rhythm(calls)
    if not rhythm:
        raise Unsupported(
            f"{first.location}: the script's training runs come in no regular order",
            "One pass of its loop must make the same runs each time. Give it arguments under which it does.",
        )
    seen = _split(calls, rhythm)
    recorded = next((number for number, step in enumerate(seen) if not all(map(has_batch, step))), len(seen))
    if not recorded:
        raise Unsupported(
            f"{first.location}: the loop settles into a regular order only after {counted(rhythm.start, 'run')}",
            "Give the script arguments that shorten its warm-up.",
        )
    regular = set.intersection(*({call.run for call in step} for step in seen))
    writes = {write for run in regular for write in run.writes}
    optimizers = notes.of(session.graph).optimizers + _from_kernels(session.graph)
    active = tuple(each for each in optimizers if writes.intersection(each.writes))
    averages = tuple(filter(None, map(_as_average, ops.in_order(writes))))
    remarks = []
    if rhythm.start:
        remarks.append(f"The first {counted(rhythm.start, 'training run')} came in another order, and were left out.")
    if sum(bool(call.run.updates) for call in calls) - rhythm.stop >= rhythm.period:
        remarks.append(f"After {counted(len(seen), 'step')} the script trains in another order, which was left out.")
    return Training(
        session=session,
        variables=_classify(session.graph, regular, active, averages, start),
        optimizers=active,
        idle_optimizers=tuple(each for each in optimizers if each not in active),
        averages=averages,
        steps=seen,
        recorded=recorded,
        evaluations=tuple(evaluations),
        start=start,
        notes=tuple(remarks),
    )


def _split(calls: Sequence[Call], rhythm: Rhythm) -> tuple[tuple[Call, ...], ...]:
    """Cut `calls` into steps. A run that trains nothing goes with the step before, unless it led the first one."""
    training = [index for index, call in enumerate(calls) if call.run.updates]
    leading = {call.run.writes for call in calls[: training[0]]}

    def start_of(number: int) -> int:
        if number >= len(training):
            return len(calls)
        index = training[number]
        while index and not calls[index - 1].run.updates and calls[index - 1].run.writes in leading:
            index -= 1
        return index

    starts = [start_of(number) for number in range(rhythm.start, rhythm.stop + 1, rhythm.period)]
    found = [tuple(calls[begin:end]) for begin, end in itertools.pairwise(starts)]
    # What came before the first training run is set-up, unless the loop does it again.
    later = {call.run for step in found[1:] for call in step}
    set_up = training[rhythm.start] - starts[0]
    found[0] = (*(call for call in found[0][:set_up] if call.run in later), *found[0][set_up:])
    # The script was stopped in the last step, perhaps before the runs that follow its training.
    if len(found) > 1 and len(found[-1]) < min(map(len, found[:-1])):
        found.pop()
    return tuple(found)


def _from_kernels(graph: tf.Graph) -> list[Optimizer]:
    """The optimizers that were not noted, such as Keras's or an imported graph's, as far as their kernels tell."""
    noted = {write for each in notes.of(graph).optimizers for write in each.writes}
    groups = defaultdict(list)
    for op in graph.get_operations():
        if steps.is_optimizer_update(op) and steps.writes_variable(op) and op not in noted:
            groups[ops.kind(op).rpartition("Apply")[2], ops.location(op)].append(op)
    found = []
    for (kind, _), kernels in groups.items():
        named = [_named_inputs(kernel) for kernel in kernels]
        gradients = {}
        for kernel, given in zip(kernels, named, strict=True):
            gradient = given["grad"] if "grad" in given else given["delta"]
            is_sparse = "indices" in given
            gradients[steps.written_variable(kernel).name] = (
                tf.IndexedSlices(gradient, given["indices"]) if is_sparse else gradient
            )
        settings = {
            _KERNEL_SETTINGS.get(name, name): tensor
            for name, tensor in named[0].items()
            if name not in _NOT_SETTINGS and not _is_handle(tensor)
        }
        is_nesterov = "use_nesterov" in kernels[0].node_def.attr and kernels[0].get_attr("use_nesterov")
        flags = frozenset(["use_nesterov"] if is_nesterov else [])
        found.append(Optimizer(kind, None, settings, flags, gradients, None, tuple(kernels)))
    return found


def _named_inputs(kernel: Op) -> dict[str, tf.Tensor]:
    return {argument.name: tensor for argument, tensor in zip(kernel.op_def.input_arg, kernel.inputs, strict=True)}


def _is_handle(tensor: tf.Tensor) -> bool:
    return tensor.dtype == tf.resource or tensor.dtype != tensor.dtype.base_dtype


def variable_read_by(tensor: tf.Tensor) -> Op | None:
    """The variable whose value `tensor` is, if it is one's."""
    op = ops.origin(tensor).op
    op = ops.origin(op.inputs[0]).op if op.type == "ReadVariableOp" else op
    return op if ops.kind(op) in ops.VARIABLES else None


def _as_average(write: Op) -> Average | None:
    """Recognise `average -= (average - variable) * share`, which is how ExponentialMovingAverage writes it."""
    if write.type not in ("AssignSub", "AssignSubVariableOp"):
        return None
    product = ops.origin(write.inputs[1]).op
    if product.type != "Mul" or product.inputs[0].op.type != "Sub":
        return None
    average, variable = map(variable_read_by, product.inputs[0].op.inputs)
    if variable is None or average is not steps.written_variable(write):
        return None
    return Average(average.name, variable.name, product.inputs[1], write)


def _slots(optimizers: Iterable[Optimizer], by_name: Mapping[str, tf.Variable]) -> dict[str, tuple[str | None, str]]:
    """By name, each slot's variable and the optimizer's word for it."""
    found: dict[str, tuple[str | None, str]] = {}
    for optimizer in optimizers:
        for kernel in filter(steps.is_optimizer_update, optimizer.writes):
            for word, tensor in list(_named_inputs(kernel).items())[1:]:
                if _is_handle(tensor):
                    found[ops.origin(tensor).op.name] = steps.written_variable(kernel).name, word
                elif word.endswith("_power") and (power := variable_read_by(tensor)):
                    found[power.name] = None, word
        if optimizer.source:
            for variable in optimizer.source.variables():
                found[variable.op.name] = None, variable.op.name.rpartition("/")[2].rstrip("_0123456789")
            for name in optimizer.gradients.keys() & by_name.keys():
                for word in optimizer.source.get_slot_names():
                    if (slot := optimizer.source.get_slot(by_name[name], word)) is not None:
                        found[slot.op.name] = name, word
    return found


def _classify(
    graph: tf.Graph,
    runs: Collection[Run],
    optimizers: Sequence[Optimizer],
    averages: Sequence[Average],
    start: Mapping[str, np.ndarray],
) -> tuple[Variable, ...]:
    by_name = {each.op.name: each for each in variables_of(graph) if each.op.name in start}
    with graph.as_default():
        slots = _slots([*notes.of(graph).optimizers, *optimizers], by_name)
    averaged = {each.name: each.of for each in averages}
    written = {steps.written_variable(write).name for run in runs for write in run.writes}
    updated = {steps.written_variable(write).name for run in runs for write in run.updates}
    differentiated = {name for each in optimizers for name in each.gradients}
    differentiated |= {name for run in runs for each in run.objectives for name in each.gradients}
    trainable = {each.op.name for each in graph.get_collection(Keys.TRAINABLE_VARIABLES)}
    local = {op.name for op in _local_variables(graph)}
    counters = {each.global_step for each in optimizers}
    of_gradients = ops.reachable((op for run in runs for op in run.needed if steps.is_gradient(op)), ops.consumers)
    # A hand-written optimizer's momentum, or gradients that are summed over several batches.
    own_slots = {steps.written_variable(write).name for run in runs for write in of_gradients.intersection(run.writes)}

    def role_of(name: str, source: tf.Variable) -> Role:
        if name in slots:
            return Role.SLOT
        if name in local:
            return Role.LOCAL
        if name not in written:
            return Role.FIXED
        if name in counters or (source.shape.rank == 0 and source.dtype.is_integer):
            return Role.COUNTER
        if name in averaged:
            return Role.AVERAGE
        if name in differentiated or (name in updated and name in trainable):
            return Role.WEIGHT
        return Role.SLOT if name in own_slots else Role.STATISTIC

    found = [
        Variable(name, source, role_of(name, source), np.shape(start[name]), averaged.get(name))
        for name, source in by_name.items()
    ]
    return tuple(
        dataclasses.replace(each, of=slots[each.name][0], slot=slots[each.name][1]) if each.name in slots else each
        for each in found
    )


def forget_bias_of(bias: Op) -> float:
    """What an LSTM cell adds to its forget gate at every step, given the op of its bias. 0 for any other variable."""
    for user in ops.users(bias):
        for op in ops.users(user) if user.type == "ReadVariableOp" else [user]:
            if op.type in ("LSTMBlockCell", "BlockLSTM"):
                return float(op.get_attr("forget_bias"))
            splits = [each for each in ops.consumers(op) if each.type == "Split" and len(each.outputs) == 4]
            for addition in (each for split in splits for each in split.outputs[2].consumers()):
                added = ops.origin(addition.inputs[-1]).op
                if ops.kind(addition) == "Add" and added.type == "Const":
                    return float(tf.make_ndarray(added.get_attr("value")))
    return 0.0
