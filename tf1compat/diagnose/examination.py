"""Applies the rules for silent faults to one graph, each part of it once."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator

import tensorflow as tf

from tf1compat.diagnose import failures, rules
from tf1compat.diagnose.datafiles import Input, is_remote
from tf1compat.diagnose.finding import Finding, Subject, findings
from tf1compat.diagnose.input_graph import InputGraph, behind, where
from tf1compat.diagnose.rules import paths
from tf1compat.diagnose.tracing import find_culprit
from tf1compat.diagnose.uses import History, Use
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.runners import QueueRunner
from tf1compat.pipeline.survey import find_last_dequeues

#: The time for one pass of one rule over the data.
SECONDS = 4.0


class Examination:
    """Looks for faults that raise no error in one graph's pipelines, and passes each finding to `tell`."""

    def __init__(self, graph: tf.Graph, tell: Callable[[Finding], None]) -> None:
        self._graph, self._tell = graph, tell
        self._input_graph = InputGraph(graph, SECONDS)
        self._done: set[object] = set()
        self._faulty_reads: set[Op] = set()
        self.files: set[str] = set()
        self.last_dequeues: set[Op] = set()
        #: The places of the pipelines whose data was not reached: it is remote, or comes from Python.
        self.unread: dict[str, None] = {}
        self.was_cut_short = False

    @property
    def input_graph(self) -> InputGraph:
        """The graph's input side, read again whenever the script has added queue runners."""
        if len(queue_notes.runners_of(self._graph)) != len(self._input_graph.wiring.runners):
            self._input_graph = InputGraph(self._graph, SECONDS)
        return self._input_graph

    def of_use(self, use: Use) -> None:
        """Examine the files and pipelines that one kind of step dequeues from."""
        if not self._is_new(frozenset(use.dequeues), use.trains, use.fed, bool(use.fetched)):
            return
        self.last_dequeues |= use.queues
        for source in use.input_graph.inputs(use.dequeues):
            if self._is_new(source.read):
                self._of_input(source)
        for dequeue in use.dequeues:
            reads = [op for op in use.input_graph.upstream([dequeue]) if ops.kind(op) in ops.READS]
            sources = [use.input_graph.input(read) for read in reads]
            if any(not source or is_remote(source.files[0]) for source in sources):
                self.unread[where(dequeue)] = None
        self._apply([self._empty_producers, self._later_failure], use)
        self._apply(rules.SILENT_IN_PIPELINE, use)

    def of_unused(self, is_running: Callable[[QueueRunner], bool]) -> None:
        """Examine the running pipelines that no step has used yet, such as a validation set's."""
        input_graph = self.input_graph
        for last_dequeues in find_last_dequeues(self._graph, input_graph.wiring):
            if ops.queue_of(last_dequeues[0]) not in self.last_dequeues and any(
                map(is_running, input_graph.wiring.runners_behind(last_dequeues[0]))
            ):
                self.of_use(Use(input_graph, where(last_dequeues[0]), frozenset(last_dequeues[:1])))

    def of_history(self, history: History) -> None:
        """Examine the order of a session's steps."""
        self._apply(rules.SILENT_IN_STEPS, history)

    def _of_input(self, source: Input) -> None:
        """Examine one reader's files, stopping at the first rule that finds them unreadable."""
        self.files.update(name for name in source.files if not is_remote(name))
        # One cause shows in several ways: a gzip file that is read as plain also has the wrong size.
        if any(self._apply([rule], source) for rule in rules.UNREADABLE) or self._apply(rules.SILENT_IN_FILES, source):
            self._faulty_reads.add(source.read)

    def _empty_producers(self, use: Use) -> Iterator[Finding]:
        return filter(
            None, (paths.empty_producer(use.input_graph, queue) for queue in use.input_graph.queues(use.dequeues))
        )

    def _later_failure(self, use: Use) -> Iterator[Finding]:
        """Find a record that fails to decode, though the steps that are run may never reach it."""
        if self._faulty_reads.intersection(use.input_graph.upstream(use.dequeues)) or behind(use.enqueues, ops.PYTHON):
            return
        roots = use.input_graph.distinct(op for queue in use.queues for op in use.input_graph.enqueues(queue))
        roots += ops.in_order(
            op for op in use.members if op.type.startswith(("Parse", "DecodeCSV", "DecodeJ", "DecodeP"))
        )
        for root in filter(self._is_new, roots):
            with contextlib.suppress(tf.errors.OpError):
                if culprit := find_culprit(use.input_graph, root):
                    yield failures.explain_culprit(culprit)
                    return

    def _is_new(self, *key: object) -> bool:
        """True the first time that it is called with this key."""
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _apply(self, family: Iterable[Callable[[Subject], Iterable[Finding]]], subject: Subject) -> bool:
        """Report what a family of rules finds in `subject`, and return whether there was a fault."""
        found = list(findings(family, subject, lambda: setattr(self, "was_cut_short", True)))
        for finding in found:
            self._tell(finding)
        return any(not finding.is_note for finding in found)
