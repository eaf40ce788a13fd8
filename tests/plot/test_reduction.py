import numpy as np
import pytest

from periclust import plot


def test_the_maps_count_every_row_where_it_wraps_to(rng):
    X = rng.random((500, 3)) * [12, 1, 1] - [24, 0, 0]
    before, after = plot.reduction(X, np.arange(40), box=[24, None, None]).axes[:2]
    counts = [ax.collections[0].get_array() for ax in (before, after)]
    assert [grid[:, :24].sum() for grid in counts] == [500, 40]
    assert before.get_xlim() == (0, 24)


@pytest.mark.parametrize("indices", [[], [3], [-1], [0.5], [True, False, True]])
def test_indices_must_be_rows(indices):
    with pytest.raises(ValueError, match="row numbers from 0 to 2"):
        plot.reduction(np.eye(3), indices)


def test_gaps_are_left_out_and_categories_are_named():
    X = [[0.0, "a"], [1.0, "b"], [np.nan, "b"], [1.0, None]]
    *_, numbers, words = plot.reduction(X, [0, 2]).axes
    assert [patch.get_data().values.sum() for patch in numbers.patches] == [3, 1]
    assert [patch.get_data().values.sum() for patch in words.patches] == [3, 2]
    assert [text.get_text() for text in words.get_xticklabels()] == ["a", "b"]
    assert words.patches[0].get_data().values.tolist() == [1, 2]
