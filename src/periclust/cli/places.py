"""From `:lat`, `:lon`, `--within` and `--eps 50km` to the columns and the distance."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.io.cells import Spelling
from periclust.io.columns import named_columns
from periclust.io.gates import Gate
from periclust.io.places import ROLES, is_named_as_degrees, places_among, role_in
from periclust.io.points import Points, cells_of
from periclust.io.table import Table

GREAT_CIRCLE = "great_circle"
_KILOMETRES = {"km": 1.0, "m": 0.001}


def parse_eps(text: str) -> tuple[float | None, bool]:
    """None for auto; and whether it has a unit, which only places do."""
    number, unit = re.findall(r"(?is)^(.*?)\s*(km|m|)$", text)[0]
    if text == "auto":
        return None, False
    try:
        return float(number) * _KILOMETRES.get(unit.lower(), 1), bool(unit)
    except ValueError:
        raise InputError(f"--eps takes a distance or auto, not {text!r}") from None


def metric_for(
    columns: Sequence[str] | None, metric: str | None, has_unit: bool = False
) -> str | None:
    """None leaves the choice to the columns' names."""
    if not (has_unit or any(map(role_in, columns or ()))):
        return metric
    if metric not in (None, "euclidean", GREAT_CIRCLE):
        raise InputError(f":lat, :lon and km select the great circle; leave out --metric {metric}")
    return GREAT_CIRCLE


def read_gates(
    table: Table, texts: Sequence[str], columns: Sequence[str], spelling: Spelling
) -> list[Gate]:
    """Each `NAME[:CYCLE]=AMOUNT`. A cycle may also stand in --col."""
    cycles = dict(
        pair for text in columns if not role_in(text) for pair in named_columns(table, text)
    )
    gates: list[Gate] = []
    for text in texts:
        name, _, amount = text.rpartition("=")
        if not name:
            raise InputError(f"--within takes NAME=AMOUNT, as in time=3D, not {text!r}")
        for column, cycle in named_columns(table, name):
            cells = cells_of(table, column, spelling)
            if column in [gate.column for gate in gates]:
                raise InputError(f"--within names column {cells.name!r} twice")
            gates.append(Gate.read(cells, cycle or cycles.get(column), amount.strip()))
    return gates


def place_columns(table: Table, columns: Sequence[str], gates: Sequence[Gate]) -> list[str]:
    """The names of latitude and longitude, in this order: as marked, or else as they are named."""
    marked = [(role_in(text), text.rpartition(":")[0]) for text in columns if role_in(text)]
    others = [i for text in columns if not role_in(text) for i, _ in named_columns(table, text)]
    others = others if columns else list(range(len(table.names)))
    others = [i for i in others if i not in [gate.column for gate in gates]]
    if not marked:
        found = [others[i] for i in places_among([*map(table.name, others)])]
        marked = [(role, table.name(i)) for role, i in zip(ROLES, found, strict=False)]
        others = [i for i in others if columns and i not in found]
    if sorted(role for role, _ in marked) != list(ROLES):
        raise InputError(
            "kilometres need one latitude and one longitude, in degrees; give --col NAME:lat "
            "--col NAME:lon"
        )
    if others:
        name = table.name(others[0])
        raise InputError(
            f"the distance between places has no room for {name!r}; leave it out, or give dbscan "
            f"--within {name}=AMOUNT"
        )
    return [f"{name}:open" for _, name in sorted(marked)]


def check_latitudes(points: Points, n_before: int = 0) -> None:
    if len(beyond := np.flatnonzero(np.abs(points.X[:, 0]) > 90 + 1e-6)):
        row = n_before + np.flatnonzero(points.used)[beyond[0]] + 1
        raise InputError(
            f"row {row} of {points.names[0]!r} holds "
            f"{points.X[beyond[0], 0]:g}, which is no latitude; are :lat and :lon swapped? If it "
            "marks a missing value, give --na"
        )


def as_places(points: Points) -> Points | None:
    """Latitude first, if the points are plainly places in degrees and nothing else."""
    order = places_among(points.names)
    if len(points.names) != 2 or not order or any(points.cycles):
        return None
    if not all(map(is_named_as_degrees, points.names)):
        return None
    largest = np.abs(points.X).max(axis=0)[order]
    if largest[0] > 90 or (largest <= (1.5708, 6.2832)).all():  # or in radians
        return None
    ordered: dict[str, Any] = {
        name: [getattr(points, name)[i] for i in order] for name in ("names", "columns", "units")
    }
    return replace(points, X=points.X.take(order, axis=1), are_places=True, **ordered)


def note_on_places(points: Points) -> str:
    latitude, longitude = points.names
    return (
        f"These are places, measured on the globe as by --col {latitude}:lat --col "
        f"{longitude}:lon; --scale none measures them as on a flat map."
    )


def note_on_flat_places(points: Points) -> list[str]:
    if not (found := places_among(points.names)) or (np.abs(points.X[:, found[0]]) > 90).any():
        return []
    latitude, longitude = (points.names[i] for i in found)
    return [
        f"{latitude} and {longitude} are measured as on a flat map. For kilometres on the globe, "
        f"give --col {latitude}:lat --col {longitude}:lon{' alone' * (len(points.names) > 2)}."
    ]
