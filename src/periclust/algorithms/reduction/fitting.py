"""Two-step reduction from a user's arguments to rows of the user's table."""

import math
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.randomness import as_generator
from periclust.algorithms.reduction.balancing import balance
from periclust.algorithms.reduction.by_schedule import group_by_schedule
from periclust.algorithms.reduction.by_size import find_outliers, group_by_size
from periclust.algorithms.reduction.columns import Columns
from periclust.algorithms.reduction.dataset import Dataset, merge_copies
from periclust.algorithms.reduction.encoding import Scales, in_space
from periclust.algorithms.reduction.passes import Groups, Pass, PassRunner
from periclust.algorithms.reduction.schedule import Schedule
from periclust.algorithms.reduction.selecting import select_rows
from periclust.algorithms.reduction.strata import stratify
from periclust.algorithms.reduction.surrogate import fit_surrogate
from periclust.algorithms.reduction.thinning import Partition, thin
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import number_within
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

DEFAULT_KEEP = 0.05
MAX_TOTAL_WEIGHT = 1e308  # every part of it is then finite, in whatever order it is added
_FIRST_SHARE = 0.5  # of the output, that the two steps choose when there is a target
_NOISY_EVENNESS = 0.6  # times `evenness`: sparse cells hold too few rows to find a good one


@dataclass(frozen=True)
class Options:
    """The arguments of `periclust.TwoStepReducer`."""

    keep: float = DEFAULT_KEEP
    box: Any = None
    scale: Any = "auto"
    schedule: Schedule | None = None
    evenness: float = 0.5
    denoise: bool | float = False
    target_weight: float = 1.0
    random_state: Any = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.schedule is not None and not isinstance(self.schedule, Schedule):
            raise InputError(f"schedule must be a Schedule or None, not {self.schedule!r}.")
        number_within(self.evenness, 0, 1, "evenness")
        number_within(self.target_weight, 0, 1e6, "target_weight")
        if not isinstance(self.denoise, bool | np.bool_):
            checks.positive_number(self.denoise, "denoise, unless it is True or False,")


class Reduction(NamedTuple):
    indices: Integers  # the rows kept, ascending
    weights: Floats  # per kept row
    representatives: Integers  # per row, the kept row that stands for it, or -1
    groups: Integers  # per row, or -1
    passes: list[Pass]
    n_distinct: int  # rows that could have been kept
    notes: list[str]  # on what was asked for and could not be done
    divisors: Floats | None  # per column
    importances: Floats | None  # per input, how much of the target it explains

    @property
    def discarded(self) -> Integers:
        return np.flatnonzero(self.representatives < 0)


class _Choice(NamedTuple):
    runner: PassRunner
    groups: Groups
    cells: Partition
    n_lost_classes: int = 0
    importances: Floats | None = None


