import numpy as np
import pandas as pd
import pytest

from periclust import plot


def dots_of(figure):
    return np.asarray(figure.axes[0].collections[0].get_offsets())


@pytest.mark.parametrize("n_noise", [0, 2000])
def test_a_map_is_north_up_with_the_date_line_in_one_piece(rng, n_noise):
    cluster = np.column_stack(
        [rng.uniform(60, 62, 50), (rng.uniform(177, 183, 50) + 180) % 360 - 180]
    )
    places = np.vstack([cluster, rng.uniform([-50, -180], [50, 180], (n_noise, 2))])
    figure = plot.clusters(places, [0] * 50 + [-1] * n_noise, metric="great_circle")
    dots, ax = dots_of(figure), figure.axes[0]
    assert 5 < np.ptp(dots[dots[:, 1] >= 60, 0]) < 6
    assert ax.get_ylim()[0] < 60 < 62 < ax.get_ylim()[1]
    ticks = [ax.xaxis.get_major_formatter()(x, 0) for x in (178, 180, 182)]
    assert (ax.get_ylabel(), ticks) == ("latitude", ["178°E", "180°", "178°W"])


def test_names_and_within_pick_the_columns_of_a_map():
    frame = pd.DataFrame({"t": pd.to_datetime(["2020", "2021"]), "lon": [20, 21], "lat": [50, 51]})
    figure = plot.clusters(frame, [0, 0], within={"t": "1D"})
    assert dots_of(figure).tolist() == [[20, 50], [21, 51]]


def test_a_wide_table_shows_the_columns_that_part_the_clusters(rng):
    labels, X = np.arange(300) % 2, rng.normal(0, 30, (300, 12))
    X[:, [5, 7, 8, 9]] = X[:, [5, 7, 8, 9]] / 1000 + labels[:, None]
    X[:, 11] = (X[:, 11] + 180 * labels) % 360  # both halves have a plain mean of 180
    panels = plot.clusters(X, labels, box={11: 360}).axes[0].child_axes
    shown = {text for panel in panels for text in (panel.get_xlabel(), panel.get_ylabel())}
    assert shown == {f"column {i}" for i in (5, 7, 8, 9, 11)}


def test_a_column_that_wraps_is_judged_like_the_others(rng):
    hours = rng.uniform(0, 24, 2000)
    labels = (hours // 12).astype(int)  # they explain 75% of its variance, and 50% of the others'
    X = np.column_stack([rng.normal(2 * labels, 1, (5, 2000)).T, hours])
    panels = plot.clusters(X, labels, box={5: 24}).axes[0].child_axes
    assert "column 5" in {panel.get_ylabel() for panel in panels}


def test_a_notebook_is_given_a_picture():
    for figure in plot.clusters([[0, 1]], [0]), plot.reduction([[0], [1]], [0]):
        assert figure._repr_png_().startswith(b"\x89PNG")
