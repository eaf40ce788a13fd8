"""The commands for k-medoids and fuzzy c-means."""

from typing import Annotated, Any, Literal

from typer import Option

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
from periclust.errors import InputError


def kmedoids(
    *,
    k: Clusters,
    source: Source,
    results: Results,
    metric: Annotated[
        Literal["euclidean", "manhattan", "chebyshev", "minkowski", "haversine"],
        Option(help="haversine takes latitude and longitude in radians."),
    ] = "euclidean",
    p: Power = None,
    n_init: Starts = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find k clusters whose centres are rows of the file; outliers move them little.

    \b
    Example:
      periclust kmedoids wind.csv --col wdir:360 --col speed --scale auto -k 3 -o out.csv
    """
    from periclust.algorithms.medoids.fitting import fit
    from periclust.cli.job import read_to_cluster
    from periclust.cli.summary import cluster_sizes, too_few

    with read_to_cluster(source, reading, results, metric) as job:
        options: dict[str, Any] = {"n_init": n_init, "random_state": seed, "n_jobs": jobs}
        found = fit(job.points.X, k, metric=metric, p=p, **options, **job.arguments)
        job.notes += too_few(found.n_found, k)
        centers = found.centers[: found.n_found]
        job.write(found.labels, centers)
        job.report(cluster_sizes(found.labels), {"inertia": found.inertia}, centers)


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
    from periclust.cli.summary import cluster_sizes, too_few

    if memberships and (results.output is None or results.output.suffix.lower() == ".npy"):
        raise InputError("--memberships needs a table to go into, such as -o out.csv")
    with read_to_cluster(source, reading, results) as job:
        options: dict[str, Any] = {"n_init": n_init, "random_state": seed, "n_jobs": jobs}
        found = fit(job.points.X, k, m=m, max_iter=max_iter, **options, **job.arguments)
        job.notes += too_few(found.n_found, k)
        if not found.has_converged:
            job.notes.append(f"The centres were still moving after --max-iter {max_iter}.")
        shares = found.memberships.T.copy() if memberships else ()
        columns = {f"membership_{label}": share for label, share in enumerate(shares)}
        job.write(found.labels, found.centers, columns)
        job.report(cluster_sizes(found.labels), {"m": m, "inertia": found.objective}, found.centers)
