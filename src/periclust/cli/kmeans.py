"""The command for k-means."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from periclust.cli.choosing import fit_with_chosen_k
from periclust.cli.options import Jobs, MaxIter, Reading, Results, Seed, Source, Starts
from periclust.cli.scheduling import Scheduling
from periclust.errors import InputError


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
    """Find k compact clusters and their true means, across periodic boundaries.

    \b
    Examples:
      periclust kmeans wind.csv --col wdir:360 -k 3
      periclust kmeans wind.csv --col time:day --col wdir:360 --col speed -k auto -o out.csv
    """
    from periclust.algorithms.kmeans import fit
    from periclust.cli.job import start
    from periclust.cli.summary import too_few

    if k != "auto" and not (k.isdecimal() and int(k) > 0):
        raise InputError(f"-k takes a whole number of at least 1, or auto, not {k!r}")
    if plot_scores and k != "auto":
        raise InputError("--plot-scores needs -k auto")
    options: dict[str, Any] = {"max_iter": max_iter, "tol": tol, "algorithm": algorithm}
    options |= {"random_state": seed, "n_jobs": jobs}
    if scheduling.uses_dask:
        if k == "auto":
            raise InputError("-k auto needs all points in one process, not on workers")
        with scheduling.client():
            from periclust.cli import folder_job
            from periclust.distributed import kmeans

            with folder_job.start(source, reading, results) as files:
                options |= {"box": files.box, "scale": files.scale, "n_init": n_init}
                found = kmeans.fit(files.chunks, int(k), **options)
                files.notes.extend(too_few(found.n_found, int(k)))
                facts = {"inertia": found.inertia, "n_iter": found.n_iter}
                files.finish(found.labels, None, facts, found.centers)
        return
    with start(source, reading, results) as job:
        if k == "auto":
            found = fit_with_chosen_k(job, plot_scores, n_init, **options)
        else:
            options |= {"box": job.box, "scale": job.scale, "sample_weight": job.points.weights}
            found = fit(job.points.X, int(k), n_init=n_init, **options)
        job.table.notes += too_few(found.n_found, len(found.centers))
        facts = {"inertia": found.inertia, "n_iter": found.n_iter}
        job.finish(found.labels, facts, found.centers[: found.labels.max() + 1])
