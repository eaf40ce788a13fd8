"""Scores each rung of a ladder by how long its clusters last.

Lifetimes are in the logarithm of the volume within eps, so that they mean the same in any
dimension. The constants were fitted to labelled sets; `benchmarks/choosing.py` checks them.
"""

import numpy as np

from periclust.algorithms.choosing.ladder import Clusters, Ladder, Sweep
from periclust.algorithms.choosing.places import Places
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import kernel

_LIKENESS_POWER = 5  # another rung counts by the ratio of the cluster's two sizes, to this power
_LONG_LIFE = 1.25  # earns half of what an endless one does
_HEAD_START = 0.8  # on the future: the rung just below a merger is often the only right one
_CHANCE = 36  # places times squared lifetime, of the clumps that chance makes
_SPECK_PENALTY = 0.6  # for the share of rows in such clumps
_SMOOTHNESS = 0.06  # a power of min_samples, so that the larger of two wins a tie
_KNEE_BONUS, _KNEE_SCORE = 0.05, 0.01  # a share, and an amount that decides where nothing lasts
_FEW_OTHERS = 0.12  # of the largest cluster's rows; with no more in others, it is alone
_PAUSE, _PAUSE_SIGMAS = 0.75, 2.3  # for how long either way it must grow slower, and by how much


def clear_score(dimension: float) -> float:
    """Points without groups stay below it. Along a line, any chance gap parts two clusters."""
    return 0.22 * max(2 / dimension, 1)


def is_one_cloud(sweep: Sweep, rung: int, places: Places) -> bool:
    """Whether a lone cluster has no edge, and lasts only because a heavy tail comes in slowly.

    At an edge it pauses: it grows faster both before, and later when it reaches a background.
    """
    largest = sweep.largest_share
    if 1 - sweep.noise_share[rung] > largest[rung] * (1 + _FEW_OTHERS):
        return False
    volumes = np.log(sweep.eps) * places.dimension
    before, after = (np.interp(volumes + shift, volumes, largest, 0) for shift in (-_PAUSE, _PAUSE))
    gains = (after - before) * len(places)
    faster = min(gains[: rung + 1].max(), gains[rung:].max())
    return bool((faster - gains[rung]) ** 2 <= _PAUSE_SIGMAS**2 * (faster + gains[rung]))


def score_rungs(
    ladder: Ladder, rungs: Floats, places: Places, min_samples: int
) -> tuple[Floats, Sweep]:
    """The worth of each rung, and what DBSCAN finds there."""
    dimension = places.dimension
    k = max(min_samples / places.heavy_count, 2)  # in places; 1 gives the groups that 2 does
    sweep, clusters = ladder.climb(rungs, fewest_places=2)
    # What becomes of a cluster on the rim of a window is unknown, so its life ends before that.
    is_cut = clusters.n_on_rim > 0
    clusters.successors[is_cut[clusters.successors] & ~is_cut] = -1
    widths = np.minimum(np.diff(np.log(rungs), prepend=np.log(rungs[0])) * dimension, 1)
    past, future = widths[clusters.rungs], np.zeros(len(clusters.rungs))
    _add_lifetimes(clusters, widths, past, future)

    # Chance makes longer-lived clumps where few neighbours decide.
    evidence = (clusters.n_places * (past + future) ** 2 * min(k / 8, 1)) ** 2
    shares = clusters.sizes / places.n_rows
    real_shares = shares * evidence / (evidence + _CHANCE**2)
    future += _HEAD_START
    lasting = past / (past + _LONG_LIFE) * future / (future + _LONG_LIFE)
    # Of clusters that last alike, the finer say more; one that holds every row says nothing.
    of_whole = clusters.sizes / places.n_rows_of_whole
    telling = (1 - np.log(of_whole)) ** 2 * np.sqrt(1 - of_whole) * ~is_cut

    worth = np.bincount(clusters.rungs, real_shares * lasting * telling, len(widths))
    in_specks = 1 - sweep.noise_share - np.bincount(clusters.rungs, real_shares, len(widths))
    scores = worth * np.exp(-_SPECK_PENALTY * in_specks) * k**_SMOOTHNESS
    if knee := knee_of(places.curve(min_samples)):
        nearness = np.exp(-(((np.log(rungs) - np.log(knee)) * dimension) ** 2))
        scores += nearness * (_KNEE_BONUS * scores + _KNEE_SCORE)
    return scores, sweep


def knee_of(curve: Floats) -> float:
    """The height at which sorted k-distances lie farthest below their chord."""
    kept = curve[curve <= 10 * curve[int(0.95 * (len(curve) - 1))]]  # outliers would flatten it
    if kept[0] == kept[-1]:
        return float(kept[0])
    sag = np.linspace(0, 1, len(kept)) - (kept - kept[0]) / (kept[-1] - kept[0])
    return float(kept[sag.argmax()])


@kernel
def _add_lifetimes(clusters: Clusters, widths: Floats, past: Floats, future: Floats) -> None:
    """Add up the widths of the lower and of the higher rungs, while each cluster is the same."""
    rungs, sizes, successors = clusters.rungs, clusters.sizes, clusters.successors
    for entry in range(len(sizes)):
        later = successors[entry]
        if later >= 0:
            past[later] += past[entry] * (sizes[entry] / sizes[later]) ** _LIKENESS_POWER
    for entry in range(len(sizes) - 1, -1, -1):
        later = successors[entry]
        if later >= 0:
            likeness = (sizes[entry] / sizes[later]) ** _LIKENESS_POWER
            future[entry] = (future[later] + widths[rungs[later]]) * likeness
