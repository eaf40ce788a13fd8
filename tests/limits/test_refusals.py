"""Input past a stated limit is refused before memory or time is spent on it."""

import subprocess
import sys

import pytest

SETUP = """
import resource, sys
import numpy as np
from scipy import sparse
from periclust import *
from periclust import datasets

X = np.random.default_rng(0).random((50_000, 3))
skewed = Box.from_vectors([[1, 0, 0], [0.5, 1, 0], [0, 0, 1]])
endless = np.broadcast_to(0.0, (10**9 + 1, 3))
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 1_500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (150, 150))  # with time to compile
for call in sys.argv[1:]:
    try:
        eval(call)
        print("accepted")
    except ValueError as error:
        print(error)
"""
TOO_MANY_ROWS = [
    *(f"{name}().fit(endless)" for name in ("DBSCAN", "HDBSCAN", "KMeans", "KMedoids")),
    *(f"{name}().fit(endless)" for name in ("FuzzyCMeans", "TwoStepReducer")),
    *(f"{name}(endless, 3)" for name in ("k_distances", "suggest_eps", "wcss", "describe")),
    "Padded(DBSCAN(), 9).fit(endless)",
    "suggest_k(endless)",
    "silhouette_score(endless, 0)",
    "datasets.wrapped_blobs(len(endless))",
]
REFUSALS = dict.fromkeys(TOO_MANY_ROWS, "the limit is 1,000,000,000") | {
    "Box.from_vectors(np.eye(4))": "2 x 2 or 3 x 3",
    "Box.from_vectors([[1, 0], [1, 1e-10]])": "flat",
    "DBSCAN(box=skewed, scale=1e-121).fit(X)": "Change their unit",
    "DBSCAN(box=skewed, scale=[1e-14, 1, 1]).fit(X)": "as long as it is wide",
    "k_distances(X, 5, box=skewed, scale=[1, 1, 1e-7], metric='chebyshev')": "images",
    "HDBSCAN(metric='minkowski', metric_params={'p': 33}).fit(X)": "at most 32",
    "HDBSCAN(alpha=11, box=1).fit(X)": "from 0.1 to 10",
    "HDBSCAN(350_000).fit(np.tile(X, (8, 1)))": "the limit is 1e+11",
    "HDBSCAN().fit(X, sample_weight=2**50)": "2**53",
    "silhouette_score(X * 1e251, X[:, 0] > 0.5)": "1e+250",
    "KMeans(len(X) + 1).fit(X)": "more clusters than rows",
    "KMeans().fit(sparse.eye_array(100_000))": "250,000,000",
    "FuzzyCMeans(len(X)).fit(X)": "2,000,000,000",
    "FuzzyCMeans(m=101).fit(X)": "at most 100",
    "suggest_k(X, range(2, 10**18))": "10,000",
    "TwoStepReducer().fit(X, X[:, 0].astype(str))": "100 classes",
    "Schedule(1, 1, 1e-12, 0.1, 5, 0.1, 0.1, 0, 0, 1, 9)": "10,000 passes",
    "Padded(DBSCAN(0.46), 1).fit(X)": "at most 45%",
    "Padded(DBSCAN(0.4), 1).fit(np.tile(X, 9))": "more than 500,000",
    "Padded(DBSCAN(0.01), 1e9).fit(X)": "lose their digits",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as only Linux does")
def test_each_limit_is_named_under_caps_on_memory_and_time():
    command = [sys.executable, "-c", SETUP, *REFUSALS]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    answers = dict(zip(REFUSALS, run.stdout.splitlines(), strict=True))
    assert {call: said for call, said in answers.items() if REFUSALS[call] not in said} == {}
