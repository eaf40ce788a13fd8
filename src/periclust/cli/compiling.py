"""Fills the compile cache, by running each method on a few made-up rows."""

import warnings
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

import periclust
from periclust.errors import InputError

_EPS = 0.05
_SKEWED = [[1.0, 0, 0], [0.3, 1, 0], [0.2, 0.4, 1]]


def _dbscan(X: Any, box: Any, weights: Any) -> None:
    for border in ("first", "nearest"):
        periclust.DBSCAN(_EPS, box=box, border=border).fit(X, sample_weight=weights).predict(X)
    periclust.suggest_eps(X[:500], box=box, scale="auto")


def _hdbscan(X: Any, box: Any, weights: Any) -> None:
    model = periclust.HDBSCAN(20, box=box, store_centers="both").fit(X[:999])
    model.predict(X[-300:])
    periclust.HDBSCAN(20, box=box).fit(X[:999], sample_weight=weights and 2)


def _kmeans(X: Any, box: Any, weights: Any) -> None:
    for rows, k in (X[:50], 3), (X, 9), (X[:2000], 70):
        model = periclust.KMeans(k, box=box, scale="auto").fit(rows, sample_weight=weights)
        model.transform(X), model.score(X)
        periclust.wcss(X, model.predict(X), box=box)
    periclust.silhouette_score(X[:300], model.labels_[:300] % 3, box=box)
    periclust.KMeans(3, box=1).fit(X[:, :1])


def _shapes(X: Any, box: Any, weights: Any) -> None:
    for cutoff in _EPS, 0.3:  # the second goes round the box
        labels = periclust.connected(X[:2000], cutoff, box=box)
        for function in periclust.describe, periclust.unwrap:
            function(X[:2000], labels, box=box, cutoff=cutoff)
    periclust.connected(X[:2000], box=box, radii=_EPS * X[:2000, 0])


def _neighbors(X: Any, box: Any, weights: Any) -> None:
    for options in {"cutoff": _EPS}, {"k": 3}:
        pairs = periclust.neighbor_pairs(X[:2000], box=box, **options)
        pairs.to_sparse(), pairs.shift


def _reduce(X: Any, box: Any, weights: Any) -> None:
    for target in None, X[:2000, 0]:
        periclust.TwoStepReducer(box=box).fit(X[:2000], target, sample_weight=weights)


def _grid(X: Any, box: Any, weights: Any) -> None:
    periclust.describe_grid(periclust.label_grid(X[:, :2].reshape(-1, 20, 20) > 0.7)[0])


def _fit(name: str) -> Callable[[Any, Any, Any], None]:
    return lambda X, box, weights: getattr(periclust, name)(3, box=box).fit(X[:500]).predict(X)


_JOBS = {
    "dbscan": _dbscan,
    "hdbscan": _hdbscan,
    "kmeans": _kmeans,
    "kmedoids": _fit("KMedoids"),
    "cmeans": _fit("FuzzyCMeans"),
    "reduce": _reduce,
    "shapes": _shapes,
    "neighbors": _neighbors,
    "grid": _grid,
}


def warm_up(method: str, is_skewed: bool) -> None:
    """Kernels differ with weights, with a skewed cell, and for few, some and many columns."""
    for n_axes in [3] if is_skewed or method in ("shapes", "grid") else [3, 40]:
        X = periclust.datasets.wrapped_blobs(
            120_000 // n_axes, n_axes, spread=0.1, noise=0.3, random_state=0
        )[0]
        box = periclust.Box.from_vectors(_SKEWED) if is_skewed else 1 if n_axes == 3 else None
        for weights in None, 2.0:
            with warnings.catch_warnings(action="ignore"):
                _JOBS[method](X, box, weights)


def compile(
    methods: Annotated[
        list[str] | None,
        Argument(metavar="METHOD", help=f"Any of {', '.join(_JOBS)}.  [default: all]"),
    ] = None,
    skewed: Annotated[bool, Option("--skewed", help="Compile for skewed cells too.")] = False,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes to use.  [default: one a core]")
    ] = None,
) -> None:
    """Compile ahead of time, for a container or a batch of jobs.

    \b
    Example:
      periclust compile dbscan shapes --skewed

    The code is for this kind of processor, and for the Euclidean, great-circle and cosine
    distances. Anything else is compiled on first use. NUMBA_CACHE_DIR says where it is kept.
    """
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from periclust.cli.terminal import progress_bar
    from periclust.geometry.checks import one_of
    from periclust.runtime.jit import cache_folder
    from periclust.runtime.progress import report
    from periclust.runtime.workers import count_threads
    from periclust.spatial.grid import scatter

    wanted = [one_of(method, list(_JOBS), "A method") for method in methods or _JOBS]
    if (folder := cache_folder(scatter)) is None:
        raise InputError("No folder can keep the code. Set NUMBA_CACHE_DIR to a writable one.")
    tasks = [(method, is_skewed) for is_skewed in {False, skewed} for method in wanted]
    pool = ProcessPoolExecutor(min(count_threads(jobs), len(tasks)), get_context("spawn"))
    try:
        with progress_bar():
            for n_done, _ in enumerate(pool.map(warm_up, *zip(*tasks, strict=True)), 1):
                report("Compiling", n_done / len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"Compiled {', '.join(wanted)}. The code is kept under {folder}")
