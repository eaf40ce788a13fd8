"""The `periclust` command. Commands import what they need when they run, so --help is quick."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

import periclust
from periclust.cli import (
    choosing,
    compare,
    demo,
    density,
    kmeans,
    medoids_and_fuzzy,
    reduction,
    trajectory,
)
from periclust.cli.options import with_option_groups

app = typer.Typer(
    help="Exact, fast clustering for data that wraps around: boxes, angles, times of day.",
    epilog="Example: periclust demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    density.dbscan,
    density.hdbscan,
    choosing.eps,
    kmeans.kmeans,
    medoids_and_fuzzy.kmedoids,
    medoids_and_fuzzy.cmeans,
    reduction.reduce,
    compare.compare,
    trajectory.trajectory,
):
    app.command()(with_option_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"periclust {periclust.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _flush_output() -> None:
    """Fail here if standard output is full, and not a second time while Python exits."""
    try:
        print(end="", flush=True)
    except OSError as error:
        sys.stdout = None
        raise OSError(f"cannot write to standard output: {error.strerror}") from error


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit with 0, with 2 for bad input or usage, or with 130 on Ctrl-C."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    atexit.register(gc.freeze)  # a last collection of Numba's many objects would only take time
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page may lack a name's letters
        sys.stdout.reconfigure(errors="replace")
    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        try:
            app(arguments, prog_name="periclust")
        finally:
            _flush_output()
    except Exception as error:
        if interrupted:  # DuckDB and Numba turn Ctrl-C into errors of their own
            sys.exit(130)
        if not isinstance(error, ValueError | OverflowError | OSError | MemoryError):
            raise
        print(f"Error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
    finally:
        signal.signal(signal.SIGINT, previous)
