"""The course of every command on a table: read it, fit its points, write the files, report.

A command does the fitting. The rows lie `InMemory` or `OnWorkers`, which read and write alike.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.table import labels_by_size
from periclust.cli.cluster_table import Neighbours, check_tallies, cluster_table
from periclust.cli.in_memory import InMemory
from periclust.cli.inputs import ClusterPicker, Picker
from periclust.cli.linking import BY_DISTANCE, Linking
from periclust.cli.options import Reading, Results, Source
from periclust.cli.other_columns import OtherColumns
from periclust.cli.places import GREAT_CIRCLE
from periclust.cli.scaling import default_scale, given_scale
from periclust.cli.scheduling import IN_PROCESS, Scheduling
from periclust.cli.space import is_skewed
from periclust.cli.summary import Summary
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.fitted import CURVED_METRICS, SPHERE_METRICS
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.write import check_room, write_columns
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report

if TYPE_CHECKING:
    from periclust.cli.on_workers import OnWorkers

_UNSCALED_METRICS = (*CURVED_METRICS, "precomputed")


@dataclass
class Job:
    """A table that has been read."""

    data: "InMemory | OnWorkers"
    points: Points  # on workers, those of the first file
    box: Box | None
    notes: list[str]
    results: Results
    working: ExitStack  # closing it ends the progress display, and puts a folder in its place
    scale: Floats | None = None  # a divisor for each column
    order: Integers | None = None  # after --sort-by-size, the fit's label of each cluster
    metric: str = "euclidean"
    labels: Integers | None = None  # as they were written, if they lie in this process

    @property
    def arguments(self) -> dict[str, Any]:
        """What every algorithm is told of the points. Chunks carry their own weights."""
        weights = {"sample_weight": self.points.weights} if isinstance(self.data, InMemory) else {}
        return {"box": self.box, "scale": self.scale, **weights}

    @property
    def others(self) -> OtherColumns:
        assert isinstance(self.data, InMemory)
        return self.data.pick.others(self.data.table)

    def begin_writing(self) -> None:
        if self.results.output == STANDARD_STREAM:
            self.working.close()
        report("Writing", 0)

    def write(
        self,
        labels: Any,
        centers: Floats | None = None,
        columns: Mapping[str, Any] | None = None,
        neighbours: Neighbours | Links | None = None,
        scores: Mapping[str, Floats] | None = None,
    ) -> None:
        """Write the rows with their labels and a column per cluster, the shapes and the picture."""
        points, results, columns = self.points, self.results, columns or {}
        if results.sort_by_size:
            sizes = np.bincount(labels + 1, minlength=1 + (0 if centers is None else len(centers)))
            new_labels = labels_by_size(sizes[1:])
            labels, self.order = new_labels[labels], new_labels[:-1].argsort()
            centers = None if centers is None else centers[self.order]
            values = list(columns.values())
            columns = {name: values[old] for name, old in zip(columns, self.order, strict=False)}
        self.labels = labels if isinstance(self.data, InMemory) else None
        # Whatever can be wrong with the input shows before a file is written.
        shapes = cluster_table(self, labels, neighbours) if results.clusters else {}
        if results.output:
            self.begin_writing()
            self.data.write_labels(results.output, {"cluster": labels, **columns, **(scores or {})})
        if results.clusters:
            assert isinstance(self.data, InMemory)
            write_columns(results.clusters, self.data.table, shapes)
        if results.plot:
            report("Drawing", 0)
            from periclust import plot

            metric = self.metric if self.metric in SPHERE_METRICS else None
            figure = plot.clusters(
                points.X, labels, box=self.box, metric=metric, names=points.names, centers=centers
            )
            plot.save(figure, results.plot)

    def save(
        self, method: str, state: Callable[[], Mapping[str, Any]], options: Mapping[str, Any]
    ) -> None:
        """After `write`, which may renumber the clusters. The `state` is made only if needed."""
        if self.results.save:
            from periclust.cli.saving import save_model

            save_model(self, method, state(), options)

    def report(
        self, sizes: Integers, facts: Mapping[str, Any], centers: Floats | None = None
    ) -> None:
        data = self.data
        if self.order is not None:
            sizes, centers = -np.sort(-sizes), None if centers is None else centers[self.order]
        counts = data.n_points, data.n_skipped, sizes
        self.show(
            Summary(data.sample, self.box, self.scale, *counts, facts, centers, labels=self.labels)
        )

    def show(self, summary: Summary) -> None:
        self.working.close()
        summary.show(self.results, self.notes)


@contextmanager
def read_job(pick: Picker, results: Results, scheduling: Scheduling) -> Iterator[Job]:
    """Check where the results are to go, and read the points, which are not yet scaled."""
    with ExitStack() as resources, ExitStack() as working:
        data: InMemory | OnWorkers
        if scheduling.uses_dask:
            resources.enter_context(scheduling.client())
            from periclust.cli import on_workers

            data, results = on_workers.read(pick, results, working)
        else:
            data = InMemory.read(pick, results, resources, working)
        report("Clustering", 0)
        yield Job(data, data.points, data.box, data.notes, results, working)


@contextmanager
def read_to_cluster(
    source: Source,
    reading: Reading,
    results: Results,
    metric: str | None = "euclidean",
    has_distance: bool = False,
    scheduling: Scheduling = IN_PROCESS,
    linking: Linking = BY_DISTANCE,
    within: Sequence[str] = (),
) -> Iterator[Job]:
    """Also scale the points. A command that `has_distance` was given one, in the file's units.

    Without a `metric`, the job's is Euclidean, or the great circle for what are plainly places.
    """
    if scheduling.uses_dask and (results.plot or results.clusters or results.mass):
        raise InputError(
            "--plot, --clusters and --mass need all points in one process, not on workers"
        )
    if scheduling.uses_dask and (linking or results.tallied or results.sort_by_size):
        raise InputError(
            "--pair, --radius, --bonds, --mean, --sum and --sort-by-size need all points in one "
            "process, not on workers"
        )
    if results.save and (metric == "precomputed" or linking):
        raise InputError("--save needs clusters that coordinates and a metric alone decide")
    if metric == "precomputed":  # every cell is a distance, however it looks
        reading = replace(reading, keep_codes=True)
    finds_places = metric is None and not (has_distance or scheduling.uses_dask)
    metric = "euclidean" if metric is None else metric
    pick = ClusterPicker(source, reading, results, metric, within, finds_places, linking=linking)
    with read_job(pick, results, scheduling) as job:
        metric = GREAT_CIRCLE if job.points.are_places else metric
        data, rule, job.metric = job.data, source.scale, metric
        if results.mass and not results.clusters:
            job.notes.append(
                "--mass has no effect but to leave its column out; it weighs --clusters."
            )
        if isinstance(data, InMemory):
            check_room(results.output, data.table, len(job.points.used))
            check_tallies(job.points, results, job.others)
        if rule is None and not is_skewed(job.points, job.box) and metric not in _UNSCALED_METRICS:
            rule = default_scale(data.sample, bool(source.box), has_distance, job.notes)
        job.scale = data.divisors(given_scale(rule, job.points))
        yield job
