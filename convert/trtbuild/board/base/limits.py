"""Refuses what is too large for this machine's memory, before any of it is allocated."""

import contextlib
import os
from typing import Optional

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory() -> int:
    """All of it, and not what is free, so that the verdict does not depend on what else runs."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError), open(path) as file:
            sizes.append(int(file.read()))
    import resource  # which Windows lacks, and the package must get as far as saying so

    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):  # `ulimit -v` and `ulimit -d`
        sizes += [limit for limit in resource.getrlimit(kind) if limit != resource.RLIM_INFINITY]
    return min(sizes)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def excess(what: str, size: int, copies: int = 4) -> Optional[str]:
    """Why `size` bytes are too many, if they are. Working on them takes about `copies` times as much."""
    limit = memory() // copies
    if size <= limit:
        return None
    share = "all" if copies == 1 else f"1/{copies}"
    shown = f"{size / 2**30:,.1f}" if size < 2**80 else "over 10^15"
    return f"{what} takes {shown} GiB, and the limit is {limit / 2**30:,.1f} GiB ({share} of this machine's memory)"
