"""Times the command from file to labelled file, beside the fit alone and a plain DuckDB copy.

python -m benchmarks.files [--rows N] [--repeats N]
"""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.harness import race
from periclust import dbscan

COMMAND = [sys.executable, "-m", "periclust"]
MIN_SAMPLES = 5


def best_time(action, repeats):
    return race(action, rounds=repeats, patience=math.inf)[0]


def time_process(command, repeats):
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def uniform_points(n_rows):
    """Points in the unit cube, and the eps that gives each about five neighbours."""
    return np.random.default_rng(0).random((n_rows, 3)), (5 / n_rows / (4 / 3 * np.pi)) ** (1 / 3)


def fit_command(source, eps):
    options = f"--box 1 --eps {eps} --min-samples {MIN_SAMPLES} --json"
    return [*COMMAND, "dbscan", source, *options.split()]


def start_up(folder):
    X, eps = uniform_points(32_768)
    np.save(source := folder / "small.npy", X)
    for name, command in {
        "periclust dbscan --help": [*COMMAND, "dbscan", "--help"],
        "periclust dbscan on 32,768 points": fit_command(source, eps),
        "import sklearn.cluster": [sys.executable, "-c", "import sklearn.cluster"],
    }.items():
        print(f"{name:36}{time_process(command, repeats=5):6.2f} s")


def file_to_file(folder, suffix, n_rows, repeats):
    X, eps = uniform_points(n_rows)
    _, labels = dbscan(X, eps, min_samples=MIN_SAMPLES, box=1.0)
    source, target = folder / f"in.{suffix}", folder / f"out.{suffix}"
    db = duckdb.connect()
    db.sql("SET enable_progress_bar = false")
    db.register("points", dict(zip("xyz", X.T, strict=True)))
    db.sql(f"COPY points TO '{source}'")

    fit = best_time(lambda: dbscan(X, eps, min_samples=MIN_SAMPLES, box=1.0), repeats)
    copy = best_time(lambda: db.sql(f"COPY (FROM '{source}') TO '{target}'"), repeats)
    whole = time_process([*fit_command(source, eps), "-o", target], repeats)
    if not np.array_equal(
        db.sql(f"SELECT cluster FROM '{target}'").fetchnumpy()["cluster"], labels
    ):
        sys.exit(f"the labels in the {suffix} file are not the library's")
    print(f"{suffix:10}{fit:8.2f}{copy:8.2f}{whole:10.2f}{whole / (fit + copy):24.2f}")


def wide_to_parquet(folder, repeats):
    """Both as whole processes. Only ours also clusters."""
    source, target = folder / "wide.csv", folder / "wide.parquet"
    cells = np.random.default_rng(0).random((200, 5000)).round(6)
    pd.DataFrame(cells).add_prefix("v").to_csv(source, index=False)
    copy = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_parquet(sys.argv[2])"
    theirs = time_process([sys.executable, "-c", copy, source, target], repeats)
    ours = time_process([*COMMAND, "kmeans", source, "-k", "2", "-o", target], repeats)
    print(f"200 x 5,000, CSV to Parquet: {ours:.2f} s, {ours / theirs:.2f} times pandas' copy")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        start_up(Path(name))
        wide_to_parquet(Path(name), repeats=5)
        print(f"\n{'seconds':10}{'fit':>8}{'copy':>8}{'command':>10}{'command / (fit + copy)':>24}")
        for suffix in ("parquet", "csv"):
            file_to_file(Path(name), suffix, arguments.rows, arguments.repeats)
