import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
from numpy.testing import assert_array_equal

from periclust import dbscan
from periclust.runtime.progress import reporting_to


def labels_of(X, n_jobs=None):
    return dbscan(X, 1.2 / len(X) ** 0.5, box=1, n_jobs=n_jobs)[1]


def test_four_threads_fit_at_once(rng):
    inputs = list(rng.random((8, 60_000, 2)))
    with ThreadPoolExecutor(4) as callers:
        together = list(callers.map(labels_of, inputs, [None, 1, 2, 3] * 2))
    assert_array_equal(together, [labels_of(X, n_jobs=1) for X in inputs])


def test_fits_inside_joblib_workers(rng):
    inputs = list(rng.random((4, 30_000, 2)))
    in_workers = joblib.Parallel(2, prefer="threads")(map(joblib.delayed(labels_of), inputs))
    assert_array_equal(in_workers, [labels_of(X) for X in inputs])


def test_a_thousand_fits_leave_no_memory_or_threads_behind(rng):
    X = rng.random((300, 2))
    expected, n_threads = labels_of(X), threading.active_count()
    held = []
    tracemalloc.start()
    try:
        for _ in range(2):  # the first round fills the interpreter's own bounded caches
            assert all((labels_of(X) == expected).all() for _ in range(1000))
            sys._clear_type_cache()  # which holds on to thousands of attribute names
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 100_000  # one leaked array of labels for each fit would be 2.4 MB
    assert threading.active_count() <= n_threads


def test_repeated_threaded_fits_do_not_pile_up_threads(rng):
    X, n_threads = rng.random((60_000, 2)), threading.active_count()
    for _ in range(15):
        labels_of(X, n_jobs=3)
    assert threading.active_count() <= n_threads + 3


def test_a_long_fit_reports_its_progress_to_the_calling_thread(rng):
    reports = []
    with reporting_to(lambda _, done: reports.append((threading.get_ident(), done))):
        dbscan(rng.random((20_000, 24)), 0.7, box=1, n_jobs=2)
    assert {thread for thread, _ in reports} == {threading.get_ident()}
    assert all(0 <= done <= 1 for _, done in reports)
