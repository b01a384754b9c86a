"""What the training description leaves out: the Python around the runs, and what happened before the first step."""

from __future__ import annotations

import linecache
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location, current_user_line, is_user_file
from tf1compat.codegen.training import tracing
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, sessions
from tf1compat.migrate.training.flags import Flags, is_literal
from tf1compat.pipeline import survey
from tf1compat.pipeline.wiring import Wiring
from tf1compat.program import launcher
from tf1compat.program.looking import Looking
from tf1compat.training import notes

_FINDS_LATEST = re.compile(r"\b(latest_checkpoint|get_checkpoint_state)\(")


@dataclass(frozen=True)
class Frame:
    """A frame that was running at the first training step."""

    frame: FrameType
    line: int
    #: Its variables at that moment. The frame itself has them as they were when the script was stopped.
    values: dict[str, Any]
    #: Likewise the plain attributes of its `self`.
    attributes: dict[str, object]

    @property
    def is_users(self) -> bool:
        return is_user_file(self.frame.f_code.co_filename)


class Observer:
    """Make one when the script has imported TensorFlow."""

    def __init__(self) -> None:
        #: The stack of the first training step, outermost first, libraries' frames included.
        self.stack: list[Frame] = []
        #: The variables that the script loaded or assigned before it trained, each with the line that did it.
        self.preset: dict[Op, Location | None] = {}
        #: The folder in which the script looked for its latest checkpoint, if it restored everything from there.
        self.resumed_from: str | None = None
        #: For each of the user's lines that made a run, the sets of tensors that it fed.
        self.feeds: dict[Location | None, set[frozenset[tf.Tensor]]] = defaultdict(set)
        self.flags = Flags()
        tracing.start()
        sessions.on_run.add(Layer.PROGRAM, self._observe)

    def _observe(self, proceed: Callable[[sessions.Run], list[np.ndarray]], run: sessions.Run) -> list[np.ndarray]:
        if Looking.in_job() or threading.current_thread().daemon:
            return proceed(run)
        self.feeds[current_user_line()].add(frozenset(reference.deref() for reference in run.feeds))
        is_training = run.once(_note_batches)
        if not self.stack and is_training:
            self.stack = [Frame(frame, frame.f_lineno, dict(frame.f_locals), _attributes(frame)) for frame in _frames()]
            self.flags.is_training = True
        elif not self.stack:
            self._note_writes(run)
        return proceed(run)

    def _note_writes(self, run: sessions.Run) -> None:
        # A Supervisor that finds a checkpoint in its own folder resumes from it, and so will the new program.
        if any(frame.f_code.co_name == "_restore_checkpoint" for frame in _frames()):
            return
        if folder := _folder_resumed_by(run):
            self.resumed_from = folder
            return
        graph = run.session.graph
        collected = [*graph.get_collection("variables"), *graph.get_collection("local_variables")]
        initializers = {variable.initializer for variable in collected}
        for write in filter(steps.writes_variable, run.needed_ops()):
            if write not in initializers or write.inputs[1].name in run.fed_names:
                self.preset[steps.written_variable(write)] = current_user_line()


def _folder_resumed_by(run: sessions.Run) -> str | None:
    """The folder, if this run restores every variable from a checkpoint that the script found to be its latest."""
    needed = run.needed_ops()
    if not any(ops.kind(op) == "Restore" for op in needed) or len(run.feeds) != 1:
        return None
    restored = {steps.written_variable(op) for op in needed if steps.writes_variable(op)}
    if not restored >= {each.op for each in run.session.graph.get_collection("variables")}:
        return None
    callers = {frame.f_code.co_filename for frame in _frames() if is_user_file(frame.f_code.co_filename)}
    if not any(_FINDS_LATEST.search(line) for file in callers for line in linecache.getlines(file)):
        return None
    prefix = os.path.normpath(tf.compat.as_str(np.asarray(next(iter(run.feeds.values()))).item()))
    folder = os.path.dirname(prefix) or "."
    return folder if os.path.normpath(tf.train.latest_checkpoint(folder) or "") == prefix else None


def _note_batches(run: sessions.Run) -> bool:
    """Whether a run trains. If so, have its description take each batch where the written dataset will end."""
    if not steps.is_training_step(run.needed_ops()):
        return False
    graph = run.session.graph
    behind = steps.needed_ops([*run.fetched, *run.targets], run.fed_names, stop_at=ops.DEQUEUES_AND_READS)
    for dequeue in filter(survey.dequeues_data, ops.in_order(behind)):
        batch = survey.batch_of(dequeue, Wiring.of(graph))
        notes.of(graph).batches.append(batch if tf.nest.is_nested(batch) else (batch,))
    return True


def _attributes(frame: FrameType) -> dict[str, object]:
    owner = frame.f_locals.get("self") if is_user_file(frame.f_code.co_filename) else None
    return {f"self.{name}": value for name, value in getattr(owner, "__dict__", {}).items() if is_literal(value)}


def _frames() -> list[FrameType]:
    """The script's stack, without whatever started it."""
    frame: FrameType | None = sys._getframe(1)
    found = []
    while frame and frame.f_code is not launcher.execute.__code__:
        found.append(frame)
        frame = frame.f_back
    return found[::-1]
