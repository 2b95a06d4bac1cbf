"""How many processor cores there are to work with."""

import os


def usable() -> int:
    """Those that this process may run on, where the system tells, and else all."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
