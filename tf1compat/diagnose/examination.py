"""Applies the rules for silent faults to one graph, each part of it once."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from tf1compat.diagnose import failures, rules
from tf1compat.diagnose.datafiles import Input, is_remote
from tf1compat.diagnose.finding import Finding, findings
from tf1compat.diagnose.rules import paths
from tf1compat.diagnose.scene import Scene, behind, where
from tf1compat.diagnose.tracing import find_culprit
from tf1compat.diagnose.uses import History, Use
from tf1compat.pipeline import hooks, ops
from tf1compat.pipeline.ops import Op
from tf1compat.pipeline.survey import find_taps

#: The time for one pass of one rule over the data.
SECONDS = 4.0


class Examination:
    def __init__(self, graph: tf.Graph, tell: Callable[[Finding], None]) -> None:
        self._graph, self._tell = graph, tell
        self._scene = Scene(graph, SECONDS)
        self._done: set[object] = set()
        self._faulty_reads: set[Op] = set()
        self.files: set[str] = set()
        self.taps: set[Op] = set()
        #: The places of the pipelines whose data was not reached: it is remote, or comes from Python.
        self.unread: dict[str, None] = {}
        self.was_cut_short = False

    @property
    def scene(self) -> Scene:
        if len(hooks.runners_of(self._graph)) != len(self._scene.wiring.runners):
            self._scene = Scene(self._graph, SECONDS)
        return self._scene

    def of_use(self, use: Use) -> None:
        if not self._is_new(frozenset(use.takes), use.trains, use.fed, bool(use.fetched)):
            return
        self.taps |= use.queues
        for source in use.scene.inputs(use.takes):
            if self._is_new(source.read):
                self._of_input(source)
        for take in use.takes:
            reads = [op for op in use.scene.upstream([take]) if ops.kind(op) in ops.READS]
            sources = [use.scene.input(read) for read in reads]
            if any(not source or is_remote(source.files[0]) for source in sources):
                self.unread[where(take)] = None
        self._apply([self._empty_producers, self._later_failure], use)
        self._apply(rules.SILENT_IN_PIPELINE, use)

    def of_unused(self, is_running: Callable[[Any], bool]) -> None:
        """The pipelines that no step has drawn on yet, such as a validation set's."""
        scene = self.scene
        for taps in find_taps(self._graph, scene.wiring):
            if ops.queue_of(taps[0]) not in self.taps and any(map(is_running, scene.wiring.runners_behind(taps[0]))):
                self.of_use(Use(scene, where(taps[0]), frozenset(taps[:1])))

    def of_history(self, history: History) -> None:
        self._apply(rules.SILENT_IN_STEPS, history)

    def _of_input(self, source: Input) -> None:
        self.files.update(name for name in source.files if not is_remote(name))
        # One cause shows in several ways: a gzip file that is read as plain also has the wrong size.
        if any(self._apply([rule], source) for rule in rules.UNREADABLE) or self._apply(rules.SILENT_IN_FILES, source):
            self._faulty_reads.add(source.read)

    def _empty_producers(self, use: Use) -> Iterator[Finding]:
        return filter(None, (paths.empty_producer(use.scene, queue) for queue in use.scene.queues(use.takes)))

    def _later_failure(self, use: Use) -> Iterator[Finding]:
        """A record that fails, though the steps that are run may never reach it."""
        if self._faulty_reads.intersection(use.scene.upstream(use.takes)) or behind(use.enqueues, ops.PYTHON):
            return
        roots = use.scene.distinct(op for queue in use.queues for op in use.scene.enqueues(queue))
        roots += ops.in_order(
            op for op in use.members if op.type.startswith(("Parse", "DecodeCSV", "DecodeJ", "DecodeP"))
        )
        for root in filter(self._is_new, roots):
            with contextlib.suppress(tf.errors.OpError):
                if culprit := find_culprit(use.scene, root):
                    yield failures.explain_culprit(culprit)
                    return

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _apply(self, family: Iterable[Callable[[Any], Iterable[Finding]]], subject: Any) -> bool:
        """Returns whether there was a fault."""
        found = list(findings(family, subject, lambda: setattr(self, "was_cut_short", True)))
        for finding in found:
            self._tell(finding)
        return any(not finding.is_note for finding in found)
