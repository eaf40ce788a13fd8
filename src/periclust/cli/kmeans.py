"""The command for k-means."""

from typing import Annotated, Literal

from typer import Option

from periclust.cli.medoids_and_fuzzy import Starts, too_few
from periclust.cli.options import Clusters, Jobs, Reading, Results, Seed, Source


def kmeans(
    *,
    k: Clusters,
    source: Source,
    results: Results,
    algorithm: Annotated[
        Literal["auto", "exact", "lloyd"],
        Option(help="exact finds the best clusters of one column; auto takes it where it can."),
    ] = "auto",
    n_init: Starts = 1,
    max_iter: Annotated[int, Option(min=1, metavar="N", help="The most passes.")] = 300,
    tol: Annotated[
        float, Option(min=0, metavar="SHARE", help="Stop at steps this small; 0 runs to the end.")
    ] = 1e-4,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find k compact clusters and their true means, across periodic boundaries.

    \b
    Examples:
      periclust kmeans wind.csv --col wdir:360 -k 3
      periclust kmeans wind.csv --col time:day --col wdir:360 --col speed -k 3 -o out.csv
    """
    from periclust.algorithms.kmeans import fit
    from periclust.cli.job import start

    with start(source, reading, results) as job:
        found = fit(
            job.points.X,
            k,
            box=job.box,
            scale=job.scale,
            sample_weight=job.points.weights,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            algorithm=algorithm,
            random_state=seed,
            n_jobs=jobs,
        )
        job.table.notes += too_few(found.n_found, k)
        facts = {"inertia": found.inertia, "n_iter": found.n_iter}
        job.finish(found.labels, facts, found.centers[: found.labels.max() + 1])
