"""What a picture shows, read back from its Matplotlib artists."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box, datasets, plot


def legend_of(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def dots_of(figure):
    (dots,) = figure.axes[0].collections
    return np.asarray(dots.get_offsets()), dots.get_facecolors()


def edges_of(figure):
    """Each line of the outline, by its middle."""
    lines = [line for line in figure.axes[0].lines if line.get_linestyle() != "None"]
    return {tuple(line.get_xydata().mean(axis=0).round(9)): line.get_linestyle() for line in lines}


def test_points_and_centres_are_wrapped_and_noise_is_grey():
    figure = plot.clusters([[11, 2], [-1, 2], [5, 5]], [0, 0, -1], box=10, centers=[[-0.5, 12]])
    places, colours = dots_of(figure)
    assert_allclose(places, [[5, 5], [1, 2], [9, 2]])
    assert (np.ptp(colours[:, :3], axis=1) == 0).tolist() == [True, False, False]
    assert_allclose(figure.axes[0].lines[0].get_xydata(), [[9.5, 2]])
    assert legend_of(figure) == ["cluster 0 (2)", "noise (1)", "centre", "periodic edge"]


def test_periodic_edges_are_dashed_and_open_ones_lie_beyond_the_points():
    figure = plot.clusters([[1, 0], [2, 100]], [0, 0], box=[(-180, 180), None])
    assert edges_of(figure) == {(-180, 50): "--", (180, 50): "--", (0, -4): "-", (0, 104): "-"}


def test_a_skewed_cell_is_drawn_with_its_points_inside():
    figure = plot.clusters([[1, 7]], [0], box=Box.from_vectors([[10, 0], [4, 8]]))
    assert edges_of(figure) == dict.fromkeys([(5, 0), (2, 4), (12, 4), (9, 8)], "--")
    assert_allclose(dots_of(figure)[0], [[11, 7]])


def test_a_sheet_whose_open_vector_has_no_length():
    box = Box.from_vectors([[2, 0, 0], [1, 2, 0], [0, 0, 0]], [True, True, False])
    (ax,) = plot.clusters([[1, 1, 0], [1, 1, 100]], [0, 0], box=box).axes
    assert_allclose([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()], [(0, 3), (0, 2), (-4, 104)])


@pytest.mark.parametrize("box", [Box(1), Box.from_vectors([[1, 0], [0.4, 1]])], ids=repr)
def test_moving_the_seam_shows_a_cluster_in_one_piece(box):
    X, labels = datasets.wrapped_blobs(300, centers=[[0, 0]], box=box, random_state=0)
    split, whole = (plot.clusters(X, labels, box=box, move_seam=move) for move in (False, True))
    assert np.ptp(dots_of(split)[0], axis=0).min() > 0.9
    assert np.ptp(dots_of(whole)[0], axis=0).max() < 0.4


def test_ticks_keep_the_columns_own_values_when_the_seam_moves():
    (ax,) = plot.clusters([[175], [-175]], [0, 0], box=[(-180, 180)], move_seam=True).axes
    values = np.array([float(label.get_text()) for label in ax.get_xticklabels()])
    assert sorted(values) == [-180, -120, -60, 0, 60, 120]
    assert_allclose((ax.get_xticks() - values) % 360, 0)
    assert ax.get_xlim()[0] <= ax.get_xticks().min() < ax.get_xticks().max() <= ax.get_xlim()[1]


@pytest.mark.parametrize(("rose", "full_turn"), [(False, 360), (True, 2 * np.pi)])
def test_bars_count_every_row_in_the_colour_of_its_cluster(rose, full_turn):
    X, peaks = datasets.four_peaks(400_000, shift=280, random_state=0)
    (ax,) = plot.clusters(X, peaks, box=360, rose=rose).axes
    for bars, peak in zip(ax.containers, np.argsort(-np.bincount(peaks)), strict=True):
        edges = np.array([*(bar.get_x() for bar in bars), full_turn]) * 360 / full_turn
        assert_array_equal(bars.datavalues, np.histogram(X[peaks == peak], edges)[0])


def test_only_the_largest_clusters_are_listed(rng):
    labels = np.arange(20).repeat(np.arange(1, 21)) * 10**9
    figure = plot.clusters(rng.random((210, 2)), labels)
    assert legend_of(figure)[0] == "cluster 19000000000 (20)"
    assert legend_of(figure)[8:] == ["12 smaller (78)"]
    assert len(np.unique(dots_of(figure)[1][78:], axis=0)) == 8


def test_many_points_are_thinned_without_losing_a_small_cluster(rng):
    X, labels = rng.random((1_000_000, 2)), np.zeros(1_000_000, dtype=int)
    X[:3], labels[:3] = 5, 1
    figure = plot.clusters(X, labels)
    places, _ = dots_of(figure)
    assert len(places) < 200_000
    assert (places[:, 0] == 5).sum() == 3
    note = figure.axes[0].get_legend().get_title().get_text()
    assert note == f"{len(places):,} of 1,000,000 points drawn"


def test_many_columns_give_pairs_of_five(rng):
    frame = pd.DataFrame(rng.random((30, 7)), columns=list("abcdefg"))
    (ax,) = plot.clusters(frame, np.zeros(30, dtype=int), box={"b": 1}).axes
    assert len(ax.child_axes) == 10
    for panel in ax.child_axes:
        pair = frame[[panel.get_xlabel(), panel.get_ylabel()]]
        assert_allclose(np.asarray(panel.collections[0].get_offsets()), pair)
    assert ax.get_legend().get_title().get_text().startswith("5 of 7 columns")


@pytest.mark.parametrize("n_columns", [1, 2, 3, 4])
def test_drawing_on_the_callers_axes_leaves_the_others_alone(rng, n_columns):
    figure = Figure()
    other = figure.add_subplot(121)
    ax = figure.add_subplot(122, projection="3d" if n_columns == 3 else None)
    assert plot.clusters(rng.random((9, n_columns)), [0] * 9, box=1, ax=ax) is figure
    assert figure.axes == [other, ax]
    assert ax.has_data() or ax.child_axes
    assert not other.has_data()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_columns", [1, 2, 3, 4])
@pytest.mark.parametrize("box", [None, 1])
def test_one_noise_point_with_names_that_look_like_mathematics(tmp_path, n_columns, box):
    names = [rf"${i}\nonsense^$" for i in range(n_columns)]
    X = np.zeros((1, n_columns))
    figure = plot.clusters(X, [-1], box=box, names=names, title="$a_$ title", move_seam=True)
    plot.save(figure, tmp_path / "picture.svg")
    drawing = (tmp_path / "picture.svg").read_text()
    assert all(text in drawing for text in [*names, "$a_$ title"])


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("A.PDF", b"%PDF")]
)
def test_the_extension_chooses_the_format(tmp_path, name, start):
    plot.save(plot.clusters([[0, 0], [1, 1]], [0, -1]), str(tmp_path / name))
    assert (tmp_path / name).read_bytes().startswith(start)


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.png, \.svg, \.pdf"):
        plot.save(Figure(), tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": [0]}, "labels"),
        ({"labels": ["a", "b"]}, "labels"),
        ({"names": ["x"]}, "names"),
        ({"centers": [[0, 0]]}, "centers"),
        ({"rose": True}, "rose"),
        ({"ax": Figure().add_subplot()}, "3d"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        plot.clusters(np.zeros((2, 3)), **{"labels": [0, 0], **options})


def test_only_the_drawn_columns_of_a_wide_table_are_worked_on(rng):
    X = rng.random((4, 200_000))  # a matrix over all pairs of columns would not fit in memory
    figure = plot.clusters(X, [0, 0, 1, -1], box=1, centers=X[:2])
    assert figure.axes[0].get_legend().get_title().get_text().startswith("5 of 200000 columns")
    assert len(plot.reduction(X, [0, 1], box=1).axes) == 2 + 1 + 6


def test_coordinates_too_large_for_the_axes_are_refused():
    with pytest.raises(ValueError, match="cannot be drawn"):
        plot.clusters([[-1e308], [1e308]], [0, 1])


def test_points_very_many_periods_away_are_drawn_inside_the_box():
    places, _ = dots_of(plot.clusters([[1e200, 1], [1e22, 2]], [0, 0], box=360))
    assert_allclose(places[:, 0], [int(1e200) % 360, 10**22 % 360])
