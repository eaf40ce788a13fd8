import os

import pytest

from periclust.runtime import cores
from periclust.runtime.workers import count_threads


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "5000 100000"}, 1),
        ({"cpu.max": "6400000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "50000"}, 4),
    ],
)
def test_the_default_follows_the_affinity_and_the_quota(files, expected, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert (count_threads(None), count_threads(-1), count_threads(5)) == (expected, expected, 5)


@pytest.mark.parametrize(
    ("value", "expected"), [("3", 3), (" 2,4", 2), ("64", 8), ("", 8), ("0", 8), ("many", 8)]
)
def test_the_default_follows_omp_num_threads_and_n_jobs_wins(value, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert (count_threads(None), count_threads(-1), count_threads(5)) == (expected, 8, 5)
