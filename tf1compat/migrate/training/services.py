"""What a Supervisor, a monitored session, slim or an Estimator did around the script's loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.codegen.training.layers import class_names
from tf1compat.migrate.training import values
from tf1compat.migrate.training.observing import Frame

#: Hooks that only report on speed, or check what the new loop has no need to.
_NEEDLESS_HOOKS = {"StepCounterHook", "_StopAtCheckpointStepHook", "FinalOpsHook", "_DatasetInitializerHook"}


@dataclass
class Services:
    #: Where checkpoints and summaries go, and where training resumes from.
    folder: str | None = None
    checkpoint_name: str = "model.ckpt"
    save_seconds: float | None = None
    save_steps: int | None = None
    keep: int | None = 5
    summary: tf.Tensor | None = None
    summary_seconds: float | None = None
    summary_steps: int | None = None
    #: The global step at which training stops.
    last_step: int | None = None
    #: Or how many steps it takes from wherever it starts.
    more_steps: int | None = None
    #: Whether the end of the data ends training without an error.
    ends_with_data: bool = False
    log_steps: int = 100
    stops_at_nan: bool = False
    #: Whether a library runs the loop, and the script has none.
    owns_loop: bool = False
    #: What could not be carried over, by its line.
    left_out: dict[Location, str] = field(default_factory=dict)


def services_of(stack: list[Frame]) -> Services:
    services = Services()
    where = next(Location(each.frame.f_code.co_filename, each.line) for each in reversed(stack) if each.is_users)
    for value in _objects(stack):
        services.ends_with_data |= not {"Supervisor", "_HookedSession"}.isdisjoint(class_names(value))
        if "Supervisor" in class_names(value):
            _add_supervisor(services, value)
        elif "_HookedSession" in class_names(value):
            for hook in value._hooks:
                _add_hook(services, hook, where)
    for each in stack:
        name, module = each.frame.f_code.co_name, each.frame.f_globals.get("__name__", "")
        if name == "train" and module == "tf_slim.learning":
            services.owns_loop, services.stops_at_nan = True, True
            services.last_step, services.log_steps = (
                each.values["number_of_steps"],
                each.values["log_every_n_steps"] or 100,
            )
            if values.is_users(each.values["train_step_fn"]):
                services.left_out[where] = "the `train_step_fn` that slim was given"
        elif not each.is_users and name in ("_train_with_estimator_spec", "basic_train_loop"):
            services.owns_loop = True
    return services


def _objects(stack: list[Frame]) -> Iterator[Any]:
    seen = set()
    for frame in stack:
        for value in frame.values.values():
            attributes = vars(value).values() if hasattr(value, "__dict__") and values.is_users(type(value)) else ()
            for each in (value, *attributes):
                if id(each) not in seen:
                    seen.add(id(each))
                    yield each


def _add_supervisor(services: Services, supervisor: Any) -> None:
    services.folder = supervisor._logdir
    if supervisor.save_path and supervisor.saver:
        services.checkpoint_name = supervisor.save_path.rpartition("/")[2]
        services.save_seconds, services.keep = supervisor.save_model_secs or None, supervisor.saver._max_to_keep
    if supervisor.summary_writer and supervisor.save_summaries_secs:
        services.summary, services.summary_seconds = supervisor.summary_op, supervisor.save_summaries_secs


def _add_hook(services: Services, hook: Any, where: Location) -> None:
    name = type(hook).__name__
    if values.is_users(type(hook)):
        methods = [each.__code__ for each in vars(type(hook)).values() if hasattr(each, "__code__")]
        place = Location(methods[0].co_filename, methods[0].co_firstlineno) if methods else where
        services.left_out[place] = f"the hook `{name}` works on the session"
    elif name == "StopAtStepHook":
        services.last_step, services.more_steps = hook._last_step, hook._num_steps
    elif name == "CheckpointSaverHook":
        services.folder, services.checkpoint_name = hook._checkpoint_dir, hook._save_path.rpartition("/")[2]
        services.save_seconds, services.save_steps = hook._timer._every_secs, hook._timer._every_steps
    elif name == "SummarySaverHook":
        services.folder = services.folder or hook._output_dir
        services.summary = next(iter(hook._get_summary_op() or ()), None)
        services.summary_seconds, services.summary_steps = hook._timer._every_secs, hook._timer._every_steps
    elif name == "NanTensorHook":
        services.stops_at_nan = True
    elif name == "LoggingTensorHook":
        services.log_steps = getattr(hook._timer, "_every_steps", None) or services.log_steps
    elif name not in _NEEDLESS_HOOKS:
        services.left_out[where] = f"the hook `{name}` works on the session"
