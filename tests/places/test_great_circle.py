import hierarchy_oracle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn import cluster, metrics
from sphere_oracle import RADIUS, awkward_places, kilometres, labels_of

import periclust
from periclust import DBSCAN, HDBSCAN, KMeans, KMedoids, NearestNeighbors, neighbor_pairs
from periclust.errors import InputError

PLACES = awkward_places(np.random.default_rng(0))
DISTANCES = kilometres(PLACES, PLACES)
SPHERE = {"metric": "great_circle"}


@pytest.mark.parametrize("eps", [1e-6, 40, 150, 7000, 30_000])
def test_dbscan_and_pairs_equal_brute_force(eps):
    assert_array_equal(DBSCAN(eps, **SPHERE).fit_predict(PLACES), labels_of(eps >= DISTANCES, 5))
    pairs = neighbor_pairs(PLACES, eps, **SPHERE)
    assert len(pairs) == np.triu(eps >= DISTANCES, 1).sum()
    assert_allclose(pairs.distance, DISTANCES[pairs.i, pairs.j], atol=1e-3 if eps > 2e4 else 1e-9)


def test_one_place_under_many_names():
    for names in [[90, 0], [90, 123.4]], [[12, 180], [12, -180]], [[5, 10], [5, 3.6e14 + 10]]:
        assert neighbor_pairs(names, k=1, **SPHERE).distance.tolist() == [0, 0]
    degree = RADIUS * np.pi / 180
    assert len(neighbor_pairs([[0, x] for x in range(360)], degree, **SPHERE)) == 360


def test_nearest_neighbours_and_scores():
    distances, _ = NearestNeighbors(**SPHERE).fit(PLACES).kneighbors(PLACES)
    assert_allclose(distances, np.sort(DISTANCES)[:, :5], atol=1e-9)
    assert_allclose(periclust.k_distances(PLACES, 5, **SPHERE), distances[:, -1])
    labels = np.arange(len(PLACES)) % 3
    expected = metrics.silhouette_score(DISTANCES, labels, metric="precomputed")
    assert periclust.silhouette_score(PLACES, labels, **SPHERE) == pytest.approx(expected)


def test_every_method_finds_the_six_clumps():
    truth = labels_of(DISTANCES <= 600, 5)
    eps = periclust.suggest_eps(PLACES, **SPHERE).eps
    assert 20 < eps < 5000
    assert periclust.suggest_k(PLACES, range(4, 8), random_state=0, **SPHERE).k == 6
    for model in HDBSCAN(90, **SPHERE), KMedoids(6, random_state=0, **SPHERE):
        assert metrics.adjusted_rand_score(truth, model.fit_predict(PLACES)) == 1


def test_kmeans_has_least_squares_centres_and_kilometres(rng):
    weights = rng.integers(3, size=len(PLACES))
    model = KMeans(3, tol=0, random_state=0, **SPHERE).fit(PLACES, sample_weight=weights)
    distances = kilometres(PLACES, model.cluster_centers_)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(PLACES), model.labels_)
    assert_allclose(model.transform(PLACES), distances, atol=1e-6)
    assert model.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2)
    wcss = periclust.wcss(PLACES, model.labels_, sample_weight=weights, **SPHERE)
    assert wcss == pytest.approx(model.inertia_)
    for label, centre in enumerate(model.cluster_centers_):
        own = weights * (model.labels_ == label)

        def cost(place, own=own):
            return own @ kilometres(PLACES, [place])[:, 0] ** 2

        assert cost(centre) <= minimize(cost, centre, method="Nelder-Mead").fun * (1 + 1e-9)


def test_kmeans_takes_its_first_centres_in_degrees():
    places = [[0, 179], [0, -177], [89, 0], [89, 180]]
    centres = KMeans(2, init=[[0, 100], [70, 0]], **SPHERE).fit(places).cluster_centers_
    assert_allclose([*centres[0], centres[1, 0]], [0, -179, 90], atol=1e-9)


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([[100, 10]], {}, "swapped"),
        (pd.DataFrame({"Longitude": [1], "Latitude": [2]}), {}, "before longitude"),
        ([[1, 2, 3]], {}, "2 columns"),
        ([[1, 2]], {"box": 360}, "with a box"),
        ([[1, 2]], {"scale": "auto"}, "with a scale"),
    ],
)
def test_refusals(X, options, cause):
    for model in DBSCAN(**SPHERE, **options), KMeans(1, **SPHERE, **options):
        with pytest.raises(InputError, match=cause):
            model.fit(X)


@pytest.fixture
def embeddings(rng):
    X = rng.normal(size=(4, 5))[rng.integers(4, size=300)] + rng.normal(0, 0.2, (300, 5))
    X[::30] = 0
    return X * rng.uniform(0.1, 10, (300, 1))


@pytest.mark.parametrize("eps", [0.01, 0.3, 1.0, 1.5])
def test_cosine_equals_scikit_learns_with_rows_of_zeros(embeddings, eps):
    expected = cluster.DBSCAN(eps, metric="cosine").fit_predict(embeddings)
    assert_array_equal(DBSCAN(eps, metric="cosine").fit_predict(embeddings * 1e200), expected)
    distances = metrics.pairwise.cosine_distances(embeddings, embeddings.copy())
    pairs = neighbor_pairs(embeddings, eps, embeddings.copy(), metric="cosine")
    assert len(pairs) == (distances <= eps).sum()
    assert_allclose(pairs.distance, distances[pairs.i, pairs.j], atol=1e-14)


def test_a_new_row_of_zeros_is_near_no_fitted_one(embeddings):
    model = DBSCAN(0.1, min_samples=1, metric="cosine").fit(embeddings)
    assert model.predict([np.zeros(5), 2 * embeddings[1]]).tolist() == [-1, model.labels_[1]]


def test_cosine_neighbours_and_hierarchy_equal_scikit_learns(embeddings):
    distances = metrics.pairwise.cosine_distances(embeddings)
    found, _ = NearestNeighbors(metric="cosine").fit(embeddings).kneighbors()
    assert_allclose(found, np.sort(distances)[:, 1:6], atol=1e-14)
    expected = hierarchy_oracle.labels(hierarchy_oracle.reachability(distances, 8), 8)
    assert_array_equal(HDBSCAN(8, metric="cosine").fit_predict(embeddings), expected)
    with pytest.raises(InputError, match="Row 0 of X is all zeros"):
        periclust.k_distances(embeddings, 3, metric="cosine")


@pytest.mark.parametrize(("place", "antipode"), [([0, 0], [0, 180]), ([37, 11], [-37, -169])])
def test_a_mean_moves_towards_an_antipode(place, antipode):
    places, third = [place, place, antipode], np.pi * RADIUS / 3
    assert KMeans(1, metric="great_circle").fit(places).inertia_ == pytest.approx(6 * third**2)
    shapes = periclust.describe(places, [0, 0, 0], metric="great_circle")
    assert shapes.radius_of_gyration[0] == pytest.approx(np.sqrt(2) * third)
