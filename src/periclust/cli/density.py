"""Commands that cluster by density."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from periclust.cli.choosing import choose_eps
from periclust.cli.linking import Linking, LinkingLength
from periclust.cli.options import Jobs, MetricName, Power, Reading, Results, Source
from periclust.cli.scheduling import Scheduling
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.cli.job import Job


def dbscan(
    *,
    eps: Annotated[
        str,
        Option(
            metavar="DISTANCE",
            help="Points this close, after scaling, are neighbours; for places, 50km or 200m. auto "
            "takes the eps whose clusters last longest.",
        ),
    ] = "auto",
    min_samples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Neighbours of a core point, itself too; 1 is friends-of-friends.  "
            "[default: 5, or chosen with --eps auto]",
        ),
    ] = None,
    within: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=AMOUNT",
            help="Leave this column out of the distance, but let neighbours differ in it by at "
            "most a number, or a duration such as 3D or 90min; repeatable.",
        ),
    ] = None,
    linking_length: LinkingLength = None,
    linking: Linking,
    source: Source,
    results: Results,
    metric: MetricName = None,
    p: Power = None,
    border: Annotated[
        Literal["first", "nearest", "noise"],
        Option(help="Give a border point to the first cluster, the nearest core point, or noise."),
    ] = "first",
    min_cluster_size: Annotated[
        int | None, Option(metavar="N", help="Turn smaller clusters into noise.")
    ] = None,
    jobs: Jobs = None,
    scheduling: Scheduling,
    reading: Reading,
) -> None:
    """Find dense clusters of any shape, across periodic boundaries.

    \b
    Examples:
      periclust dbscan bubbles.npy --box 1 --eps 0.009 --min-samples 10 -o out.csv
      periclust dbscan wind.csv --col time:day --col wdir:deg --plot wind.png
      periclust dbscan quakes.csv --col lat:lat --col lon:lon --eps 50km \\
          --within time=3D
      periclust dbscan snap_050.hdf5 --linking-length 0.2 --clusters halos.csv
      periclust dbscan salt.extxyz --pair Na,Cl=3.4 --clusters ions.csv
      periclust dbscan snapshot/ --box 500 --eps 0.1 --workers 8 -o groups/
    """
    from periclust.cli.in_memory import InMemory
    from periclust.cli.job import read_to_cluster
    from periclust.cli.places import metric_for, parse_eps
    from periclust.cli.weights import check_counts

    radius, has_unit = parse_eps(eps)
    metric = metric_for(source.col, metric, has_unit)
    if within and (radius is None or linking):
        raise InputError("--within needs --eps, and takes no --pair, --radius or --bonds")
    if scheduling.uses_dask and (within or results.save):
        raise InputError("--within and --save need all points in one process, not on workers")
    if linking_length is not None:
        if radius is not None or not 0 < linking_length < math.inf:
            raise InputError("--linking-length takes a number above 0, in the place of --eps")
        min_samples = 1 if min_samples is None else min_samples
    is_plain = min_samples in (None, 1) and metric in (None, "euclidean") and not source.weight
    if linking and not is_plain:
        raise InputError(
            "--pair, --radius and --bonds join whatever they link, by Euclidean distance; leave "
            "out --min-samples, --metric and --weight"
        )
    linking.cutoff(radius or linking_length)  # a slip is refused before a long read
    is_given = radius is not None or linking_length is not None or bool(linking)
    if not is_given and scheduling.uses_dask:
        raise InputError("on workers, give --eps; periclust eps suggests one for a region")
    with read_to_cluster(
        source, reading, results, metric, is_given, scheduling, linking, within or ()
    ) as job:
        options: dict[str, Any] = {"metric": job.metric, "p": p, "n_jobs": jobs}
        job.notes += check_counts(job.points, source.weight, min_samples, min_cluster_size)
        if linking_length is not None:
            from periclust.algorithms.shapes.connecting import mean_separation

            shape = job.data.n_points, len(job.points.names)
            radius = linking_length * mean_separation(job.box, *shape, job.scale)
        if linking or (linking_length and is_plain and not (scheduling.uses_dask or results.save)):
            _connect(job, linking, radius, min_cluster_size, jobs)
            return
        if radius is None:
            radius, min_samples, *_ = choose_eps(job, min_samples, **options)
        facts = {"eps": radius, "min_samples": 5 if min_samples is None else min_samples}
        options |= facts | job.arguments | {"border": border, "min_cluster_size": min_cluster_size}
        if isinstance(job.data, InMemory):
            sizes = _cluster_in_memory(job, options)
        else:
            from periclust.distributed.dbscan import fit

            found = fit(job.data.chunks, **options)
            sizes = found.sizes()
            job.write(found.labels())
        job.notes += _hints(len(sizes))
        job.report(sizes, facts)


def _cluster_in_memory(job: "Job", options: dict[str, Any]) -> Any:
    """Fit, write and save; return the sizes. The columns of --within follow the others."""
    import numpy as np

    from periclust.algorithms.dbscan.fitting import fit
    from periclust.algorithms.dbscan.predicting import state_of
    from periclust.cli.cluster_table import Neighbours
    from periclust.cli.space import box_of
    from periclust.cli.summary import cluster_sizes

    X, gates = job.points.X, job.points.gates
    if gates:
        options["within"] = {X.shape[1] + i: gate.amount for i, gate in enumerate(gates)}
        X = np.column_stack([X, *(gate.values for gate in gates)])
        cycles = [*job.points.cycles, *(gate.cycle for gate in gates)]
        skewed = None if any(job.points.cycles) else job.box
        options["box"] = box_of(replace(job.points, cycles=cycles), skewed)
    found = fit(X, **options, metric_params=None, algorithm="auto", leaf_size=30)
    core_rows, labels, _ = found.clustering
    # Rows that only --within parts would pass for links of a cluster.
    links = None if gates else Neighbours(found.eps, core_rows, options["metric"], options["p"])
    job.write(labels, neighbours=links)
    results = {"labels": labels, "core_rows": core_rows, "min_samples": found.min_samples}
    job.save("DBSCAN", lambda: state_of(found, options["border"]) | results, options)
    return cluster_sizes(labels)


def _connect(
    job: "Job", linking: Linking, eps: float | None, min_size: int | None, n_jobs: int | None
) -> None:
    """Friends-of-friends, along any links."""
    from periclust.algorithms.shapes.connecting import labels_of
    from periclust.algorithms.shapes.slabs import leaders_by_slabs
    from periclust.cli.summary import cluster_sizes
    from periclust.geometry import checks
    from periclust.geometry.fitted import Geometry
    from periclust.runtime.workers import Workers

    X, workers = job.points.X, Workers(n_jobs, job.points.X.size)
    min_size = checks.positive_integer(1 if min_size is None else min_size, "--min-cluster-size")
    geometry = Geometry.fit(X, None, None, workers, job.box, job.scale)
    links = job.others.links(linking, eps, job.points, workers)._replace(divisors=geometry.divisors)
    labels = labels_of(leaders_by_slabs(links, X, geometry.given, workers), min_size, workers)
    job.write(labels, neighbours=links)
    job.report(cluster_sizes(labels), ({} if eps is None else {"eps": eps}) | {"min_samples": 1})


def _hints(n_clusters: int) -> list[str]:
    if n_clusters == 0:
        return ["All is noise: try a larger --eps or a smaller --min-samples."]
    return ["There is just one cluster: a smaller --eps may split it."] if n_clusters == 1 else []


def hdbscan(
    *,
    min_cluster_size: Annotated[
        int, Option(metavar="N", help="Smaller groups are not clusters.")
    ] = 5,
    min_samples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Judge density by this many neighbours, the point itself too.  "
            "[default: --min-cluster-size]",
        ),
    ] = None,
    source: Source,
    results: Results,
    method: Annotated[
        Literal["eom", "leaf"], Option(help="Choose the most stable clusters, or the finest.")
    ] = "eom",
    merge_below: Annotated[
        float, Option(metavar="DISTANCE", help="Do not tell apart clusters that are this close.")
    ] = 0.0,
    max_cluster_size: Annotated[
        int | None, Option(metavar="N", help="With eom, choose no larger cluster.")
    ] = None,
    allow_single_cluster: Annotated[
        bool, Option("--allow-single-cluster", help="Let the whole data be the one cluster.")
    ] = False,
    outlier_scores: Annotated[
        bool, Option("--outlier-scores", help="Give the output a column of GLOSH scores, 0 to 1.")
    ] = False,
    plot_hierarchy: Annotated[
        Path | None, Option(metavar="FILE", help="Save a picture of how the clusters split.")
    ] = None,
    metric: MetricName = None,
    p: Power = None,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find clusters of uneven density, without an eps.

    \b
    Examples:
      periclust hdbscan bubbles.npy --box 1 --min-cluster-size 100 -o out.csv
      periclust hdbscan wind.csv --col time:day --col wdir:deg \\
          --min-cluster-size 50 --plot wind.png
    """
    from periclust.algorithms.hdbscan.fitting import fit
    from periclust.algorithms.hdbscan.predicting import Fitted, state_of
    from periclust.cli.inputs import check_second_picture
    from periclust.cli.job import read_to_cluster
    from periclust.cli.places import metric_for
    from periclust.cli.summary import cluster_sizes
    from periclust.cli.weights import check_counts

    if outlier_scores:
        results.require_columns("--outlier-scores")
    if plot_hierarchy:
        check_second_picture(plot_hierarchy, "--plot-hierarchy", results)
    min_samples = min_cluster_size if min_samples is None else min_samples
    metric = metric_for(source.col, metric)
    facts = {"min_cluster_size": min_cluster_size, "min_samples": min_samples}
    options: dict[str, Any] = {
        **facts,
        "cluster_selection_method": method,
        "cluster_selection_epsilon": merge_below,
        "max_cluster_size": max_cluster_size,
        "allow_single_cluster": allow_single_cluster,
    }
    with read_to_cluster(source, reading, results, metric, has_distance=merge_below > 0) as job:
        job.notes += check_counts(job.points, source.weight)
        found = fit(job.points.X, metric=job.metric, p=p, n_jobs=jobs, **options, **job.arguments)
        if not found.n_clusters:
            job.notes.append(
                "All is noise: try a smaller --min-cluster-size, or --allow-single-cluster."
            )
        scores = (
            {"outlier_score": Fitted(**state_of(found)).outlier_scores} if outlier_scores else {}
        )
        job.write(found.labels, scores=scores)
        job.save(
            "HDBSCAN", lambda: state_of(found) | {"probabilities": found.probabilities}, options
        )
        if plot_hierarchy:
            from periclust.plot import condensed, save

            written: Any = job.labels
            save(condensed.draw(Fitted(**state_of(found._replace(labels=written)))), plot_hierarchy)
        job.report(cluster_sizes(found.labels), facts)
