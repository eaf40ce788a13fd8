"""Commands that cluster around k centres."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from periclust.cli.choosing import fit_with_chosen_k
from periclust.cli.options import (
    Clusters,
    Jobs,
    MaxIter,
    Power,
    Reading,
    Results,
    Seed,
    Source,
    Starts,
)
from periclust.cli.scheduling import Scheduling
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.cli.job import Job


def kmeans(
    *,
    k: Annotated[
        str,
        Option(
            "-k",
            "--n-clusters",
            metavar="N|auto",
            help="The number of clusters; auto chooses it from the data.",
        ),
    ],
    source: Source,
    results: Results,
    plot_scores: Annotated[
        Path | None, Option(metavar="FILE", help="With -k auto, save a picture of each k's scores.")
    ] = None,
    algorithm: Annotated[
        Literal["auto", "exact", "lloyd"],
        Option(help="exact finds the best clusters of one column; auto takes it where it can."),
    ] = "auto",
    n_init: Starts = 1,
    max_iter: MaxIter = 300,
    tol: Annotated[
        float, Option(min=0, metavar="SHARE", help="Stop at steps this small; 0 runs to the end.")
    ] = 1e-4,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduling: Scheduling,
    reading: Reading,
) -> None:
    """Find k compact clusters and their true means.

    \b
    Examples:
      periclust kmeans wind.csv --col wdir:deg -k 3
      periclust kmeans wind.csv --col wdir:deg --col speed -k auto -o out.csv
    """
    from periclust.algorithms.kmeans.metrics import fit
    from periclust.cli.in_memory import InMemory
    from periclust.cli.job import read_to_cluster
    from periclust.cli.places import metric_for
    from periclust.cli.summary import cluster_sizes

    if k != "auto" and not (k.isdecimal() and int(k) > 0):
        raise InputError(f"-k takes a whole number of at least 1, or auto, not {k!r}")
    if plot_scores and k != "auto":
        raise InputError("--plot-scores needs -k auto")
    if k == "auto" and scheduling.uses_dask:
        raise InputError("-k auto needs all points in one process, not on workers")
    metric = metric_for(source.col, None)
    if metric and scheduling.uses_dask:
        raise InputError("k-means on the globe needs all points in one process, not on workers")
    options: dict[str, Any] = {"max_iter": max_iter, "tol": tol, "algorithm": algorithm}
    options |= {"n_init": n_init, "random_state": seed, "n_jobs": jobs}
    with read_to_cluster(source, reading, results, metric, scheduling=scheduling) as job:
        if isinstance(job.data, InMemory):
            if k == "auto":
                found = fit_with_chosen_k(job, plot_scores, **options)
            else:
                found = fit(job.points.X, int(k), metric=job.metric, **options, **job.arguments)
            sizes = cluster_sizes(found.labels)
        else:
            from periclust.distributed import kmeans

            found = kmeans.fit(job.data.chunks, int(k), **options, **job.arguments)
            sizes = job.data.cluster_sizes(found.labels, int(k))
        job.notes += _too_few(found.n_found, len(found.centers))
        centers = found.centers[: len(sizes)]
        job.write(found.labels, centers)
        facts = {"inertia": found.inertia, "n_iter": found.n_iter}
        _save(job, "KMeans", found.geometry, centers, facts, options)
        job.report(sizes, facts, centers)


def kmedoids(
    *,
    k: Clusters,
    source: Source,
    results: Results,
    metric: Annotated[
        Literal[
            "euclidean",
            "manhattan",
            "chebyshev",
            "minkowski",
            "cosine",
            "great_circle",
            "haversine",
        ]
        | None,
        Option(
            metavar="NAME",
            help="euclidean, manhattan, chebyshev, minkowski, cosine, great_circle (as :lat and "
            ":lon select), or haversine in radians.  [default: euclidean, or great_circle for "
            "places]",
        ),
    ] = None,
    p: Power = None,
    n_init: Starts = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find k clusters around real rows; outliers move them little.

    \b
    Example:
      periclust kmedoids wind.csv --col wdir:deg --col speed -k 3 -o out.csv
    """
    from periclust.algorithms.medoids.fitting import fit
    from periclust.cli.job import read_to_cluster
    from periclust.cli.places import metric_for
    from periclust.cli.summary import cluster_sizes

    with read_to_cluster(source, reading, results, metric_for(source.col, metric)) as job:
        options: dict[str, Any] = {"n_init": n_init, "random_state": seed, "n_jobs": jobs}
        found = fit(job.points.X, k, metric=job.metric, p=p, **options, **job.arguments)
        job.notes += _too_few(found.n_found, k)
        centers = found.centers[: found.n_found]
        job.write(found.labels, centers)
        facts = {"inertia": found.inertia}
        _save(job, "KMedoids", found.geometry, centers, facts, options)
        job.report(cluster_sizes(found.labels), facts, centers)


def cmeans(
    *,
    k: Clusters,
    source: Source,
    results: Results,
    m: Annotated[
        float, Option("--m", "-m", metavar="POWER", help="The fuzziness; near 1 is k-means.")
    ] = 2.0,
    memberships: Annotated[
        bool, Option("--memberships", help="Give the output a column for each cluster's share.")
    ] = False,
    n_init: Starts = 1,
    max_iter: MaxIter = 1000,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find k fuzzy clusters, to which each row belongs by degrees.

    \b
    Example:
      periclust cmeans rides.csv --col pickup:day -k 4 --memberships -o out.csv
    """
    from periclust.algorithms.cmeans.fitting import fit
    from periclust.cli.job import read_to_cluster
    from periclust.cli.summary import cluster_sizes

    if memberships:
        results.require_columns("--memberships")
    with read_to_cluster(source, reading, results) as job:
        options: dict[str, Any] = {"n_init": n_init, "random_state": seed, "n_jobs": jobs}
        found = fit(job.points.X, k, m=m, max_iter=max_iter, **options, **job.arguments)
        job.notes += _too_few(found.n_found, k)
        if not found.has_converged:
            job.notes.append(f"The centres were still moving after --max-iter {max_iter}.")
        shares = found.memberships.T.copy() if memberships else ()
        columns = {f"membership_{label}": share for label, share in enumerate(shares)}
        job.write(found.labels, found.centers, columns)
        facts = {"m": m, "inertia": found.objective}
        _save(job, "FuzzyCMeans", found.geometry, found.centers, facts, options)
        job.report(cluster_sizes(found.labels), facts, found.centers)


def _save(
    job: "Job",
    method: str,
    geometry: Any,
    centers: Any,
    facts: dict[str, Any],
    options: dict[str, Any],
) -> None:
    job.save(method, lambda: {"geometry": geometry.state(), "centers": centers, **facts}, options)


def _too_few(n_found: int, k: int) -> list[str]:
    return [f"The rows allow only {n_found} distinct centres, not {k}."] if n_found < k else []
