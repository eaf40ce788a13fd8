"""First use on an empty compile cache: python -m benchmarks.compiling"""

import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Table, run_sections

CALLS = {
    "DBSCAN": "DBSCAN(0.03, box=1)",
    "k-means": "KMeans(8, box=1)",
    "HDBSCAN": "HDBSCAN(10, box=1)",
    "Reduction": "TwoStepReducer(box=1)",
}
FIT = """
import time, numpy, periclust
X, model = numpy.random.default_rng(0).random((50_000, 3)), periclust.{}
start = time.perf_counter()
model.fit(X)
print(time.perf_counter() - start)
"""


def first_use():
    """A fit of 50,000 points in a new process, first on an empty cache"""
    table = Table("Method", "First process", "Second")
    for name, call in CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            command, empty = [sys.executable, "-c", FIT.format(call)], {"NUMBA_CACHE_DIR": cache}
            runs = (subprocess.check_output(command, env=os.environ | empty) for _ in range(2))
            table.row(name, *(f"{float(seconds):.2f} s" for seconds in runs))


if __name__ == "__main__":
    run_sections(first_use)
