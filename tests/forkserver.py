"""Imports TensorFlow once, then forks a fresh process for each request on stdin.

Nothing here may start TensorFlow's runtime: its thread pools would not survive the fork.
"""

import json
import os
import runpy
import signal
import sys


def become(request):
    os.setsid()
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(request[name], os.O_RDWR), descriptor)
    signal.alarm(request["timeout"])
    sys.path[0] = request["cwd"]
    sys.argv = ["tf1compat", *request["words"]]
    runpy.run_module("tf1compat", run_name="__main__")
    sys.exit(0)


def serve():
    import tensorflow  # noqa: F401

    # Unbuffered, so that a child's sys.stdin holds nothing of ours.
    requests = open(os.dup(0), "rb", buffering=0)  # noqa: SIM115
    for line in requests:
        child = os.fork()
        if not child:
            become(json.loads(line))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.write(1, b"%d\n" % status)


if __name__ == "__main__":
    serve()
