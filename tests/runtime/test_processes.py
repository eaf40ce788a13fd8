"""Behaviour that only a fresh interpreter shows: imports, the compile cache, forks and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import periclust

PACKAGE = Path(periclust.__file__).parent
PATIENCE = 180  # seconds; reached only by a process that hangs

FIT = """
import periclust
labels = periclust.dbscan([[0.5, 0], [9.5, 0], [5, 0]], 1, min_samples=2, box=10)[1]
assert labels.tolist() == [0, 0, -1]
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


@pytest.fixture
def start(tmp_path):
    """Starts Python on some code. Whatever is still running after the test is stopped."""
    started = []

    def start(code, **variables):
        environment = os.environ | {"PYTHONPATH": PACKAGE.parent} | variables
        environment = {name: str(value) for name, value in environment.items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", code]
        started.append(subprocess.Popen(command, env=environment, cwd=tmp_path, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def output_of(process, timeout=PATIENCE):
    output, errors = process.communicate(timeout=timeout)
    assert process.returncode == 0, errors
    return output


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import periclust", {"numba", "sklearn", "scipy", "matplotlib"}),
        (FIT, {"sklearn", "matplotlib", "pandas"}),
        (FIT + "periclust.dbscan([[0, 0]], metric='haversine')", {"sklearn"}),
        ("import periclust; periclust.datasets.bubbles(10)", {"sklearn", "matplotlib"}),
        ("import periclust; periclust.plot.clusters([[0]], [0])", {"sklearn", "matplotlib.pyplot"}),
    ],
    ids=["package", "dbscan", "haversine", "datasets", "plot"],
)
def test_heavy_libraries_load_only_when_needed(start, code, unwanted):
    loaded = output_of(start(f"{code}\nimport sys; print(*sys.modules)")).split()
    assert not unwanted.intersection(loaded)


def test_a_read_only_install_without_a_home_folder_fits(start, tmp_path):
    # A file where a folder is wanted stops every user from writing there, root included.
    install, no_folder = tmp_path / "site" / "periclust", tmp_path / "file"
    shutil.copytree(PACKAGE, install, ignore=shutil.ignore_patterns("__pycache__"))
    no_folder.touch()
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    places = {"HOME": no_folder, "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    process = start(FIT + "print(periclust.__file__)", PYTHONPATH=install.parent, **places)
    assert output_of(process).startswith(str(install))


def test_two_processes_fill_an_empty_cache_and_a_third_compiles_nothing(start, tmp_path):
    cache = tmp_path / "cache"
    watched_fit = (
        "from numba.core import event\n"
        f"with event.install_recorder('numba:compile') as compilations: exec({FIT!r})\n"
        "print(len(compilations.buffer))"
    )
    together = [start(watched_fit, NUMBA_CACHE_DIR=cache) for _ in range(2)]
    assert sum(int(output_of(process)) for process in together) > 0
    assert int(output_of(start(watched_fit, NUMBA_CACHE_DIR=cache))) == 0


def test_an_upgrade_of_a_callee_leaves_no_caller_stale(start, tmp_path):
    install = tmp_path / "site" / "periclust"
    shutil.copytree(PACKAGE, install, ignore=shutil.ignore_patterns("__pycache__"))
    code = "import periclust; print(periclust.Box(None).pairwise([[0]], [[3]]).item())"
    places = {"PYTHONPATH": install.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    assert float(output_of(start(code, **places))) == 3
    norms = install / "geometry" / "norms.py"  # which the kernel in displacement.py calls
    norms.write_text(norms.read_text().replace("total + gap * gap", "total + 4.0 * gap * gap"))
    assert float(output_of(start(code, **places))) == 6


def test_a_disabled_compiler_is_named_by_the_library_and_the_command(start, tmp_path):
    _, errors = start(FIT, NUMBA_DISABLE_JIT=1).communicate(timeout=PATIENCE)
    kind, message = errors.splitlines()[-1].split(": ", 1)
    assert kind == "periclust.errors.InputError"
    assert message.startswith("NUMBA_DISABLE_JIT is set")
    (tmp_path / "a.csv").write_text("x,y\n0.5,1\n0.25,3\n")
    code = "from periclust.cli import main; main(['dbscan', 'a.csv', '--eps', '1'])"
    command = start(code, NUMBA_DISABLE_JIT=1)
    assert command.communicate(timeout=PATIENCE) == ("", f"Error: {message}\n")
    assert command.returncode == 2


@posix_only
def test_forked_children_fit_after_their_parent_has(start):
    code = """
import multiprocessing, numpy as np, periclust
X = np.random.default_rng(0).random((100_000, 2))
def fit(_):
    return periclust.dbscan(X, 0.004, box=1, n_jobs=2)[1]
expected = fit(0)
with multiprocessing.get_context("fork").Pool(2) as children:
    results = children.map_async(fit, range(4)).get(timeout=60)
print(sum(np.array_equal(labels, expected) for labels in [*results, fit(0)]))
"""
    assert int(output_of(start(code))) == 5


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_of_many_minutes_and_the_next_fit_works(start, n_jobs):
    code = f"""
import signal, time, numpy as np, periclust
from periclust.runtime.progress import reporting_to
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((300_000, 48))
periclust.dbscan(X[:100], 1.2, box=1)
began = time.monotonic()
def announce(stage, fraction):
    if time.monotonic() > began + 1.5:
        print("working", flush=True)
try:
    with reporting_to(announce):
        periclust.dbscan(X, 1.2, box=1, n_jobs={n_jobs})
except KeyboardInterrupt:
    print("interrupted")
{FIT}
"""
    process = start(code)
    assert process.stdout.readline() == "working\n"
    process.send_signal(signal.SIGINT)
    assert "interrupted" in output_of(process, timeout=20)
