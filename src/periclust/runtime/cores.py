"""How many cores this process may use.

joblib's `cpu_count` knows the quota too, but its import would add a tenth to the command's start.
"""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
# The files that hold a quota and its period, in versions 2 and 1 of Linux's control groups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores() -> int:
    """Those of the affinity mask, or fewer if a container's CPU quota pays for fewer."""
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(n_cores or 1, _quota(_CGROUPS)))


def requested_threads() -> int | None:
    """OMP_NUM_THREADS, if it is a number; of a list, the first, which is for the outer level."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else None


@cache
def _quota(folder: Path) -> float:
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such version, or "max"
            quota, period = (int(w) for name in names for w in (folder / name).read_text().split())
            if quota > 0:
                return quota / period
    return math.inf
