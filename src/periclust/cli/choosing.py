"""Choosing parameters from the data: the `eps` command, `--eps auto` and `-k auto`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from periclust.cli.options import AsJson, Jobs, MetricName, Power, Reading, Results, Source

if TYPE_CHECKING:
    from periclust.algorithms.choosing.eps import EpsSuggestion
    from periclust.algorithms.kmeans.fitting import Fit
    from periclust.cli.job import Job

_UNITS = {"day": " hours", "week": " days", "year": " years", "deg": " degrees", "rad": " radians"}


def eps(
    *,
    min_samples: Annotated[
        int | None,
        Option(metavar="N", help="As for dbscan.  [default: chosen with eps]"),
    ] = None,
    source: Source,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the k-distances and the sweep as .png, .svg or .pdf."),
    ] = None,
    metric: MetricName = None,
    p: Power = None,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Suggest DBSCAN's eps: the one whose clusters last longest.

    \b
    Examples:
      periclust eps bubbles.npy --box 1 --plot eps.png
      periclust eps wind.csv --col time:day --col wdir:deg --min-samples 20
    """
    from periclust.cli.job import read_to_cluster
    from periclust.cli.places import metric_for
    from periclust.cli.printing import plain_console, printable

    metric = metric_for(source.col, metric)
    with read_to_cluster(source, reading, Results(plot=plot), metric) as job:
        found = choose_eps(job, min_samples, metric=job.metric, p=p, n_jobs=jobs)
        if plot:
            from periclust.plot import knee, save

            save(knee(found), plot)
        job.working.close()
        points, notes = job.points, job.notes
        if as_json:
            facts = {name: getattr(found, name) for name in ("eps", "min_samples", "clear")}
            by_column = dict(zip(points.names, found.eps_by_column.tolist(), strict=True))
            counts = {"n_points": len(points.X), "n_skipped": points.n_skipped}
            print(json.dumps({**counts, **facts, "eps_by_column": by_column, "notes": notes}))
        else:
            console = plain_console()
            skipped = f"; {points.n_skipped:,} skipped for missing values" * bool(points.n_skipped)
            options = (
                f"--eps {found.eps:g}{'km' * points.are_places} --min-samples {found.min_samples}"
            )
            # With a distance given, dbscan would leave these columns unscaled.
            has_times = any(cycle and cycle.is_time for cycle in points.cycles)
            needs_scale = job.scale is not None and not (source.scale or has_times)
            console.print(options + " --scale auto" * needs_scale, style="bold")
            console.print(
                printable(f"{len(points.X):,} points in {', '.join(points.names)}{skipped}")
            )
            console.print("", *map(printable, notes), sep="\n")


def choose_eps(job: "Job", min_samples: int | None, **options: Any) -> "EpsSuggestion":
    """Suggest an eps for a job, and add to its notes what the suggestion is worth."""
    from periclust.algorithms.choosing.eps import suggest_eps

    points, notes = job.points, job.notes
    found = suggest_eps(points.X, min_samples, **job.arguments, **options)
    shown = f"{found.eps:g}{'km' * points.are_places}"
    if found.clear:
        notes.append(f"eps {shown} was chosen because its clusters last as eps changes.")
    else:
        notes.append(
            f"No clusters last as eps changes, so eps {shown} is only a guess: no density "
            "clearly parts clusters from each other or from noise."
        )
    for name, step, reach in zip(points.names, found.steps, found.eps_by_column, strict=True):
        if 2 * step > reach:
            notes.append(f"{name} is recorded in steps of {step:.3g}, so eps spans at least one.")
    if job.scale is not None:
        columns = zip(points.names, points.cycles, found.eps_by_column, strict=True)
        reaches = (
            f"{reach:.3g}{_UNITS.get(cycle.unit if cycle else '', '')} in {name}"
            for name, cycle, reach in columns
        )
        notes.append(f"Along one column, that is {', or '.join(reaches)}.")
    return found


def fit_with_chosen_k(job: "Job", picture: Path | None, n_init: int, **options: Any) -> "Fit":
    """Run k-means from the centres that won, and add the scores to the job's notes."""
    from periclust.algorithms.choosing.k import suggest_k
    from periclust.algorithms.choosing.scoring import Scorer
    from periclust.algorithms.kmeans.metrics import fit
    from periclust.cli.inputs import check_second_picture

    if picture:
        check_second_picture(picture, "--plot-scores", job.results)
    X = job.points.X
    shared = job.arguments | {name: options.pop(name) for name in ("random_state", "n_jobs")}
    found = suggest_k(X, n_init=n_init, metric=job.metric, **shared)
    is_exact = found.centers.shape[1] == 1 and options["algorithm"] != "lloyd"
    result = fit(
        X,
        found.k,
        init="k-means++" if is_exact else found.centers,
        metric=job.metric,
        **shared,
        **options,
    )
    if not job.points.are_places:
        found.silhouette[found.ks == found.k] = Scorer(X, **shared).silhouette(result.labels)

    scored = zip(found.ks, found.silhouette, strict=True)
    listed = ", ".join(f"{k}: {score:.2f}" for k, score in scored if not math.isnan(score))
    job.notes.append(f"k {found.k} was chosen by its gaps and its silhouette ({listed}).")
    if not found.clear:
        job.notes.append(
            f"There is no clear k, so {found.k} is only a guess: no gaps part the clusters."
        )
    if picture:
        from periclust.plot import save, scores

        save(scores(found), picture)
    return result
