"""Starts or joins a cluster of Dask workers, for the commands."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker, LocalCluster

from periclust.errors import InputError

_TASKS_PER_THREAD = 2
# A terminal sends Ctrl-C to the workers too, but it is for the client to close them.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


def local_cluster(n_workers: int, **options: Any) -> Any:
    """Processes of one thread each, which listen on loopback only and show no dashboard."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any port will do for its status
        preload=[_IGNORE_CTRL_C],
        silence_logs=logging.CRITICAL,
        **options,
    )


@contextmanager
def connected(n_workers: int | None, address: str | None) -> Iterator[Any]:
    """A client, as Dask's default scheduler, of new local workers or else of the address."""
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # after Ctrl-C, a traceback per task
    with ExitStack() as stack:
        target = stack.enter_context(local_cluster(n_workers)) if n_workers else address
        try:
            client = stack.enter_context(Client(target))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a scheduler at {address}: {error}") from error
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                "one task ended several workers in turn, most likely for want of memory; use "
                "smaller files or fewer, larger workers"
            ) from error
        except RuntimeError as error:
            if not str(error).startswith("P2P"):  # Dask's shuffle has no class of error of its own
                raise
            raise InputError(
                f"the workers cannot pass the points on: {error.__cause__}. They go through "
                "Dask's temporary folder, which DASK_TEMPORARY_DIRECTORY sets"
            ) from error


def map_in_order(
    client: Any, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """`map` on the workers, which run only a little ahead of whoever takes the results."""
    running, remaining = deque[Any](), iter(items)
    n_ahead = _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
    while True:
        try:
            item = next(remaining)
        except Exception as end:  # what came before a faulty item is still delivered
            while running:
                yield running.popleft().result()
            if isinstance(end, StopIteration):
                return
            raise
        # Unlike scattered data, an argument outlives the worker that it was sent to.
        running.append(client.submit(function, item, pure=False))
        if len(running) >= n_ahead:
            yield running.popleft().result()
