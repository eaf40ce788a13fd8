"""Commands that cluster by density."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from periclust.cli.choosing import choose_eps
from periclust.cli.linking import Linking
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
            help="Points this close, after scaling, are neighbours; auto takes the eps whose "
            "clusters last longest.",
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
    linking_length: Annotated[
        float | None,
        Option(
            metavar="B",
            help="Friends-of-friends with an eps of B times the mean separation in the box.",
        ),
    ] = None,
    linking: Linking,
    source: Source,
    results: Results,
    metric: MetricName = "euclidean",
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
      periclust dbscan bubbles.npy --box 1 --eps 0.009 --min-samples 10 -o labels.csv
      periclust dbscan wind.csv --col time:day --col wdir:deg --eps 0.2 --plot wind.png
      periclust dbscan snapshot/ --box 500 --eps 0.1 --min-samples 1 --workers 8 -o groups/
      periclust dbscan snap_050.hdf5 --linking-length 0.2 --mean Velocities --clusters halos.csv
      periclust dbscan salt.extxyz --pair Na,Cl=3.4 --sort-by-size --clusters ions.csv
    """
    from periclust.algorithms.dbscan import dbscan
    from periclust.cli.cluster_table import Neighbours
    from periclust.cli.in_memory import InMemory
    from periclust.cli.job import read_to_cluster
    from periclust.cli.summary import cluster_sizes
    from periclust.cli.weights import check_counts

    try:
        radius = None if eps == "auto" else float(eps)
    except ValueError:
        raise InputError(f"--eps takes a distance or auto, not {eps!r}") from None
    if linking_length is not None:
        if radius is not None or not 0 < linking_length < math.inf:
            raise InputError("--linking-length takes a number above 0, in the place of --eps")
        min_samples = 1 if min_samples is None else min_samples
    is_plain = min_samples in (None, 1) and metric == "euclidean" and not source.weight
    if linking and not is_plain:
        raise InputError(
            "--pair, --radius and --bonds join whatever they link, by Euclidean distance; leave "
            "out --min-samples, --metric and --weight"
        )
    linking.cutoff(radius or linking_length)  # a slip is refused before a long read
    is_given = radius is not None or linking_length is not None or bool(linking)
    if not is_given and scheduling.uses_dask:
        raise InputError("on workers, give --eps; periclust eps suggests one for a region")
    options: dict[str, Any] = {"metric": metric, "p": p, "n_jobs": jobs}
    with read_to_cluster(source, reading, results, metric, is_given, scheduling, linking) as job:
        job.notes += check_counts(job.points, source.weight, min_samples, min_cluster_size)
        if linking_length is not None:
            radius = linking_length * _mean_separation(job)
        if linking or (linking_length and is_plain and not scheduling.uses_dask):
            _connect(job, linking, radius, min_cluster_size, jobs)
            return
        if radius is None:
            radius, min_samples, *_ = choose_eps(job, min_samples, **options)
        facts = {"eps": radius, "min_samples": 5 if min_samples is None else min_samples}
        options |= facts | job.arguments | {"border": border, "min_cluster_size": min_cluster_size}
        if isinstance(job.data, InMemory):
            core, labels = dbscan(job.points.X, **options)
            sizes, neighbours = cluster_sizes(labels), Neighbours(radius, core, metric, p)
        else:
            from periclust.distributed.dbscan import fit

            found = fit(job.data.chunks, **options)
            sizes, labels, neighbours = found.sizes(), found.labels(), None
        job.notes += _hints(len(sizes))
        job.write(labels, neighbours=neighbours)
        job.report(sizes, facts)


def _mean_separation(job: "Job") -> float:
    from periclust.geometry.box import as_box

    cell = as_box(job.box).resolve(len(job.points.names))
    if not cell.periodic.all():
        raise InputError(
            "--linking-length needs the volume of a box in which every axis wraps; give --box, "
            "or else --eps"
        )
    volume = as_box(job.box).volume / (1 if job.scale is None else math.prod(job.scale))
    return float((volume / job.data.n_points) ** (1 / len(cell.periods)))


def _connect(
    job: "Job", linking: Linking, eps: float | None, min_size: int | None, n_jobs: int | None
) -> None:
    """Friends-of-friends, along any links."""
    from periclust.algorithms.shapes.connecting import labels_along
    from periclust.cli.summary import cluster_sizes
    from periclust.geometry import checks
    from periclust.geometry.fitted import Geometry
    from periclust.runtime.workers import Workers

    X, workers = job.points.X, Workers(n_jobs, job.points.X.size)
    min_size = checks.positive_integer(1 if min_size is None else min_size, "--min-cluster-size")
    geometry = Geometry.fit(X, None, None, workers, job.box, job.scale)
    links = job.others.links(linking, eps, job.points, workers)._replace(divisors=geometry.divisors)
    labels = labels_along(links, X, geometry.given, min_size, workers)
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
    metric: MetricName = "euclidean",
    p: Power = None,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Find clusters of uneven density, without an eps.

    \b
    Examples:
      periclust hdbscan bubbles.npy --box 1 --min-cluster-size 100 --min-samples 10 -o labels.csv
      periclust hdbscan wind.csv --col time:day --col wdir:deg --min-cluster-size 50 --plot wind.png
    """
    from periclust.algorithms.hdbscan.fitting import fit
    from periclust.cli.job import read_to_cluster
    from periclust.cli.summary import cluster_sizes
    from periclust.cli.weights import check_counts

    min_samples = min_cluster_size if min_samples is None else min_samples
    with read_to_cluster(source, reading, results, metric, has_distance=merge_below > 0) as job:
        job.notes += check_counts(job.points, source.weight)
        found = fit(
            job.points.X,
            min_cluster_size=min_cluster_size,
            min_samples=min_samples,
            cluster_selection_method=method,
            cluster_selection_epsilon=merge_below,
            max_cluster_size=max_cluster_size,
            allow_single_cluster=allow_single_cluster,
            metric=metric,
            p=p,
            n_jobs=jobs,
            **job.arguments,
        )
        if not found.n_clusters:
            job.notes.append(
                "All is noise: try a smaller --min-cluster-size, or --allow-single-cluster."
            )
        job.write(found.labels)
        facts = {"min_cluster_size": min_cluster_size, "min_samples": min_samples}
        job.report(cluster_sizes(found.labels), facts)
