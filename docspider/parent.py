"""The pipes between a process and the one that started it.

A command is tied to its parent through the pipe that is its stdin, which closes however the parent ends. That matters
because a killed parent cannot stop its children, and on Windows MCP clients kill their servers. Windows also has no
signal that asks a process to stop, so the pipe carries the request.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading

_VARIABLE = "DOCSPIDER_FOLLOW_PARENT"
CHILD_ENVIRONMENT = {_VARIABLE: "1"}  # for a `python -m docspider` whose stdin is a pipe
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # `creationflags` that keep Windows from opening a console


def claim_stdout() -> int:
    """A descriptor of the real stdout. Whatever else prints from now on, in any library or plug-in, goes to stderr."""
    claimed = os.dup(1)
    os.dup2(2, 1)
    return claimed


def ask_to_stop(child: "subprocess.Popen[str]") -> None:
    """Send SIGTERM, or on Windows have the child raise it."""
    if sys.platform != "win32":
        child.terminate()
    elif child.stdin:
        with contextlib.suppress(OSError, ValueError):  # it has ended
            os.write(child.stdin.fileno(), b".")


def follow_parent() -> None:
    if not os.environ.pop(_VARIABLE, ""):
        return
    # On Windows, a read that waits on stdin itself would block every library that inspects stdin while it loads.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    threading.Thread(target=_listen, args=(pipe,), name="parent", daemon=True).start()


def _listen(pipe: int) -> None:
    while os.read(pipe, 1):
        signal.raise_signal(signal.SIGTERM)
    os._exit(1)  # the index survives that, and the worker and the browser end when their own pipes close
