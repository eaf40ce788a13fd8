import numpy as np
import pandas as pd
import pytest

from periclust import TwoStepReducer, datasets


@pytest.fixture(scope="session")
def campaign():
    return datasets.campaign(6000, 2, random_state=0)


@pytest.fixture(scope="session")
def fit():
    """Fits a reducer and asserts what holds for every reduction."""

    def fit(X, y=None, sample_weight=None, random_state=0, **options):
        model = TwoStepReducer(random_state=random_state, **options).fit(X, y, sample_weight)
        kept, representatives = model.indices_, model.representative_
        stands = representatives >= 0
        rows = pd.concat([pd.DataFrame(X), pd.DataFrame(y)], axis=1, ignore_index=True)
        weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight)
        assert not rows.iloc[kept].duplicated().any()
        np.testing.assert_array_equal(np.unique(representatives[stands]), kept)
        np.testing.assert_array_equal(representatives[kept], kept)
        np.testing.assert_array_equal(model.discarded_, np.flatnonzero(~stands))
        np.testing.assert_array_equal(model.groups_ >= 0, stands)
        np.testing.assert_array_equal(model.groups_[representatives[stands]], model.groups_[stands])
        totals = np.bincount(representatives[stands], weights[stands])
        np.testing.assert_allclose(model.weights_, totals[kept])
        passes = model.passes_
        assert sum(each.n_kept for each in passes) == len(kept)
        assert sum(each.n_discarded for each in passes) == np.count_nonzero(weights[~stands])
        assert [each.n_rows for each in passes] + [0] == [
            np.count_nonzero(weights),
            *(each.n_passed_on for each in passes),
        ]
        return model

    return fit
