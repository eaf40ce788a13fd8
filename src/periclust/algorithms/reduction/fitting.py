"""Two-step reduction from a user's arguments to rows of the user's table."""

from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.kmeans.frame import Frame
from periclust.algorithms.kmeans.seeding import as_generator
from periclust.algorithms.reduction.by_schedule import group_by_schedule
from periclust.algorithms.reduction.by_size import group_by_size
from periclust.algorithms.reduction.cloud import merge_copies
from periclust.algorithms.reduction.passes import History, Pass
from periclust.algorithms.reduction.schedule import Schedule
from periclust.algorithms.reduction.target import with_target
from periclust.algorithms.reduction.thinning import thin
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import number_within
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

DEFAULT_KEEP = 0.05
MAX_TOTAL_WEIGHT = 1e308  # every part of it is then finite, in whatever order it is added


class Reduction(NamedTuple):
    indices: Integers  # the rows kept, ascending
    weights: Floats  # per kept row
    representatives: Integers  # per row, the kept row that stands for it, or -1
    groups: Integers  # per row, or -1
    passes: list[Pass]
    n_wanted: int | None  # without a schedule

    @property
    def discarded(self) -> Integers:
        return np.flatnonzero(self.representatives < 0)

    @property
    def shortfall(self) -> str | None:
        if self.n_wanted is None or self.n_wanted <= len(self.indices):
            return None
        return (
            f"keep asks for {Decimal(self.n_wanted):,.12g} rows, but only {len(self.indices):,} "
            "distinct ones are there to be kept."
        )


def reduce(
    X: Any,
    y: Any = None,
    *,
    keep: float = DEFAULT_KEEP,
    box: Any = None,
    scale: Any = "auto",
    schedule: Schedule | None = None,
    evenness: float = 0.5,
    denoise: bool | float = False,
    target_weight: float = 1.0,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Reduction:
    """Thin the rows of `X`. The arguments are those of `periclust.TwoStepReducer`."""
    if schedule is not None and not isinstance(schedule, Schedule):
        raise InputError(f"schedule must be a Schedule or None, not {schedule!r}.")
    evenness, rng = number_within(evenness, 0, 1, "evenness"), as_generator(random_state)
    if isinstance(denoise, bool | np.bool_):
        denoise = bool(denoise)
    else:
        denoise = checks.positive_number(denoise, "denoise, unless it is True or False,")
    data, names = checks.as_points(X)
    weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, 4 * data.size)
    total = count_rows(len(data), weights)
    n_wanted = None if schedule else read_keep(keep, total)
    if y is not None and number_within(target_weight, 0, 1e6, "target_weight") > 0:
        data, box, scale = with_target(data, names, y, target_weight, box, scale, weights, workers)
        names = None
    frame, coordinates = Frame.fit(data, names, weights, workers, box, scale)
    cloud, first_rows, point_of = merge_copies(coordinates, weights, frame, workers)
    del data, coordinates

    if schedule is not None:
        history = History(cloud)
        groups = group_by_schedule(cloud, history, schedule)
    else:
        assert n_wanted is not None
        # Weights too small to count rows would leave no core point for denoising.
        counted = cloud._replace(weights=read_only(cloud.weights / min(cloud.weights.mean(), 1)))
        history = History(counted)
        groups = group_by_size(counted, history, n_wanted, evenness, denoise, rng)
    if not len(groups.ks):
        raise InputError(
            "The denoising pass found no cluster and would discard every row. Raise its radius, "
            f"{'eps0' if schedule else 'denoise'}, which is in scaled units."
        )
    representatives = thin(cloud, groups)

    kept = np.flatnonzero(representatives == np.arange(len(representatives)))
    return Reduction(
        first_rows[kept],
        np.bincount(representatives + 1, cloud.weights)[kept + 1].astype(np.float64),
        np.append(np.append(first_rows, -1)[representatives], -1)[point_of],
        np.append(groups.of_point, -1)[point_of],
        history.records(np.bincount(point_of + 1)[1:], groups, kept),
        n_wanted,
    )


def count_rows(n_rows: int, weights: Floats | None) -> float:
    """Weights count rows, unless they are too small for that: then they are mere proportions."""
    if weights is None:
        return n_rows
    with np.errstate(over="ignore"):
        total = float(weights.sum())
    if total > MAX_TOTAL_WEIGHT:
        raise InputError(
            f"The weights add up to more than {MAX_TOTAL_WEIGHT:g}, which is the limit. "
            "Divide them by a common factor."
        )
    return max(total, float(np.count_nonzero(weights)))


def read_keep(keep: Any, n_rows: float) -> int:
    if isinstance(keep, Integral) and not isinstance(keep, bool) and int(keep) >= 1:
        return int(keep)
    if isinstance(keep, Integral) or not isinstance(keep, Real) or not 0 < float(keep) <= 1:
        raise InputError(
            "keep must be a fraction above 0 and up to 1.0, or a whole number of rows, "
            f"not {keep!r}."
        )
    return max(round(float(keep) * n_rows), 1)
