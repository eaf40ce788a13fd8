"""Runs serial kernels over index ranges on a pool of threads."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from periclust.errors import InputError
from periclust.runtime.cores import requested_threads, usable_cores
from periclust.runtime.progress import report

T = TypeVar("T")

# Sizes of jobs, in numbers of input.
_SMALL_JOB = 12_000  # below it, waking threads takes longer than the work
_LEAST_PER_THREAD = _SMALL_JOB // 2
_LIGHT_CHUNK = 48_000  # that one pass over them outweighs the handing out
_LONG_JOB = 400_000  # above it, one chunk might keep Ctrl-C waiting
_REPORT_SECONDS = 0.1
_MOST_THREADS = (os.cpu_count() or 1) + 64  # a huge n_jobs must not start one for every chunk

_idle: list[SimpleQueue[Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


class Workers:
    """The threads that one job may use.

    In a long job the calling thread only waits, so that it is free to notice Ctrl-C. It then
    raises `cancelled[0]`, which kernels of unbounded duration poll.
    """

    def __init__(self, n_jobs: int | None, job_size: int) -> None:
        n_threads = 1 if n_jobs is None and job_size < _SMALL_JOB else count_threads(n_jobs)
        self.n_threads = max(min(n_threads, job_size // _LEAST_PER_THREAD), 1)
        self.cancelled = np.zeros(1, np.bool_)
        self._job_size = job_size

    def map(self, stage: str, task: Callable[[int, int], T], n_items: int, chunk: int) -> list[T]:
        """Return `task(start, stop)` for each run of `chunk` items, in order."""
        return self._run(stage, task, n_items, chunk, caller_works=self._job_size < _LONG_JOB)

    def over_rows(
        self, stage: str, task: Callable[[int, int], T], n_rows: int, width: int = 3
    ) -> list[T]:
        """`map` for light work on `width` numbers a row, in chunks fixed by the size alone."""
        chunk = min(max(-(-n_rows // 128), _LIGHT_CHUNK // width, 16), 1 << 20)
        return self._run(stage, task, n_rows, chunk, caller_works=True)

    def in_slices(self, stage: str, task: Callable[[slice], T], n_rows: int, width: int) -> list[T]:
        """The same in fewer chunks, for work whose result does not depend on them."""
        chunk = min(max(-(-n_rows // (2 * self.n_threads)), _LIGHT_CHUNK // width, 1), 1 << 20)
        return self._run(stage, lambda a, b: task(slice(a, b)), n_rows, chunk, caller_works=True)

    def full(self, size: int, value: float, dtype: Any) -> Any:
        """`numpy.full`, whose time goes into touching fresh memory."""
        array = np.empty(size, dtype)
        self.in_slices("Preparing", lambda part: array[part].fill(value), size, 1)
        return array

    def share(self, n_items: int, fewest: int = 1, most: int = 1 << 20) -> int:
        """A chunk size that keeps all threads busy, for work whose result does not depend on it."""
        n_chunks = self.n_threads * min(1 + self._job_size // (20_000 * self.n_threads), 24)
        return min(max(-(-n_items // n_chunks), fewest), most)

    def _run(
        self,
        stage: str,
        task: Callable[[int, int], T],
        n_items: int,
        chunk: int,
        caller_works: bool,
    ) -> list[T]:
        starts = range(0, n_items, chunk)
        if caller_works and len(starts) == 1:
            return [task(0, n_items)]
        tasks = [task]  # emptied at the end, so that a thread that wakes late keeps no arrays alive
        waiting, results = iter(starts), dict[int, T]()
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def work_on(start: int) -> None:
            result = tasks[0](start, min(start + chunk, n_items))
            if self.cancelled[0]:
                raise KeyboardInterrupt  # the result may be cut short, and must not be used
            results[start] = result

        def help_out() -> None:
            try:
                for start in waiting:
                    work_on(start)
                outcomes.put(None)
            except BaseException as error:
                outcomes.put(error)

        helpers = [_take_thread() for _ in range(min(self.n_threads, len(starts)) - caller_works)]
        next_report = time.monotonic() + _REPORT_SECONDS
        try:
            for inbox in helpers:
                inbox.put(help_out)
            while len(results) < len(starts):
                if caller_works and outcomes.empty() and (start := next(waiting, None)) is not None:
                    work_on(start)
                else:
                    with suppress(Empty):
                        if (error := outcomes.get(timeout=_REPORT_SECONDS)) is not None:
                            raise error
                if time.monotonic() >= next_report:
                    report(stage, len(results) / len(starts))
                    next_report = time.monotonic() + _REPORT_SECONDS
        except KeyboardInterrupt:
            self.cancelled[0] = True
            raise
        finally:
            deque(waiting, maxlen=0)  # after an error, leave nothing to start
            _idle.extend(helpers)
        tasks.clear()
        return [results.pop(start) for start in starts]


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for; negative values count back from all, as in joblib."""
    if n_jobs is None:
        return 1 if _is_inside_worker() else min(usable_cores(), requested_threads() or sys.maxsize)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    if n_jobs > 0:
        return min(int(n_jobs), _MOST_THREADS)
    return max(usable_cores() + 1 + int(n_jobs), 1)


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
        inbox.get()()
