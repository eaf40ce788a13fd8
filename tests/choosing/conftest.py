import numpy as np
import pytest

from periclust import Box, datasets


@pytest.fixture(scope="session")
def separated_blobs():
    """Blobs in the periodic unit box whose centres are at least 0.3 apart; one is on a corner."""

    def separated_blobs(seed, n_axes, n_blobs=4, n_rows=2000, noise=0.1):
        rng = np.random.default_rng(seed)
        centers = np.zeros((1, n_axes))
        while len(centers) < n_blobs:
            candidate = rng.random((1, n_axes))
            if Box(1).pairwise(centers, candidate).min() > 0.3:
                centers = np.concatenate([centers, candidate])
        return datasets.wrapped_blobs(
            n_rows, centers=centers, spread=0.03, noise=noise, random_state=rng
        )

    return separated_blobs
