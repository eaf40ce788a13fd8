"""The `periclust` command. Commands import what they need when they run, so --help is quick."""

import atexit
import gc
import io
import signal
import sys
import traceback
from typing import Annotated, Any

import typer

import periclust
from periclust.cli import (
    centroids,
    choosing,
    compare,
    compiling,
    demo,
    density,
    grid,
    predict,
    reduction,
    trajectory,
)
from periclust.cli.help_pages import CommandHelp, ProgramHelp
from periclust.cli.option_groups import with_option_groups
from periclust.errors import InputError

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

# As the help lists them, each with the parameters that its own help shows first.
_COMMANDS: dict[str, dict[Any, str]] = {
    "Cluster by density": {
        density.dbscan: "eps min_samples col box output clusters plot",
        density.hdbscan: "min_cluster_size min_samples col box output plot",
        choosing.eps: "min_samples col box plot",
    },
    "Cluster around centres": {
        centroids.kmeans: "k col box scale output plot",
        centroids.kmedoids: "k col box scale output plot",
        centroids.cmeans: "k col box scale output memberships",
    },
    "Simulations": {
        trajectory.trajectory: "eps select by frames output",
        grid.grid: "above below periodic output clusters",
    },
    "Thin a data set": {reduction.reduce: "keep target col output plot"},
    "Use the results": {predict.predict: "output col", compare.compare: "col"},
    "Get started": {demo.demo: "plot", compiling.compile: "skewed"},
}

app = typer.Typer(
    cls=ProgramHelp,
    help="Exact, fast clustering for data that wraps around: boxes, angles, times.",
    epilog="Start with periclust demo. periclust COMMAND --help shows examples.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for heading, commands in _COMMANDS.items():
    for command, main_options in commands.items():
        run = with_option_groups(command, main_options.split())
        app.command(cls=CommandHelp, rich_help_panel=heading)(run)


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
    """Run a command. Exit with 0, 1 for a bug, 2 for bad input or usage, or 128 plus a signal."""
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    atexit.register(gc.freeze)  # a last collection of Numba's many objects would only take time
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page may lack a name's letters
        sys.stdout.reconfigure(errors="replace")
    # A closed terminal must not end a run that was started with nohup.
    heeded = (
        n for n in _STOP_SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN
    )
    previous = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        try:
            app(arguments, prog_name="periclust")
        finally:
            _flush_output()
    except BaseException as error:
        if received:  # Typer, DuckDB and Numba each turn an interrupt into something of their own
            sys.exit(128 + received[0])
        if not isinstance(error, Exception):
            raise
        sys.exit(_report(error))
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _report(error: Exception) -> int:
    """Say what went wrong, and give the exit status."""
    if isinstance(error, InputError | OSError | MemoryError):
        print(f"Error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    traceback.print_exception(error)
    print(
        f"This is a bug in periclust {periclust.__version__}, not a fault of your input. Please "
        "report it, with the command and the lines above.",
        file=sys.stderr,
    )
    return 1
