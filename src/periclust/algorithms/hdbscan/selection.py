"""Picks clusters from the hierarchy, no one of them inside another."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.hdbscan.hierarchy import NONE, Hierarchy
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel

# Equal stabilities must compare as equal in whatever order their terms were added.
_TIE = 1 - 2.0**-40


class Rules(NamedTuple):
    """scikit-learn's options for the choice."""

    leaves_only: bool
    epsilon: float
    max_size: float
    allow_root: bool


def select(hierarchy: Hierarchy, masses: Floats | None, rules: Rules) -> tuple[Integers, Floats]:
    """For each row, its chosen cluster or NONE, and the strength of its membership."""
    parents, bottoms, _, homes, entries = hierarchy
    if rules.leaves_only:
        chosen = np.bincount(parents[:-1], minlength=len(parents)) == 0
        chosen[-1] = False
    else:
        chosen = _most_stable(hierarchy, masses, rules)
    owners = np.empty(len(parents), np.int32)
    _find_owners(hierarchy, rules, chosen, owners)

    clusters = owners.take(homes)
    if chosen[-1]:
        clusters[entries > top_of_root(hierarchy, rules)] = NONE
    full_at = np.where(owners == NONE, 0.0, bottoms[owners]).take(homes)
    strengths = np.divide(full_at, entries, out=np.ones(len(homes)), where=entries > full_at)
    strengths[clusters == NONE] = 0
    return clusters, strengths


def top_of_root(hierarchy: Hierarchy, rules: Rules) -> float:
    """The root holds all outliers too, so only its dense part counts."""
    return rules.epsilon or float(hierarchy.bottoms[-1])


def _most_stable(hierarchy: Hierarchy, masses: Floats | None, rules: Rules) -> Flags:
    """Excess of mass: stability adds up the ranges of 1 / weight that rows spend in a cluster."""
    n_clusters = len(hierarchy.parents)
    with np.errstate(divide="ignore", over="ignore"):
        stays = 1 / hierarchy.entries - (1 / hierarchy.tops).take(hierarchy.homes)
        stays = stays if masses is None else stays * masses
    stabilities = np.bincount(hierarchy.homes, stays, n_clusters)
    sizes = np.bincount(hierarchy.homes, masses, n_clusters).astype(float)
    sizes[-1] = 0  # the root's own rows are outliers; as in scikit-learn, only its children count
    chosen, best_below = np.empty(n_clusters, bool), np.zeros(n_clusters)
    _compare_with_children(hierarchy, rules, sizes, stabilities.astype(float), best_below, chosen)
    return chosen


@kernel
def _compare_with_children(
    hierarchy: Hierarchy,
    rules: Rules,
    sizes: Floats,
    stabilities: Floats,
    best_below: Floats,
    chosen: Flags,
) -> None:
    """`sizes` and `stabilities` arrive with each cluster's own rows, and gain its children's."""
    for cluster in range(len(chosen)):
        parent = hierarchy.parents[cluster]
        is_allowed = sizes[cluster] <= rules.max_size and (parent != NONE or rules.allow_root)
        chosen[cluster] = is_allowed and stabilities[cluster] >= best_below[cluster] * _TIE
        if parent != NONE:
            sizes[parent] += sizes[cluster]
            stay = 1 / hierarchy.bottoms[parent] - 1 / hierarchy.tops[parent]
            stabilities[parent] += sizes[cluster] * stay
            best_below[parent] += stabilities[cluster] if chosen[cluster] else best_below[cluster]


@kernel
def _find_owners(hierarchy: Hierarchy, rules: Rules, chosen: Flags, owners: Integers) -> None:
    """Pass choices that merge below epsilon upwards; the highest choice owns all below it."""
    root = len(chosen) - 1
    for cluster in range(root):
        parent = hierarchy.parents[cluster]
        if chosen[cluster] and hierarchy.tops[cluster] < rules.epsilon:
            chosen[parent] |= parent != root or rules.allow_root
    for cluster in range(root, -1, -1):
        above = NONE if cluster == root else owners[hierarchy.parents[cluster]]
        owners[cluster] = cluster if above == NONE and chosen[cluster] else above
