"""What this process may use of the machine."""

import os


def cores() -> int:
    """On a cluster, that is fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