def reduce(
    columns: Columns,
    sample_weight: Any,
    options: Options,
    scales: Scales | None = None,
    plain_size: float | None = None,
) -> Reduction:
    """Thin the rows.

    If they are part of a larger table, `scales` are those of the whole, and `plain_size` is the
    part of its output that their weight alone would get.
    """
    n_rows, schedule = len(columns.values), options.schedule
    rng = as_generator(options.random_state)
    weights = checks.as_masses(sample_weight, n_rows)
    workers, total = Workers(options.n_jobs, 4 * columns.values.size), count_rows(n_rows, weights)
    size = 0 if schedule else read_keep(options.keep, total)
    columns.require_few_categories()
    scales = scales or Scales.fit(
        columns, weights, total, options.box, options.scale, workers, has_fences=not schedule
    )
    geometry, coordinates = in_space(columns, scales, options.target_weight, weights, workers)
    data, first_rows, point_of = merge_copies(coordinates, weights, geometry, workers)
    del coordinates
    n_copies, passes = np.bincount(point_of + 1)[1:], []

    if options.denoise and not schedule:
        runner = find_outliers(_in_rows(data), options.denoise, rng)
        is_left = ~runner.is_noise
        left = np.flatnonzero(is_left)
        _require_rows(len(left), "denoise")
        passes = [runner.denoising_record(n_copies)]
        point_of = np.append(np.where(is_left, is_left.cumsum() - 1, -1), -1)[point_of]
        data, first_rows, n_copies = data.subset(left), first_rows[left], n_copies[left]

    masses, n_kept = data.weights, min(size, len(first_rows))
    distinct = columns if len(first_rows) == n_rows else columns.of_rows(first_rows)
    if schedule:
        choice = _by_schedule(data, schedule)
    elif columns.has_target and n_kept < len(first_rows):
        del data  # the target makes a space of its own
        choice = _by_target(distinct, scales, masses, n_kept, options, rng, workers)
    else:
        runner = PassRunner(data)
        strata = stratify(distinct, masses, scales.is_wild(distinct), n_kept)
        groups = group_by_size(
            data, runner, strata, n_kept, options.evenness, rng, plain_size=plain_size
        )
        choice = _Choice(runner, groups, thin(data, groups))

    representatives = choice.cells.representatives(len(first_rows))
    kept = np.flatnonzero(representatives == np.arange(len(representatives)))
    return Reduction(
        first_rows[kept],
        np.bincount(representatives + 1, masses)[kept + 1].astype(np.float64),
        np.append(np.append(first_rows, -1)[representatives], -1)[point_of],
        np.append(choice.groups.of_point, -1)[point_of],
        passes + choice.runner.records(n_copies, choice.groups, kept),
        len(first_rows),
        shortfalls(size, len(kept), choice.n_lost_classes),
        scales.divisors,
        choice.importances,
    )


def _in_rows(data: Dataset) -> Dataset:
    """Weights too small to count rows would leave no core point for denoising."""
    return data._replace(weights=read_only(data.weights / min(data.weights.mean(), 1)))


def _by_schedule(data: Dataset, schedule: Schedule) -> _Choice:
    runner = PassRunner(data)
    groups = group_by_schedule(data, runner, schedule)
    _require_rows(len(groups.ks), "eps0")
    return _Choice(runner, groups, thin(data, groups))


def _by_target(
    columns: Columns,
    scales: Scales,
    weights: Floats,
    size: int,
    options: Options,
    rng: np.random.Generator,
    workers: Workers,
) -> _Choice:
    surrogate, data, classes, examples, labels, importances = fit_surrogate(
        columns, scales, weights, size, options.target_weight, rng, workers
    )
    strata = stratify(columns, weights, scales.is_wild(columns), size, classes, examples)
    n_first = max(math.ceil(_FIRST_SHARE * size), len(strata.classes))
    evenness = options.evenness * (_NOISY_EVENNESS + (1 - _NOISY_EVENNESS) * surrogate.trust)
    runner = PassRunner(data)
    groups = group_by_size(data, runner, strata, n_first, evenness, rng, is_rough=True)
    is_wild = strata.is_wild[strata.of_point]
    cells = select_rows(
        data, surrogate, thin(data, groups, is_rough=True), is_wild, size, options.evenness, rng
    )
    cells = balance(data, surrogate, cells)
    kept = cells.members[cells.kept]
    n_lost = sum(len(np.setdiff1d(each[~np.isnan(each)], each[kept])) for each in labels)
    return _Choice(runner, groups, cells, n_lost, importances)


def _require_rows(n_left: int, radius: str) -> None:
    if not n_left:
        raise InputError(
            "The denoising pass found no cluster and would discard every row. Raise its radius, "
            f"{radius}, which is in scaled units."
        )


def shortfalls(n_wanted: int, n_kept: int, n_lost_classes: int = 0) -> list[str]:
    notes = []
    if n_kept < n_wanted:
        notes.append(
            f"keep asks for {Decimal(n_wanted):,.12g} rows, but only {n_kept:,} distinct ones are "
            "there to be kept."
        )
    if n_lost_classes:
        notes.append(
            f"keep={n_wanted:,} is too few for every class; {n_lost_classes:,} got no row."
        )
    return notes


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
