"""Ends a command when the process that started it has gone.

A parent that is killed cannot stop its children, and on Windows that is how MCP clients end their servers.
"""

import contextlib
import os
import threading

_VARIABLE = "DOCSPIDER_PARENT"


def child_environment() -> dict[str, str]:
    """The environment variables that tie a `python -m docspider` to this process."""
    return {_VARIABLE: str(os.getpid())}


def end_with_parent() -> None:
    if (parent := os.environ.pop(_VARIABLE, "")).isdecimal():
        threading.Thread(target=_watch, args=(int(parent),), name="parent", daemon=True).start()


def _watch(parent: int) -> None:
    import psutil

    with contextlib.suppress(psutil.AccessDenied):
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)  # the index survives that, and the worker and the browser end when their pipes close
