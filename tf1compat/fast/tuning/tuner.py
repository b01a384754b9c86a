"""Watches each kind of training step, has it tuned once it has proved to repeat, and then runs the tuned form."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import Error, Unsupported, say
from tf1compat._progress import progress
from tf1compat.fast import report
from tf1compat.fast.tuning import one_thread, trial
from tf1compat.fast.tuning.step import Outline, Shape, cannot_tune, input_name
from tf1compat.graph import hidden, ops, steps
from tf1compat.graph.internals import callable_options, session_callable, session_config, with_its_op
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, sessions
from tf1compat.hooks.sessions import Run, Session

Proceed = Callable[[Run], list[np.ndarray]]
#: A step is tuned when it is run for this time.
_REPEATS = 30
_LEAST_WEIGHTS = 10_000
#: The trial holds five copies of the variables.
_MOST_VARIABLE_BYTES = 512 << 20
_MOST_TUNED_IN_A_SESSION = 6
_one_at_a_time = threading.RLock()
_is_on = False


def install(is_on: bool) -> None:
    """Tune the steps of every session of the script, or stop doing so. Safe to repeat."""
    global _is_on
    _is_on = is_on
    sessions.on_run.add(Layer.TUNE, _run)
    sessions.on_close.add(Layer.TUNE, _close)


def _close(proceed: Callable[[Session], None], session: Session) -> None:
    """A tuned step refers to its session, whose variables would otherwise stay until the next collection."""
    vars(session).pop("_tf1compat_tuning", None)
    proceed(session)


def _run(proceed: Proceed, run: Run) -> list[np.ndarray]:
    if run.is_fixed or run.has_options or not _is_on:
        return proceed(run)
    kinds = vars(run.session).setdefault("_tf1compat_tuning", {})
    kind = kinds.get(run.key) or _new_kind(kinds, run)
    if kind.tuned:
        return kind.tuned.run(proceed, run)
    if kind.count < _REPEATS and kind.note(run):
        return _tune(proceed, run, kind, sum(each.was_tried for each in list(kinds.values())))
    return proceed(run)


class _Kind:
    """The runs that fetch and feed the same tensors."""

    def __init__(self) -> None:
        self.count = 0
        #: By name, what the values of each fed tensor have had in common.
        self.shapes: dict[str, Shape] = {}
        self.was_tried = False
        self.tuned: _Tuned | None = None
        self._counter = itertools.count(1)

    def note(self, run: Run) -> bool:
        """True for the one run that is to be tuned."""
        for reference, value in run.feeds.items():
            name = reference.deref().name
            pairs = zip(self.shapes.get(name, value.shape), value.shape, strict=False)
            self.shapes[name] = tuple(old if old == new else None for old, new in pairs)
        self.count = count = next(self._counter)
        return count == _REPEATS


def _new_kind(kinds: dict[object, _Kind], run: Run) -> _Kind:
    if len(kinds) > sessions.MOST_KINDS_OF_RUN:
        for key in [key for key, kind in list(kinds.items()) if not kind.was_tried]:
            kinds.pop(key, None)
    return kinds.setdefault(run.key, _Kind())


def _tune(proceed: Proceed, run: Run, kind: _Kind, tried_before: int) -> list[np.ndarray]:
    """Take this step as it is, and prepare a faster form for the next."""
    updates = steps.training_updates(run.needed_ops())
    if not updates:
        return proceed(run)
    entry = report.step_entry([each.name for each in (*run.targets, *run.fetched)], current_user_line())
    try:
        _check_worth_trying(run, updates, tried_before)
        outline = Outline(run, kind.shapes)
        variables = _values_of(outline.variables, run)
    except Exception as error:
        report.record_step(entry, reason=error.args[0] if isinstance(error, Error) else report.in_brief(error))
        return proceed(run)
    kind.was_tried = True
    more = [tensor for tensor in outline.taken if not any(tensor is each for each in run.fetched)]
    results = proceed(run.changed([*run.fetched, *more], run.targets, run.feeds))
    values = dict(zip((tensor.name for tensor in (*run.fetched, *more)), results, strict=True))
    values |= {reference.deref().name: value for reference, value in run.feeds.items()}
    inputs = {f"{input_name(t)}:0": _as_feed(values[t.name], t) for t in (*outline.fed, *outline.taken)}
    try:
        with _one_at_a_time, progress("trying faster forms of the step", len(trial.REWRITES)) as advance:
            outcome = trial.best_form(outline, trial.Sample(inputs, variables, session_config(run.session)), advance)
            kind.tuned = _Tuned(outcome, run) if outcome.kept else None
    except Exception as error:
        report.record_step(entry, reason=f"its faster form could not be built ({report.in_brief(error)})")
    else:
        _tell(entry, outcome)
    return results[: len(run.fetched)]


def _tell(entry: report.Entry, outcome: trial.Outcome) -> None:
    reason = f"{outcome.gain:.2f} times as fast in a trial" if outcome.kept else "no rewrite makes it faster"
    report.record_step(entry, reason=reason, rewrites=outcome.kept, refused=outcome.refused)
    if outcome.kept:
        where = f"{entry['location']}: " if entry["location"] else ""
        say(
            f"{where}this step now runs with {' and '.join(outcome.kept)}, {reason}",
            "Its rounding differs from here on. --exact turns this off.",
        )


def _as_feed(value: object, tensor: tf.Tensor) -> np.ndarray:
    return np.array(value, tensor.dtype.as_numpy_dtype)


def _check_worth_trying(run: Run, updates: Sequence[Op], tried_before: int) -> None:
    if run.session.sess_str or len(run.session.list_devices()) > 1:
        raise Unsupported("its session has more devices than one CPU")
    if tried_before >= _MOST_TUNED_IN_A_SESSION:
        raise Unsupported(f"{tried_before} other steps of its session have been tried")
    variables = {steps.written_variable(update) for update in updates if steps.writes_variable(update)}
    if sum(map(_numbers_in, variables)) < _LEAST_WEIGHTS:
        raise Unsupported(f"it trains fewer than {_LEAST_WEIGHTS:,} weights")


def _numbers_in(variable: Op) -> int:
    is_declared = ops.kind(variable) in ops.VARIABLES
    return (tf.TensorShape(variable.get_attr("shape")).num_elements() or 0) if is_declared else 0


def _values_of(variables: Sequence[Op], run: Run) -> dict[str, np.ndarray]:
    if sum(_numbers_in(each) * each.get_attr("dtype").size for each in variables) > _MOST_VARIABLE_BYTES:
        raise Unsupported(f"its variables take more than {_MOST_VARIABLE_BYTES >> 20} MiB")
    values = sessions.execute(Run(run.session, list(map(_value_of, variables)), [], {}))
    return {variable.name: np.array(value) for variable, value in zip(variables, values, strict=True)}


def _value_of(variable: Op) -> tf.Tensor:
    if variable.type != "VarHandleOp":
        return variable.outputs[0]
    for op in ops.in_order(ops.consumers(variable)):
        if op.type == "ReadVariableOp" and not op.control_inputs:
            return op.outputs[0]
    raise cannot_tune(variable, "can't be read without running other ops")


class _Tuned:
    """A step's best form, added to the script's graph out of sight and joined to the ops that were kept."""

    def __init__(self, outcome: trial.Outcome, run: Run) -> None:
        step, outline = outcome.step, outcome.step.outline
        self._scope = scope = hidden.add(outline.graph, step.definition())
        self._fed = [(tensor.ref(), outline.shapes[tensor.name]) for tensor in outline.fed]
        results = [scope + result.name for result in step.results]
        options = callable_options(
            feed=[f"{scope}{input_name(tensor)}:0" for tensor in outline.fed],
            fetch=results[: len(outline.fetched)],
            target=[scope + step.done.name],
        )
        for tensor in outline.taken:
            options.tensor_connection.add(from_tensor=tensor.name, to_tensor=f"{scope}{input_name(tensor)}:0")
        for name, tensor in zip(results[len(outline.fetched) :], outline.given, strict=True):
            options.tensor_connection.add(from_tensor=name, to_tensor=tensor.name)
        prepare = one_thread.prepared if trial.ONE_THREAD in outcome.kept else session_callable
        self._call = prepare(run.session, options)

    def run(self, proceed: Proceed, run: Run) -> list[np.ndarray]:
        """A batch of another shape, such as an epoch's last, goes to the script's own ops."""
        values = []
        for reference, shape in self._fed:
            value = run.feeds[reference]
            if value.shape != shape and not tf.TensorShape(shape).is_compatible_with(value.shape):
                return proceed(run)
            values.append(value)
        try:
            return self._call(*values)
        except tf.errors.OpError as error:
            message, error_type = error.message.replace(self._scope, ""), type(error)
        raise with_its_op(run.session, error_type(None, None, message))
