"""Small inputs that are easy to get wrong, and real data sets with published counts."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from periclust import DBSCAN, Box, dbscan


def column(*values):
    return np.array(values, dtype=float)[:, None]


def cluster(X, eps, min_samples, **options):
    cores, labels = dbscan(X, eps, min_samples=min_samples, **options)
    return cores.tolist(), labels.tolist()


def test_a_border_point_is_no_bridge():
    cores, labels = cluster(column(0, 0.25, 0.5, 1, 2, 3, 3.5, 3.75, 4), 1, 4)
    assert cores == [0, 1, 2, 3, 5, 6, 7, 8]
    assert labels == [0, 0, 0, 0, 0, 1, 1, 1, 1]


def test_a_border_point_on_the_seam_is_no_bridge():
    cores, labels = cluster(column(0, 9, 14, 17, 83, 86, 91), 10, 4, box=100)
    assert cores == [1, 6]
    assert labels == [0, 0, 0, 0, 1, 1, 1]


def test_merging_across_the_seam_is_transitive():
    X = [(25, 10), (15, 20), (25, 40), (5, 15), (5, 45), (25, 25), (15, 35), (5, 30)]
    assert cluster(X, 12, 1, box=[30, None])[1] == [0] * 8


def test_points_exactly_eps_apart_are_neighbours():
    assert cluster([(0, 0), (3, 4)], 5, 2)[1] == [0, 0]
    assert cluster([(0, 0), (3, 4)], np.nextafter(5, 0), 2)[1] == [-1, -1]
    assert cluster(column(0, 1, 9), 1, 3, box=10) == ([0], [0, 0, 0])


def test_a_point_counts_once_however_many_images_are_near():
    assert cluster(column(2, 7), 6, 3, box=10) == ([], [-1, -1])


def test_a_point_that_wraps_onto_the_upper_face():
    assert cluster(column(-1e-17, 0.25, 9.75), 0.3, 3, box=10) == ([0], [0, 0, 0])


def test_points_far_outside_the_box():
    assert cluster(column(-27.5, 2.75, 42.25), 0.3, 2, box=10)[1] == [0, 0, 0]


def test_the_nearest_image_in_a_skewed_cell_is_not_the_rounded_one():
    box, X = Box.from_vectors([(10, 0), (9, 2)]), [(0, 0), (0.25, 1.125)]
    assert box.distance(X[:1], X[1:]) == pytest.approx([1.1524], abs=5e-5)
    assert cluster(X, 1.153, 2, box=box)[1] == [0, 0]
    assert cluster(X, 1.152, 2, box=box)[1] == [-1, -1]


def test_large_coordinates_do_not_cancel():
    assert cluster(1.8e9 + column(0, 3, 6, 20), 4, 2)[1] == [0, 0, 0, -1]


def test_a_tiny_eps_in_a_huge_box():
    X = [(0.0002, 5, 5), (999999.9996, 5, 5), (5e5, 5e5, 5e5)]
    assert cluster(X, 0.001, 2, box=1e6)[1] == [0, 0, -1]


def test_weights_stay_with_their_points():
    assert cluster(column(9, 0, 5), 1, 3, sample_weight=[3, 1, 1]) == ([0], [0, -1, -1])


def test_row_order_does_not_decide_the_nearest_core(rng):
    X = column(0, 0.125, 0.25, 1, 1.75, 2.625, 3.25, 3.5, 3.625)
    for order in [np.arange(9), np.arange(9)[::-1], *(rng.permutation(9) for _ in range(100))]:
        labels = np.empty(9, dtype=int)
        labels[order] = cluster(X[order], 1, 4, border="nearest")[1]
        assert -1 < labels[4] == labels[3] != labels[5]


def test_a_tie_for_nearest_goes_to_the_lowest_wrapped_coordinates():
    """9 and -9 are core; the first wraps to the lower value, though it is given as the higher."""
    for order in permutations([(0, 1), (9, 1), (-9, 1), (17, 2), (-17, 2)]):
        values, weights = zip(*order, strict=True)
        options = {"box": 100, "border": "nearest", "sample_weight": weights}
        label = dict(zip(values, cluster(column(*values), 10, 4, **options)[1], strict=True))
        assert -1 < label[0] == label[9] != label[-9]


def test_predict_agrees_with_fit_and_does_not_grow_from_border_points():
    X = column(0, 1, 2, 5)
    model = DBSCAN(1, min_samples=3).fit(X)
    assert model.predict(X).tolist() == model.labels_.tolist() == [0, 0, 0, -1]
    assert model.predict([[2.75]]).tolist() == [-1]


def test_min_cluster_size_counts_border_points_and_renumbers():
    X = column(20, 21, 22, 0, 1, 2, 3)
    assert cluster(X, 1, 3, min_cluster_size=3) == ([1, 4, 5], [0, 0, 0, 1, 1, 1, 1])
    assert cluster(X, 1, 3, min_cluster_size=4) == ([4, 5], [-1, -1, -1, 0, 0, 0, 0])
    assert cluster(X, 1, 3, min_cluster_size=4, border="noise") == ([], [-1] * 7)


def n_clusters(X, eps, min_samples, box):
    return dbscan(X, eps, min_samples=min_samples, box=box)[1].max() + 1


@pytest.mark.parametrize(
    ("eps", "periodic", "unbounded"),
    [
        (0.1, 1, 2),
        (0.05, 396, 461),
        (0.01, 9580, 9600),
        (0.005, 14488, 14497),
        (0.001, 27823, 27824),
    ],
)
def test_haloes_of_a_cosmological_snapshot(data, eps, periodic, unbounded):
    X = np.load(data / "particles/cosmo32768.npy")
    assert (n_clusters(X, eps, 1, 1), n_clusters(X, eps, 1, None)) == (periodic, unbounded)


def test_earthquakes_across_the_date_line(data):
    X = pd.read_csv(data / "particles/earthquakes-23k.csv")[["Longitude", "Latitude"]]
    assert n_clusters(X, 1.5, 10, {"Longitude": (-180, 180)}) == 107
    assert n_clusters(X, 1.5, 10, None) == 111


@pytest.mark.parametrize(
    ("name", "eps", "min_samples", "periodic", "unbounded"),
    [("ILE", 0.35, 20, 10, 11), ("SARS_CoV_2", 0.3, 10, 3, 4)],
)
def test_dihedral_angles(data, name, eps, min_samples, periodic, unbounded):
    X = pd.read_csv(data / f"angles/{name}.csv")
    assert n_clusters(X, eps, min_samples, 2 * np.pi) == periodic
    assert n_clusters(X, eps, min_samples, None) == unbounded


@pytest.mark.parametrize(
    ("name", "eps", "min_samples", "count", "agreement"),
    [("compound", 1.5, 4, 5, 0.963), ("cluto-t7-10k", 10, 12, 10, 0.980)],
)
def test_labelled_shapes(data, name, eps, min_samples, count, agreement):
    table = pd.read_csv(data / f"shapes/{name}.csv")
    model = DBSCAN(eps, min_samples=min_samples).fit(table[["x", "y"]])
    assert model.n_clusters_ == count
    assert adjusted_rand_score(table["label"], model.labels_) == pytest.approx(agreement, abs=5e-4)
