"""Which engine each pipeline ran on, for `run --report`."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from typing import Any

from tf1compat._atomic import check_writable, write_text
from tf1compat._messages import BadInput, say

_entries: list[dict[str, Any]] = []
_reports: list[Report] = []
_lock = threading.RLock()


def record(tap: Any, engine: str, reason: str, replace: bool = True) -> None:
    """Note the engine of the pipeline that ends at the op `tap`."""
    from tf1compat.pipeline import ops
    from tf1compat.pipeline.internals import notes_on

    with _lock:
        known = notes_on(tap.graph, "reported")
        if tap.name not in known:
            _entries.append(known.setdefault(tap.name, {}))
        elif not replace:
            return
        location = ops.location(tap)
        known[tap.name].update(name=tap.name, engine=engine, reason=reason, location=location and str(location))
        for report in _reports:
            report.write()


class Report:
    """The file is rewritten at each change, so it is there even if the script is killed."""

    def __init__(self, path: str) -> None:
        self._path, self._process = check_writable(path), os.getpid()
        _reports.append(self)
        self.write()

    def write(self) -> None:
        if os.getpid() != self._process:
            return
        try:
            write_text(self._path, json.dumps({"version": 1, "pipelines": _entries}, indent=2) + "\n")
        except BadInput as error:
            # Not worth ending a training run for.
            say(*error.args)

    def attach(self) -> None:
        """Call once TensorFlow is imported, and after the swap is installed if there is one."""
        import tensorflow as tf

        from tf1compat.pipeline import hooks, survey
        from tf1compat.pipeline.internals import wrap

        hooks.install()

        @wrap(tf.compat.v1.train.QueueRunner, "create_threads")
        def note(original: Callable[..., Any], runner: Any, sess: Any, *args: Any, **kwargs: Any) -> Any:
            threads = original(runner, sess, *args, **kwargs)
            if not getattr(sess, "is_private", False):
                for taps in survey.taps_fed_by(runner, sess.graph)[1]:
                    record(taps[0], "queue", "--fast was not given", replace=False)
            return threads
