"""Records what a script that is being looked at puts into its queues from Python, without enqueueing any of it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import threading
import time
from collections.abc import Callable, Collection

import numpy as np
import tensorflow as tf

from tf1compat._locations import is_user_file
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline import fragments
from tf1compat.pipeline.feeding import Call, Feeding, FeedingThread, feedings_of
from tf1compat.pipeline.wiring import Wiring, queues_of

#: A sample is large enough at whichever of these comes first.
_ENOUGH_EXAMPLES = 2000
_ENOUGH_BYTES = 64 << 20
#: How long to wait for the script's threads: for a first example that a step needs, between two, and for all the rest.
_FIRST_SECONDS = 60
_PAUSE_SECONDS = 3
_MOST_SECONDS = 10
_Proceed = Callable[[Run], list[np.ndarray]]


@dataclasses.dataclass
class _Sample:
    """A feeding, and how much of it has been recorded."""

    feeding: Feeding
    examples: int = 0
    size: int = 0
    #: The threads that have run the enqueue. None stands for the main one.
    threads: dict[threading.Thread, FeedingThread | None] = dataclasses.field(default_factory=dict)

    def add(self, call: Call) -> None:
        """Keep one enqueue's values, and count its examples and bytes."""
        self.feeding.calls.append(call)
        is_many = ops.kind(self.feeding.enqueue) == "QueueEnqueueMany"
        self.examples += min((len(value) for value in call if is_many and value.ndim), default=1) or 1
        self.size += sum(sum(map(len, value.flat)) if value.dtype == object else value.nbytes for value in call)

    @property
    def is_enough(self) -> bool:
        """Whether there is no need to record more of it."""
        feeding = self.feeding
        is_large = self.examples >= _ENOUGH_EXAMPLES or self.size >= _ENOUGH_BYTES
        return is_large or feeding.is_complete or not feeding.tensors


