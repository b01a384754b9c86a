"""Notices when a worker of a tf.data service dies. The service itself drops that worker's examples without a word."""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Callable

import grpc
from google.protobuf import empty_pb2, wrappers_pb2
from google.protobuf.unknown_fields import UnknownFieldSet

from tf1compat._messages import BadInput, say
from tf1compat.engines.service_address import check_reachable

#: Far less than a worker takes to start again.
_POLL_SECONDS = 0.25
_ANSWER_SECONDS = 10


class WorkerWatch:
    """Asks the dispatcher for its workers, and sees that each still answers, until it is stopped or collected."""

    def __init__(self, address: str) -> None:
        #: What has gone wrong, once something has.
        self.failure: str | None = None
        self.on_failure: Callable[[str], None] = lambda failure: None
        self._channel = grpc.insecure_channel(address.partition("://")[2], [("grpc.enable_http_proxy", 0)])
        self._lock = threading.Lock()
        self.is_stopped = False
        listed = self._listed()
        self._alive = set(filter(_answers, listed))
        # The dispatcher goes on listing the dead, and those that died before now have lost nothing of ours.
        self._dead = listed - self._alive
        threading.Thread(target=_poll, args=[weakref.ref(self)], name="tf.data workers", daemon=True).start()

    def _listed(self) -> set[str]:
        """The workers' addresses. TensorFlow ships no Python class for this reply, which is a list of (address, id)."""
        call = self._channel.unary_unary("/tensorflow.data.DispatcherService/GetWorkers")
        with contextlib.suppress(grpc.RpcError):
            workers = UnknownFieldSet(empty_pb2.Empty.FromString(call(b"", timeout=_ANSWER_SECONDS)))
            return {wrappers_pb2.StringValue.FromString(worker.data).value for worker in workers}
        return set()

    def stop(self) -> None:
        """Stop polling. The input has ended, so a worker's death no longer matters."""
        self.is_stopped = True

    def check(self) -> str | None:
        """Try each worker now, and return `failure`."""
        with self._lock:
            if self.failure:
                return self.failure
            listed = self._listed() | self._alive
            self._alive = set(filter(_answers, listed))
            self._dead -= self._alive
            if lost := sorted(listed - self._alive - self._dead):
                self.failure = (
                    f"the tf.data service's worker at {lost[0]} has died, and the examples that it held are lost"
                )
                say(self.failure, "The input stops here. Start that worker again, and resume from the last checkpoint.")
                self.on_failure(self.failure)
            return self.failure


def _answers(address: str) -> bool:
    """Whether a worker accepts a connection."""
    try:
        check_reachable(address)
    except BadInput:
        return False
    return True


def _poll(reference: weakref.ref[WorkerWatch]) -> None:
    """Check the workers until one dies. The reference is weak, so that the thread does not keep the watch alive."""
    while (watch := reference()) and not watch.is_stopped and not watch.check():
        del watch
        time.sleep(_POLL_SECONDS)
