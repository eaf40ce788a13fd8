"""A model of the gain on 32 cores, and the gain measured on the cores at hand.

The model runs a call on one thread, cut into the chunks that 32 threads would get, and times each.
It deals every stage's chunks to the first thread that is free, and adds all time between chunks as
serial. It ignores memory traffic, waking threads, and the interpreter's lock inside a chunk.

python -m benchmarks.cores [model] [losses] [measured]
"""

import heapq
import time
from collections import Counter
from functools import partial
from unittest import mock

import periclust as pc
from benchmarks.harness import N_THREADS, Table, race, run_sections
from benchmarks.workloads import blobs, eps_for, uniform
from periclust.runtime.workers import Workers

N_CORES = 32
SIZES = 1_000_000, 8_000_000


def calls(n_rows):
    """By name, functions of `n_jobs`."""
    X, even = blobs(n_rows, 3, width=0.04, noise=0.2, seed=3), uniform(n_rows, 3, seed=3)
    eps = eps_for(2, n_rows, 3)
    found = partial(pc.dbscan, X, eps, min_samples=10, box=1)
    core, labels = found()

    def fit(estimator, *args, **options):
        return lambda n_jobs: estimator(*args, box=1, n_jobs=n_jobs, **options).fit(X)

    return {
        "DBSCAN": found,
        "Friends-of-friends": partial(pc.dbscan, even, eps, min_samples=1, box=1),
        "k-means": fit(pc.KMeans, 50, random_state=0),
        "Pairs": lambda n_jobs: pc.neighbor_pairs(even, 2 * eps, box=1, n_jobs=n_jobs).distance,
        "HDBSCAN": fit(pc.HDBSCAN, 50, 10),
        "Reduction": fit(pc.TwoStepReducer, scale=None, random_state=0),
        "describe": partial(pc.describe, X, labels, box=1, cutoff=eps, core=core),
    }


def dealt(durations):
    """When the last thread is done."""
    threads = [0.0] * N_CORES
    for duration in durations:
        heapq.heapreplace(threads, threads[0] + duration)
    return max(threads)


def modelled(call):
    """The seconds on one core, and those on many by where they are spent."""
    run, spent, clock = Workers._run, Counter(), time.perf_counter
    last, depth, in_all = clock(), 0, 0.0

    def timed_run(workers, stage, task, n_items, chunk, caller_works):
        nonlocal last, depth, in_all
        if depth:
            return [task(a, min(a + chunk, n_items)) for a in range(0, n_items, chunk)]
        durations, n_threads = [], workers.n_threads

        def timed(start, stop):
            began = clock()
            result = task(start, stop)
            durations.append(clock() - began)
            return result

        workers.n_threads, depth = 1, 1
        results = run(workers, stage, timed, n_items, chunk, True)
        workers.n_threads, depth = n_threads, 0
        elapsed, last = clock() - last, clock()
        spent[f"before {stage}"] += elapsed - sum(durations)
        spent[stage] += dealt(durations) if n_threads > 1 else sum(durations)
        in_all += elapsed
        last = clock()
        return results

    with mock.patch.object(Workers, "_run", timed_run):
        last = clock()
        result = call(n_jobs=N_CORES)
        spent["at the end"] = clock() - last
    del result
    return in_all + spent["at the end"], spent


def best_of(call, rounds=2):
    return min((modelled(call) for _ in range(rounds)), key=lambda run: run[1].total())


def model():
    """The modelled gain on 32 cores"""
    columns = [{name: best_of(call) for name, call in calls(n).items()} for n in SIZES]
    table = Table("Call", *(f"{n_rows:,} rows" for n_rows in SIZES))
    for name in columns[0]:
        runs = (column[name] for column in columns)
        table.row(name, *(f"{one / spent.total():.1f}" for one, spent in runs))


def losses():
    """Where the time on 32 cores would go, at a million rows"""
    table = Table("Call", "Gain", "Largest parts")
    for name, call in calls(SIZES[0]).items():
        one, spent = best_of(call)
        parts = (f"{part} {seconds / spent.total():.0%}" for part, seconds in spent.most_common(5))
        table.row(name, f"{one / spent.total():.1f}", ", ".join(parts))


def measured():
    """All threads against one, at a million rows"""
    table = Table("Call", "One thread", f"{N_THREADS} threads", "Gain")
    for name, call in calls(SIZES[0]).items():
        call(n_jobs=1)
        table.versus(name, *race(*(partial(call, n_jobs=n) for n in (1, N_THREADS)), rounds=9))
    table.summarise()


if __name__ == "__main__":
    run_sections(model, losses, measured)