class FeedRecorder:
    """Keeps a sample of what the script feeds to each queue, in `feeding.feedings_of`."""

    def __init__(self) -> None:
        self._samples: dict[object, _Sample] = {}
        self._lock = threading.Lock()
        self._last_call = 0.0
        self._has_stopped = False
        #: For each thread that runs feeding code afresh, what takes its calls.
        self._listeners: dict[threading.Thread, Callable[[object, Call], None]] = {}

    def record(self, proceed: _Proceed, run: Run) -> list[np.ndarray] | None:
        """Note what a run enqueues, and do the rest of it. None if it is no such run, or the sample is large enough."""
        enqueues = run.once(_plain_enqueues)
        if not enqueues:
            return None
        recorded = []
        for enqueue, key, tensors in enqueues:
            unfed = [tensor for tensor in tensors if tensor.ref() not in run.feeds]
            values = proceed(run.changed(unfed, [], run.feeds)) if unfed else [run.feeds[t.ref()] for t in tensors]
            recorded.append(self._add(enqueue, key, tensors, _copied(values, tensors)))
        if not any(recorded):
            return None
        others = [op for op in run.targets if not _enqueues_in([op], run)]
        return proceed(run.changed(run.fetched, others, run.feeds)) if run.fetched or others else []

    def _add(self, enqueue: Op, key: object, tensors: tuple[tf.Tensor, ...], call: Call) -> bool:
        """Add a call to the sample for `key`. False if it was not wanted."""
        thread = threading.current_thread()
        if listener := self._listeners.get(thread):
            listener(key, call)
            return True
        with self._lock:
            if self._has_stopped:
                return False
            sample = self._samples.setdefault(key, _Sample(Feeding(enqueue, tensors)))
            feedings_of(enqueue.graph).setdefault(sample.feeding.enqueue, sample.feeding)
            sample.feeding.twins.add(enqueue)
            if thread not in sample.threads:
                sample.threads[thread] = _feeding_thread(thread)
            if sample.is_enough:
                return False
            sample.add(call)
            self._last_call = time.monotonic()
            return True

    def note_closing(self, run: Run) -> None:
        """Mark the samples of the queues that a run closes as complete, unless they were cut short."""
        if threading.current_thread() in self._listeners:
            return
        closed = {ops.queue_of(op) for op in run.needed_ops() if ops.kind(op) == "QueueClose"}
        with self._lock:
            for sample in self._samples.values():
                if ops.queue_of(sample.feeding.enqueue) in closed and not sample.is_enough:
                    sample.feeding.is_complete = True

    def may_feed_from(self, run: Run) -> bool:
        """Whether Python may pass what this run dequeues on to a queue of which more should be recorded."""
        fed = _fed_queues(run.session.graph)
        return bool(fed) and not fed & _queues_behind(run) and not all(map(self._has_enough, fed))

    def _samples_of(self, queue: Op) -> list[_Sample]:
        with self._lock:
            return [sample for sample in self._samples.values() if ops.queue_of(sample.feeding.enqueue) is queue]

    def _has_enough(self, queue: Op) -> bool:
        samples = self._samples_of(queue)
        return bool(samples) and all(sample.is_enough for sample in samples)

    def wait_for_threads(self, run: Run) -> None:
        """Give the script's other threads time to feed the queues, as they would while `run` waited."""
        fed = _fed_queues(run.session.graph)
        needed = fed & _queues_behind(run)
        start = begun = time.monotonic()
        while threading.active_count() > 1 and not all(map(self._has_enough, fed)):
            now = time.monotonic()
            if not all(map(self._samples_of, needed)) and now < start + _FIRST_SECONDS:
                begun = now
            elif now > min(max(self._last_call, begun) + _PAUSE_SECONDS, begun + _MOST_SECONDS):
                return
            time.sleep(0.02)

    def finish(self, graph: tf.Graph, session: Session | None) -> None:
        """Record no more runs, and sample each py_func that makes a runner's examples out of nothing."""
        with self._lock:
            self._has_stopped = True
        for key, sample in self._samples.items():
            self._note_threads(key, sample)
        if session is None:
            return
        threads = Wiring(queue_notes.runners_of(graph)).feeds.values()
        for enqueue in ops.in_order(enqueue for feeds in threads for _, _, enqueue in feeds):
            if enqueue not in feedings_of(graph) and (tensors := _generator_outputs(enqueue)):
                # A function that fails is left unsampled, and its pipeline is declined.
                with contextlib.suppress(tf.errors.OpError):
                    feeding = feedings_of(graph)[enqueue] = _sample_generator(session, enqueue, tensors)
                    feeding.again = functools.partial(_generate_again, session, tensors)

    def _note_threads(self, key: object, sample: _Sample) -> None:
        known = [thread for thread in sample.threads.values() if thread]
        if len(known) < len(sample.threads):
            return
        # One thread may have given the whole sample before its fellows came to their first enqueue.
        late = (_started_as(thread) for thread in threading.enumerate() if thread not in sample.threads)
        sample.feeding.threads = known + [thread for thread in late if thread.target == known[0].target]
        sample.feeding.again = functools.partial(self._run_again, key, known[0])

    def _run_again(self, wanted: object, started: FeedingThread, most: int) -> list[Call]:
        calls: list[Call] = []
        done = threading.Event()

        def listen(key: object, call: Call) -> None:
            if key == wanted:
                calls.append(call)
            if len(calls) >= most:
                done.set()
                # The code may catch any exception and go on, so it is left to wait, as on a full queue.
                threading.Event().wait()

        def work() -> None:
            with contextlib.suppress(Exception):
                started.target(*started.args, **started.kwargs)
            done.set()

        thread = threading.Thread(target=work, daemon=True)
        self._listeners[thread] = listen
        thread.start()
        done.wait(_FIRST_SECONDS)
        return calls[:most]


def _started_as(thread: threading.Thread) -> FeedingThread:
    held = vars(thread)
    return FeedingThread(held.get("_target") or thread.run, tuple(held.get("_args", ())), held.get("_kwargs", {}))


def _feeding_thread(thread: threading.Thread) -> FeedingThread | None:
    """The current thread, at the innermost of the user's lines."""
    frame = sys._getframe()
    while frame.f_back and not is_user_file(frame.f_code.co_filename):
        frame = frame.f_back
    is_main = thread is threading.main_thread()
    return None if is_main else _started_as(thread)._replace(code=frame.f_code, line=frame.f_lineno)


def _copied(values: list[np.ndarray], tensors: tuple[tf.Tensor, ...]) -> Call:
    """Copies, since the script may fill the same array again, with text as the bytes that TensorFlow makes of it."""
    as_bytes = np.vectorize(tf.compat.as_bytes, otypes=[object])
    arrays = (np.array(value, tensor.dtype.as_numpy_dtype) for value, tensor in zip(values, tensors, strict=True))
    return tuple(as_bytes(array) if array.dtype == object else array for array in arrays)


