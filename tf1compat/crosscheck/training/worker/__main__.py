"""Answers the judge's requests, given the descriptors of a pipe and of a file for its stack."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import re
import signal
import sys
from multiprocessing.connection import Connection

from tf1compat._messages import BadInput
from tf1compat.crosscheck.port_worker import describe_crash


def serve(pipe: Connection) -> None:
    # TensorFlow's start-up lines can't be switched off, only sent elsewhere.
    stderr = os.dup(2)
    os.dup2(1, 2)
    from tf1compat.crosscheck.training.worker.session import PortSession

    session = PortSession(keep_waiting=lambda: pipe.send(("busy", None)))
    os.dup2(stderr, 2)
    pipe.send(("ok", None))
    while True:
        method, *arguments = pipe.recv()
        try:
            reply = "ok", getattr(session, method)(*arguments)
        except BadInput as error:
            reply = "refused", error.args
        except (Exception, SystemExit) as error:
            session.is_spoiled = True
            reply = "crashed", [re.sub(r"\x1b\[\d+m", "", line) for line in describe_crash(error)]
        pipe.send(reply)


if __name__ == "__main__":
    faulthandler.enable(int(sys.argv[2]))
    faulthandler.register(signal.SIGUSR1, int(sys.argv[2]))
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):
        serve(Connection(int(sys.argv[1])))
    os._exit(0)
