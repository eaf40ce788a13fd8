"""The options that spread a command over Dask workers."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from periclust.errors import InputError


@dataclass(frozen=True)
class Scheduling:
    """Where the work is done."""

    heading = "On Dask"

    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Run on this many local Dask workers.")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None

    @property
    def uses_dask(self) -> bool:
        return self.workers is not None or self.scheduler is not None

    def client(self) -> AbstractContextManager[Any]:
        if self.workers is not None and self.scheduler is not None:
            raise InputError("give either --workers or --scheduler, not both")
        try:
            from periclust.distributed.cluster import connected
        except ImportError:
            raise InputError(
                "folders, --workers and --scheduler need Dask: pip install 'periclust[dask]'"
            ) from None
        return connected(self.workers, self.scheduler)


IN_PROCESS = Scheduling()