def _enqueues_in(fetches: Collection[Op | tf.Tensor], run: Run) -> list[Op]:
    return ops.in_order(op for op in steps.needed_ops(fetches, run.fed_names) if ops.kind(op) in ops.ENQUEUES)


def _plain_enqueues(run: Run) -> list[tuple[Op, object, tuple[tf.Tensor, ...]]]:
    """The enqueues of a run that only fills queues, each with a key and the tensors to record.

    Enqueue ops that do the same work on one queue, such as one for each thread, get the same key.
    """
    dequeues_too = any(ops.kind(op) in ops.DEQUEUES_AND_READS for op in steps.needed_ops(run.fetched, run.fed_names))
    if run.is_fixed or dequeues_too or _enqueues_in(run.fetched, run) or steps.is_training_step(run.needed_ops()):
        return []
    found = []
    for enqueue in _enqueues_in(run.targets, run):
        members = steps.needed_ops([enqueue], run.fed_names, ops.ELEMENT_SOURCES)
        tensors = {t.name: t for op in ops.in_order(members) for t in op.inputs if t.name in run.fed_names}
        if any(ops.kind(op) in ops.ELEMENT_SOURCES for op in members):
            # Only a thread of its own can be taken to repeat such an op until the input ends.
            if threading.current_thread() is threading.main_thread() and not tensors:
                return []
            key: object = enqueue
        else:
            tensors = tensors or {tensor.name: tensor for tensor in enqueue.inputs[1:]}
            between = fragments.between(list(tensors.values()), enqueue.inputs[1:])
            key = ops.queue_of(enqueue), enqueue.type, between.signature, str([t.shape for t in tensors.values()])
        found.append((enqueue, key, tuple(tensors.values())))
    return found


def _fed_queues(graph: tf.Graph) -> set[Op]:
    """The queues that something takes from, and that have an enqueue op but no runner."""
    by_runners = Wiring(queue_notes.runners_of(graph)).feeds
    everything = graph.get_operations()
    taken = {queue for op in everything if ops.kind(op) in ops.DEQUEUES_AND_READS for queue in queues_of(op)}
    filled = {ops.queue_of(op) for op in everything if ops.kind(op) in ops.ENQUEUES}
    return (taken & filled) - by_runners.keys()


def _queues_behind(run: Run) -> set[Op]:
    """The queues that a run dequeues from, and those upstream of them."""
    wiring = Wiring(queue_notes.runners_of(run.session.graph))
    dequeues = [op for op in run.needed_ops() if ops.kind(op) in ops.DEQUEUES_AND_READS]
    return {queue for dequeue in dequeues for queue in wiring.queues_behind(dequeue)}


def _generator_outputs(enqueue: Op) -> tuple[tf.Tensor, ...]:
    """The outputs of the first py_funcs behind an enqueue, if it takes from no other queue."""
    members = ops.ancestors([enqueue], stop_at=ops.ELEMENT_SOURCES)
    if any(ops.kind(op) in ops.ELEMENT_SOURCES for op in members):
        return ()
    functions = [op for op in members if ops.kind(op) in ops.PYTHON]
    later = ops.descendants((consumer for op in functions for consumer in ops.consumers(op)), members)
    return tuple(tensor for op in ops.in_order(functions) if op not in later for tensor in op.outputs)


def _sample_generator(session: Session, enqueue: Op, tensors: tuple[tf.Tensor, ...]) -> Feeding:
    """Call a runner's py_func again and again, to record what it gives."""
    sample, end = _Sample(Feeding(enqueue, tensors)), time.monotonic() + _MOST_SECONDS
    while not sample.is_enough and time.monotonic() < end:
        try:
            sample.add(_copied(session.run(list(tensors)), tensors))
        except tf.errors.OutOfRangeError:
            sample.feeding.is_complete = True
    return sample.feeding


def _generate_again(session: Session, tensors: tuple[tf.Tensor, ...], most: int) -> list[Call]:
    calls: list[Call] = []
    with contextlib.suppress(tf.errors.OpError):
        while len(calls) < most:
            calls.append(_copied(session.run(list(tensors)), tensors))
    return calls
