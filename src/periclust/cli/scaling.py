"""From --scale, or else from the columns' units, to a divisor for each column."""

import re

import numpy as np

from periclust.cli.space import numbers_of
from periclust.errors import InputError
from periclust.io.points import Points
from periclust.io.units import canonical, unit_in
from periclust.runtime.arrays import Floats

_ANGLE = re.compile(
    r"(^|[\W_])(lat|lon|lng|long|latitude|longitude|ra|dec|phi|psi|chi|theta|omega|azimuth|"
    r"zenith|angle|[φψχθω])($|[\W\d_])"
)
_LENGTH = re.compile(
    r"(\w+_)?[xyz]|[uvw]|rl|elev|alt|(east|north)(ing)?|up|depth|elevation|altitude|height|width|length"
)
_UNLIKE_SPREADS = 5  # the wider column then holds 96% of a distance
_ROWS_JUDGED = 10_000


def given_scale(scale: str | None, points: Points) -> Floats | str | None:
    """--scale as the library takes it."""
    if scale in (None, "none", "auto"):
        return "auto" if scale == "auto" else None
    assert scale is not None
    if len(numbers := numbers_of(scale, "--scale, besides auto and none,")) != len(points.names):
        raise InputError(f"--scale has {len(numbers)} divisors for the columns {points.names}")
    return np.array(numbers)


def default_scale(points: Points, has_box: bool, has_distance: bool, notes: list[str]) -> str:
    """Scale columns of different units, unless the user has given a distance in them."""
    if len(points.names) < 2:
        return "none"
    if any(cycle and cycle.is_time for cycle in points.cycles):
        return "auto"  # hours, days and years are no other column's unit
    differ = _units_differ(points)
    if differ is False or (differ is None and (has_box or not _spreads_differ(points))):
        return "none"
    finding = f"The columns {'are' if differ else 'seem to be'} in different units"
    if has_distance or _are_unnamed(points):
        notes.append(f"{finding}, but are used as given; --scale auto gives each an equal say.")
        return "none"
    notes.append(
        f"{finding}, so each is divided by its spread, and distances are those of --scale auto; "
        "--scale none keeps them as given."
    )
    return "auto"


def _units_differ(points: Points) -> bool | None:
    """By what the file, the cycles and the names say; None if they leave it open."""
    names = [name.lower() for name in points.names]
    stated = [
        canonical(unit or unit_in(name)) or (cycle.angle_unit if cycle else "")
        for name, unit, cycle in zip(points.names, points.units, points.cycles, strict=True)
    ]
    if all(stated) or len(set(stated) - {""}) > 1:
        return len(set(stated)) > 1
    if _are_unnamed(points):
        return None
    # x, y and z; or vx and vy; or PC1, PC2 and so on
    if len({re.sub(r"[xyz\d\W_]", "", name) for name in names}) == 1:
        return False
    are_angles = [
        u in ("deg", "rad") or bool(_ANGLE.search(n)) for u, n in zip(stated, names, strict=True)
    ]
    # Dec and theta are also a month and a parameter.
    if all(are_angles) or {"deg", "rad"} & set(stated) or {"lat", "latitude"} & set(names):
        return not all(are_angles)
    return False if all(map(_LENGTH.fullmatch, names)) else None


def _are_unnamed(points: Points) -> bool:
    return all(re.fullmatch(r"(column)?\d+", name) for name in points.names)


def _spreads_differ(points: Points) -> bool:
    sample = points.X[:: len(points.X) // _ROWS_JUDGED + 1]
    with np.errstate(all="ignore"):
        found = sample.std(axis=0)[sample.max(axis=0) > sample.min(axis=0)]
        return bool(len(found) and found.max() > _UNLIKE_SPREADS * found.min())
