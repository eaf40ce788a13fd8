"""Runs serial kernels over index ranges on a pool of threads."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from periclust.runtime.progress import report

T = TypeVar("T")

# Below this many numbers of input, waking threads takes longer than the work.
_SMALL_JOB = 12_000
_REPORT_SECONDS = 0.1

_idle: list[SimpleQueue[Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


class Workers:
    """The threads that one job may use.

    The calling thread only waits, so that it is free to report progress and to notice Ctrl-C.
    It then raises `cancelled[0]`, which kernels of unbounded duration poll.
    """

    def __init__(self, n_jobs: int | None, job_size: int) -> None:
        n_threads = count_threads(n_jobs)
        self._is_small = job_size < _SMALL_JOB
        self.n_threads = 1 if self._is_small else n_threads
        self.cancelled = np.zeros(1, np.bool_)

    def map(self, stage: str, task: Callable[[int, int], T], n_items: int, chunk: int) -> list[T]:
        """Return `task(start, stop)` for each run of `chunk` items, in order."""
        ranges = [(start, min(start + chunk, n_items)) for start in range(0, n_items, chunk)]
        if self._is_small:
            return [task(*each) for each in ranges]
        results: dict[int, T] = {}
        waiting = iter(range(len(ranges)))

        def work() -> None:
            for index in waiting:
                if self.cancelled[0]:
                    return
                results[index] = task(*ranges[index])

        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        n_running = min(self.n_threads, len(ranges))
        try:
            for _ in range(n_running):
                _take_thread().put((work, outcomes))
            while n_running:
                try:
                    error = outcomes.get(timeout=_REPORT_SECONDS)
                except Empty:
                    report(stage, len(results) / len(ranges))
                    continue
                if error is not None:
                    raise error
                n_running -= 1
        except BaseException:
            self.cancelled[0] = True
            raise
        return [results[index] for index in range(len(ranges))]

    def share(self, n_items: int, fewest: int = 1, most: int = 1 << 20) -> int:
        """A chunk size that keeps all threads busy, for work whose result does not depend on it."""
        n_chunks = 1 if self._is_small else 12 * self.n_threads
        return min(max(-(-n_items // n_chunks), fewest), most)

    def over_rows(self, stage: str, task: Callable[[int, int], T], n_rows: int) -> list[T]:
        """`map` for light work of equal cost per row, in chunks that depend on the size alone."""
        return self.map(stage, task, n_rows, min(max(n_rows // 16, 1 << 15), 1 << 20))


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for; negative values count back from all, as in joblib."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs is None:
        return 1 if _is_inside_worker() else n_cores or 1
    return max((n_cores or 1) + 1 + int(n_jobs), 1)


def _is_inside_worker() -> bool:
    """Whether joblib or Dask has already spread the work over the cores."""
    joblib, distributed = sys.modules.get("joblib.parallel"), sys.modules.get("distributed")
    if joblib is not None and joblib.get_active_backend()[0].nesting_level:
        return True
    with suppress(ValueError):  # raised outside a worker
        return distributed is not None and distributed.get_worker() is not None
    return False


def _take_thread() -> SimpleQueue[Any]:
    """The inbox of an idle thread. Concurrent jobs get threads of their own."""
    try:
        return _idle.pop()
    except IndexError:
        inbox: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="periclust", daemon=True).start()
        return inbox


def _serve(inbox: SimpleQueue[Any]) -> None:
    while True:
        work, outcomes = inbox.get()
        outcome = None
        try:
            work()
        except BaseException as error:
            outcome = error
        del work  # an idle thread must not keep a job's arrays alive
        _idle.append(inbox)
        outcomes.put(outcome)
