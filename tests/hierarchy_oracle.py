"""HDBSCAN from its definition, top down over a full matrix. Imports nothing from the package."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def reachability(distances, min_samples, alpha=1.0):
    cores = np.sort(distances)[:, min_samples - 1]
    return np.maximum(distances / alpha, np.maximum.outer(cores, cores))


def spanning_weights(matrix):
    """Prim's algorithm. All minimum spanning trees have the same sorted weights."""
    nearest, outside, weights = matrix[0].copy(), np.arange(len(matrix)) > 0, []
    while outside.any():
        row = np.where(outside, nearest, np.inf).argmin()
        weights.append(nearest[row])
        nearest, outside[row] = np.minimum(nearest, matrix[row]), False
    return np.sort(weights)


def labels(matrix, min_cluster_size, epsilon=0.0):
    """Excess of mass, without the root; numbered by lowest row."""
    levels = np.unique(spanning_weights(matrix))[::-1]

    def best(rows, top):
        """The greatest stability within a cluster, and the clusters that give it."""
        stability, left, pieces = 0.0, rows, [rows]
        for level in levels[levels < top]:
            _, piece = connected_components(matrix[np.ix_(left, left)] < level)
            pieces = [
                left[piece == i] for i in np.flatnonzero(np.bincount(piece) >= min_cluster_size)
            ]
            n_leaving = len(left) - (len(pieces[0]) if len(pieces) == 1 else 0)
            if n_leaving:
                stability += n_leaving * ((1 / level if level else np.inf) - 1 / top)
            if len(pieces) != 1:
                break
            left = pieces[0]
        children = [best(rows, level) for rows in pieces]
        below = sum(value for value, _ in children)
        if top < np.inf and (stability >= below * (1 - 1e-12) or level < epsilon):
            return max(stability, below), [rows]
        return below, [cluster for _, clusters in children for cluster in clusters]

    result = np.full(len(matrix), -1)
    for label, rows in enumerate(sorted(best(np.arange(len(matrix)), np.inf)[1], key=min)):
        result[rows] = label
    return result
