"""Progress on standard error, where that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from periclust.runtime.progress import reporting_to


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the stage that was last reported."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = SpinnerColumn(), "{task.description}", BarColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)

        def show(stage: str, fraction: float) -> None:
            unfinished = min(fraction, 0.99)  # 1 stops the spinner
            bar.update(task, description=stage, completed=unfinished)

        with reporting_to(show):
            yield
