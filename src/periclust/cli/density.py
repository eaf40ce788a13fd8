"""Commands that cluster by density."""

from typing import Annotated, Literal

from typer import Option

from periclust.cli.options import Jobs, Reading, Results, Source


def dbscan(
    *,
    eps: Annotated[
        float, Option(metavar="DISTANCE", help="Points this close, after scaling, are neighbours.")
    ],
    min_samples: Annotated[
        int,
        Option(
            metavar="N", help="Neighbours of a core point, itself too; 1 is friends-of-friends."
        ),
    ] = 5,
    source: Source,
    results: Results,
    metric: Annotated[
        str,
        Option(
            metavar="NAME",
            help="euclidean, manhattan, chebyshev, minkowski, or haversine on latitude and "
            "longitude in radians; without periods, any metric of scikit-learn.",
        ),
    ] = "euclidean",
    p: Annotated[float | None, Option(metavar="POWER", help="The Minkowski power.")] = None,
    border: Annotated[
        Literal["first", "nearest", "noise"],
        Option(help="Give a border point to the first cluster, the nearest core point, or noise."),
    ] = "first",
    min_cluster_size: Annotated[
        int | None, Option(metavar="N", help="Turn smaller clusters into noise.")
    ] = None,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find dense clusters of any shape, across periodic boundaries.

    \b
    Examples:
      periclust dbscan bubbles.npy --box 1 --eps 0.009 --min-samples 10 -o labels.csv
      periclust dbscan wind.csv --col time:day --col wdir:deg --eps 0.2 --plot wind.png
    """
    from periclust.algorithms.dbscan import dbscan
    from periclust.cli.job import start

    with start(source, reading, results) as job:
        _, labels = dbscan(
            job.points.X,
            eps,
            min_samples=min_samples,
            box=job.box,
            scale=job.scale,
            metric=metric,
            p=p,
            border=border,
            min_cluster_size=min_cluster_size,
            sample_weight=job.points.weights,
            n_jobs=jobs,
        )
        job.finish(labels, {"eps": eps, "min_samples": min_samples})
