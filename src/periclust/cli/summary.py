"""What a run found, for people or as JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from periclust.cli.options import Results
from periclust.cli.printing import counted, plain_console, printable, tables_of
from periclust.cli.space import is_skewed
from periclust.cli.terms import (
    as_moment,
    as_place,
    center_and_spread,
    in_own_terms,
    place_and_spread,
)
from periclust.geometry.box import Box
from periclust.geometry.scaling import spreads
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.runtime.arrays import Floats, Integers

_CLUSTERS_SHOWN, _COLUMNS_SHOWN, _CENTER_COLUMNS_SHOWN = 10, 20, 8
_ROWS_FOR_SHARES = 100_000
_ROWS_FOR_CENTERS = 200_000  # of a larger cluster, a sample is described


@dataclass(frozen=True)
class Summary:
    points: Points  # all, or a sample
    box: Box | None
    scale: Floats | None
    n_points: int
    n_skipped: int
    sizes: Integers  # of the clusters
    facts: Mapping[str, Any]
    centers: Floats | None
    labels: Integers | None = field(default=None, kw_only=True)  # of the points, if those are all

    @property
    def n_noise(self) -> int:
        return self.n_points - int(self.sizes.sum())

    @property
    def divisors(self) -> list[float]:
        return [1.0] * len(self.points.names) if self.scale is None else self.scale.tolist()

    def show(self, results: Results, notes: Sequence[str]) -> None:
        if results.json:
            self.print_json(notes)
        else:
            self.print_tables(notes, stderr=results.output == STANDARD_STREAM)

    def print_json(self, notes: Sequence[str]) -> None:
        columns = zip(self.points.names, self.points.cycles, self.divisors, strict=True)
        # JSON has no word for an inertia that is too large for a float.
        facts = {name: None if value == math.inf else value for name, value in self.facts.items()}
        counts = {"n_points": self.n_points, "n_skipped": self.n_skipped}
        counts |= {"n_clusters": len(self.sizes), "n_noise": self.n_noise}
        found = {**counts, **facts, "sizes": self.sizes.tolist()}
        if self.centers is not None:
            found["centers"] = self.centers.tolist()
        found["columns"] = [
            {"name": name, "range": cycle and [cycle.low, cycle.high], "scale": divisor}
            for name, cycle, divisor in columns
        ]
        if self.points.are_places:
            found["metric"] = "great_circle"
        if self.points.gates:
            found["within"] = {gate.name: gate.given for gate in self.points.gates}
        print(json.dumps(found | {"notes": notes}))

    def print_tables(self, notes: Sequence[str], stderr: bool) -> None:
        console = plain_console(stderr)
        console.print(self._headline(), style="bold")
        units = {"eps": " km", "inertia": " km²"} if self.points.are_places else {}
        facts = [f"{name} {value:,.6g}{units.get(name, '')}" for name, value in self.facts.items()]
        if facts:
            console.print(", ".join(facts))
        for rows in self._column_rows(), self._cluster_rows():
            for table in tables_of(rows, console.width) if len(rows) > 1 else ():
                console.print("", table)
        if notes:
            console.print("", *map(printable, notes), sep="\n")

    def _headline(self) -> str:
        n_skipped, n_noise = self.n_skipped, self.n_noise
        found = f"{counted(len(self.sizes), 'cluster')} in {counted(self.n_points, 'point')}"
        noise = f", {n_noise:,} of them noise" if n_noise else ""
        skipped = f"; {counted(n_skipped, 'row')} skipped for missing values" if n_skipped else ""
        return found + noise + skipped

    def _column_rows(self) -> list[list[str]]:
        unwrapped = "skewed cell" if is_skewed(self.points, self.box) else "no"
        unwrapped = "on the globe" if self.points.are_places else unwrapped
        wraps = [str(cycle or unwrapped) for cycle in self.points.cycles]
        facts = {"Column": self.points.names, "Wraps": wraps} | self._column_facts()
        rows = [list(facts), *map(list, zip(*facts.values(), strict=True))]
        if (n_hidden := len(self.points.names) - _COLUMNS_SHOWN) > 1:
            rows[-n_hidden:] = [[f"{n_hidden:,} more", "..."]]
        return rows + [
            [gate.name, str(gate.cycle or "no"), f"within {gate.given}"]
            for gate in self.points.gates
        ]

    def _column_facts(self) -> dict[str, list[str]]:
        if self.points.are_places:
            return {"Measured": ["in km"] * 2}
        return {
            "Divided by": [f"{divisor:.4g}" for divisor in self.divisors],
            "Share of spread": [f"{share:.0%}" for share in self._shares()],
        }

    def _shares(self) -> Floats:
        """Each column's part of the squared distance between points, from a sample of them."""
        X, weights = self.points.X, self.points.weights
        if len(X) > _ROWS_FOR_SHARES:
            rows = np.random.default_rng(0).integers(len(X), size=_ROWS_FOR_SHARES)
            X, weights = X[rows], None if weights is None else weights[rows]
        # The columns of a skewed cell have no cycles, and are measured as they lie.
        cell = Box(self.box if any(self.points.cycles) else None).resolve(X.shape[1])
        spread = spreads(X, cell, None if weights is None else np.abs(weights)) / self.divisors
        variance = np.where(X.max(axis=0) > X.min(axis=0), spread / spread.max(), 0) ** 2
        return np.asarray(variance / (variance.sum() or 1))

    def _cluster_rows(self) -> list[list[str]]:
        points, rows = self.points, []
        n_shown = len(points.names)
        n_shown = n_shown if n_shown <= _CENTER_COLUMNS_SHOWN + 1 else _CENTER_COLUMNS_SHOWN
        for label in np.argsort(-self.sizes, kind="stable")[:_CLUSTERS_SHOWN]:
            size = int(self.sizes[label])
            share = size / self.n_points
            percent = f"{share:.1%}" if share >= 0.001 or not size else "<0.1%"
            rows.append([str(label), f"{size:,}", percent, *self._described(label, n_shown)])
        head = ["Cluster", "Size", "Share"]
        if self.labels is not None or self.centers is not None:
            head += points.names[:n_shown] + ["..."] * (n_shown < len(points.names))
        if self.labels is not None:
            head += ["Spread"] * points.are_places + [gate.name for gate in points.gates]
        if len(self.sizes) > _CLUSTERS_SHOWN:
            rows.append([f"{len(self.sizes) - _CLUSTERS_SHOWN:,} more", "..."])
        return [head, *rows]

    def _described(self, label: int, n_shown: int) -> list[str]:
        """The centre, and if the members are known, their root mean square distance from it."""
        points, center = self.points, None if self.centers is None else self.centers[label]
        more = ["..."] * (n_shown < len(points.names))
        columns = list(zip(points.names, points.cycles, strict=True))[:n_shown]
        members = np.flatnonzero(self.labels == label) if self.labels is not None else np.arange(0)
        if len(members) > _ROWS_FOR_CENTERS:
            members = np.random.default_rng(0).choice(members, _ROWS_FOR_CENTERS)
        if not len(members):
            if center is None or points.are_places:
                return [] if center is None else as_place(center, None)
            return [
                in_own_terms(*own, x, None) for own, x in zip(columns, center, strict=False)
            ] + more

        X, weights = points.X[members], None if points.weights is None else points.weights[members]
        weights = (
            None if weights is None or not weights.any() else abs(weights) / abs(weights).max()
        )
        if points.are_places:
            cells = as_place(*place_and_spread(X, weights, center))
        else:
            if is_skewed(points, self.box):  # unwrapped, its columns are like open ones
                center = Box(self.box).mean(X, weights) if center is None else center
                X = center + Box(self.box).displacement(center, X)
            centers = [None] * n_shown if center is None else center
            cells = [
                in_own_terms(name, cycle, *center_and_spread(X[:, i], cycle, weights, centers[i]))
                for i, (name, cycle) in enumerate(columns)
            ] + more
        for gate in points.gates:
            found = center_and_spread(gate.values[members], gate.cycle, weights)
            cells.append(
                as_moment(*found, gate.has_dates)
                if gate.in_seconds
                else in_own_terms(gate.name, gate.cycle, *found)
            )
        return cells


def cluster_sizes(labels: Integers) -> Integers:
    return np.bincount(labels + 1)[1:]
