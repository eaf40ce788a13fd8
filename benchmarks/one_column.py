"""The exact solver for one column: python -m benchmarks.one_column [SECTION ...]"""

from functools import partial

import ckmeans
import numpy as np

from benchmarks import workloads
from benchmarks.harness import Table, peak_bytes, race, run_sections
from periclust import KMeans

N_VALUES = 1_000_000
COLUMNS = {
    "uniform": lambda: workloads.uniform(N_VALUES, 1),
    "peaks": lambda: workloads.blobs(N_VALUES, 1, n_blobs=7, width=0.04),
}


def versus_ckmeans():
    """A million distinct values: whole fits on a line and on a circle, and ckmeans on a line"""
    table = Table("Values", "k", "ckmeans", "Line", "Ratio", "Circle", "Ratio")
    for name, make in COLUMNS.items():
        X = make()
        for k in (5, 20):
            peer = partial(ckmeans.ckmeans, X[:, 0], k)
            line, circle = (partial(KMeans(k, box=box).fit, X) for box in (None, 1))
            least = sum(group.var() * len(group) for group in peer())
            assert np.isclose(line().inertia_, least, rtol=1e-9)
            assert circle().inertia_ <= least * (1 + 1e-9)
            theirs, *ours = race(peer, line, circle, rounds=3, patience=2)
            cells = [cell for own in ours for cell in (f"{own:.2f} s", f"{theirs / own:.1f}x")]
            table.row(name, k, f"{theirs:.2f} s", *cells)


def many_clusters():
    """A million uniform values on a circle"""
    table, X = Table("k", "Time", "Peak bytes per value"), COLUMNS["uniform"]()
    for k in (5, 100, 2000):
        fit = partial(KMeans(k, box=1).fit, X)
        fit()
        table.row(k, f"{race(fit, rounds=2)[0]:.2f} s", round(peak_bytes(fit) / N_VALUES))


if __name__ == "__main__":
    run_sections(versus_ckmeans, many_clusters)
