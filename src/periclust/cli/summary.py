"""What a run found, for people or as JSON."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from periclust.cli.space import is_skewed
from periclust.geometry.box import Box
from periclust.geometry.scaling import spreads
from periclust.io.points import Points
from periclust.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from rich.console import Console

_CLUSTERS_SHOWN, _COLUMNS_SHOWN, _CENTER_COLUMNS_SHOWN = 10, 20, 8
_ROWS_FOR_SHARES = 100_000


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

    @property
    def n_noise(self) -> int:
        return self.n_points - int(self.sizes.sum())

    @property
    def divisors(self) -> list[float]:
        return [1.0] * len(self.points.names) if self.scale is None else self.scale.tolist()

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
        print(json.dumps(found | {"notes": notes}))

    def print_tables(self, notes: Sequence[str], stderr: bool) -> None:
        from rich.table import Column, Table

        console = plain_console(stderr)
        console.print(self._headline(), style="bold")
        console.print(", ".join(f"{name} {value:,.6g}" for name, value in self.facts.items()))
        for head, *rows in (self._column_rows(), self._cluster_rows()):
            table = Table(*(Column(printable(h), overflow="fold") for h in head), box=None)
            for row in rows:
                table.add_row(*map(printable, row))
            if rows:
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
        wraps = [str(cycle or unwrapped) for cycle in self.points.cycles]
        facts = {"Column": self.points.names, "Wraps": wraps} | self._column_facts()
        rows = [list(facts), *map(list, zip(*facts.values(), strict=True))]
        if (n_hidden := len(self.points.names) - _COLUMNS_SHOWN) > 1:
            rows[-n_hidden:] = [[f"{n_hidden:,} more", "..."]]
        return rows

    def _column_facts(self) -> dict[str, list[str]]:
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
        rows = [["Cluster", "Size", *(self.points.names if self.centers is not None else ())]]
        for label in np.argsort(-self.sizes, kind="stable")[:_CLUSTERS_SHOWN]:
            rows.append([str(label), f"{self.sizes[label]:,}"])
            if self.centers is not None:
                for cycle, value in zip(self.points.cycles, self.centers[label], strict=True):
                    rows[-1].append(cycle.show(value) if cycle else f"{value:.6g}")
        if (n_hidden := len(rows[0]) - 2 - _CENTER_COLUMNS_SHOWN) > 1:
            rows = [[*row[:-n_hidden], "..."] for row in rows]
        if len(self.sizes) > _CLUSTERS_SHOWN:
            rows.append([f"{len(self.sizes) - _CLUSTERS_SHOWN:,} more", "..."])
        return rows


def cluster_sizes(labels: Integers) -> Integers:
    return np.bincount(labels + 1)[1:]


def plain_console(stderr: bool = False) -> "Console":
    """A console that reads no markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Without the characters that would control a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
