"""The experiments of Miniak-Górecka, Podlaski and Gwizdałła, on their data and on ours."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from periclust import KMeans, compare, wcss


def column(data, name):
    return pd.read_csv(data / "circular" / f"{name}.csv").to_numpy()


@pytest.mark.parametrize(
    ("box", "k", "published", "optimum"),
    [
        (360, 2, 1_851_331, 1_775_563.36),
        (360, 3, 662_869, 662_869.32),
        (None, 2, 1_941_053, 1_941_002.73),
        (None, 3, 706_689, 706_166.03),
    ],
)
def test_wind_table_from_its_start_and_the_optimum_by_default(data, box, k, published, optimum):
    X, start = column(data, "wdir"), (np.arange(k)[:, None] + 0.5) * 360 / k
    assert round(KMeans(k, box=box, init=start, tol=0).fit(X).inertia_) == published
    model = KMeans(k, box=box).fit(X)
    assert round(model.inertia_, 2) == round(wcss(X, model.labels_, box=box), 2) == optimum


@pytest.mark.parametrize(
    ("shift", "open_by_lloyd", "open_optimum"),  # the optima agree with the package ckmeans
    [(90, 3_596_246.04, 3_596_246.04), (280, 3_724_037.89, 3_723_932.31)],
)
def test_four_peaks_under_shifts(data, shift, open_by_lloyd, open_optimum):
    X = column(data, "dist")
    plain, shifted = KMeans(4, box=360).fit(X), KMeans(4, box=360).fit((X + shift) % 360)
    assert round(plain.inertia_, 2) == round(shifted.inertia_, 2) == 3_327_508.85
    assert compare(plain.labels_, shifted.labels_) == (1, 1, 0, 1, 1, 1)
    assert round(KMeans(4).fit((X + shift) % 360).inertia_, 2) == open_optimum
    lloyd = KMeans(4, algorithm="lloyd", n_init=9, tol=0, random_state=0).fit((X + shift) % 360)
    assert open_optimum <= round(lloyd.inertia_, 2) <= open_by_lloyd


def test_a_twentieth_of_the_taxi_rides(data):
    rides = pd.read_csv(data / "circular" / "taxi_pickups_5pct.csv.gz")
    for name, period, published in [
        ("hour", 24, {4: 3_619_456, 7: 1_306_400, 12: 452_409}),
        ("week_time", 7, {3: 641_157, 5: 232_192, 7: 82_427}),
    ]:
        for k, inertia in published.items():
            assert (
                0.97 < 19.93 * KMeans(k, box=period).fit(rides[[name]]).inertia_ / inertia < 1.012
            )
    model = KMeans(4, box=24).fit(rides[["hour"]])
    assert round(model.inertia_, 1) <= 181_555.1
    assert np.abs((model.cluster_centers_ + 12) % 24 - 12).min() < 1


def test_the_example_shows_that_only_periodic_clusters_ignore_the_seam(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "four_peaks.py", run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    indices = {tuple(row[:4]): row[4:] for row in rows if len(row) == 10}
    identical = ["1.000", "1.000", "0.000", "1.000", "1.000", "1.000"]
    assert len(indices) == 15
    assert indices["0", "periodic", "90", "periodic"] == identical
    assert indices["0", "periodic", "280", "periodic"] == identical
    assert float(indices["0", "open", "280", "open"][1]) < 0.9
    periodic_sums = [row[2] for row in rows if len(row) == 4 and row[0].isdigit()]
    assert periodic_sums == periodic_sums[:1] * 3
