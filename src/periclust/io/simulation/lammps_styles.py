"""The atom styles of LAMMPS data files: which column is which, also where the file does not say."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Floats

# What follows the id. Where several styles read a file alike, the first one names it.
_COMMON = {
    "atomic": "type x y z",
    "charge": "type q x y z",
    "molecular": "mol type x y z",
    "full": "mol type q x y z",
    "sphere": "type diameter density x y z",
    "dipole": "type q x y z mux muy muz",
}
_STYLES = _COMMON | {
    "angle": _COMMON["molecular"],
    "bond": _COMMON["molecular"],
    "amoeba": _COMMON["full"],
    "oxdna": _COMMON["atomic"],
    "body": "type bodyflag mass x y z",
    "bpm/sphere": "mol type diameter density x y z",
    "dielectric": "type q x y z mux muy muz area ed em epsilon curvature",
    "dpd": "type theta x y z",
    "edpd": "type edpd_temp edpd_cv x y z",
    "electron": "type q espin eradius x y z",
    "ellipsoid": "type ellipsoidflag density x y z",
    "line": "mol type lineflag density x y z",
    "mdpd": "type rho x y z",
    "meso": "type rho esph cv x y z",
    "peri": "type volume mass x y z",
    "rheo": "type status rho x y z",
    "rheo/thermal": "type status rho energy x y z",
    "smd": "type mol volume mass kradius cradius x0 y0 z0 x y z",
    "spin": "type x y z spx spy spz sp",
    "sph": "type rho esph cv x y z",
    "template": "type mol template_index template_atom x y z",
    "tri": "mol type triangleflag density x y z",
    "wavepacket": "type q espin eradius etag cs_re cs_im x y z",
}
_OPEN_ENDED = ("hybrid", "tdpd")  # the input script decides what follows type, x, y and z
_IMAGE_FLAGS = ["ix", "iy", "iz"]
_SHAPE_FLAGS = {
    "ellipsoids": "ellipsoidflag",
    "lines": "lineflag",
    "triangles": "triangleflag",
    "bodies": "bodyflag",
}
_WHOLE = {"mol", "espin", "status", "template_index", *_IMAGE_FLAGS, *_SHAPE_FLAGS.values()}
_SAMPLE = 5000


class Evidence(NamedTuple):
    """What the rest of a data file says about its atoms."""

    counts: dict[str, int]  # of the header
    types: Collection[str]  # numbers and labels
    has_masses: bool
    vectors: Floats
    origin: Floats


def columns_of(comment: str, lines: list[str], evidence: Evidence) -> tuple[list[str], str | None]:
    """The names of the columns, and the style if it had to be inferred."""
    rows = [line.partition("#")[0].split() for line in lines[:: len(lines) // _SAMPLE + 1]]
    if len(widths := {len(row) for row in rows}) > 1:
        raise InputError(f"the lines of Atoms have {min(widths)} to {max(widths)} values")
    cells, width = np.array(rows).T, widths.pop()
    stated, *parts = [word.removesuffix("/kk") for word in comment.lower().split()] or [""]
    if names := _layout(stated, width, parts):
        return names, None

    layouts = {style: _layout(style, width, []) for style in (*_STYLES, *_OPEN_ENDED)}
    columns = {style: dict(zip(names, cells, strict=False)) for style, names in layouts.items()}
    fitting = [style for style in layouts if layouts[style] and _fits(columns[style], evidence)]
    for likelier in (["spin"], _COMMON):  # no other columns hold unit vectors by chance
        fitting = [style for style in fitting if style in likelier] or fitting
    fitting = [style for style in fitting if _is_inside(columns[style], evidence)] or fitting
    readings: dict[bytes, str] = {}
    for style in fitting:
        reading = np.array([columns[style][name] for name in ("type", "x", "y", "z")])
        readings.setdefault(reading.tobytes(), style)
    styles = list(readings.values())
    # Without a word on its parts, a hybrid style would fit nearly any lines.
    if len(styles) != 1 or styles[0] in _OPEN_ENDED:
        choice = f"the atom style may be {' or '.join(styles)}" if styles else "no atom style fits"
        raise InputError(
            f"{choice}; state it in the LAMMPS data file, as in "
            f"'Atoms # {styles[0] if styles else 'full'}'"
        )
    return layouts[styles[0]], styles[0]


def _layout(style: str, width: int, parts: list[str]) -> list[str]:
    """The columns of a style in lines of this width; none if it has no such lines."""
    if style in _OPEN_ENDED:
        own = (name for part in ("atomic", *parts) for name in _STYLES.get(part, "").split())
        names = ["id", *dict.fromkeys(own)]
        if not (parts and width - len(names) in (0, 3)):
            return names[:5] + [f"column_{n + 1}" for n in range(5, width)] if width >= 5 else []
    elif style in _STYLES:
        names = ["id", *_STYLES[style].split()]
    else:
        return []
    return (names + _IMAGE_FLAGS)[:width] if width - len(names) in (0, 3) else []


def _fits(columns: dict[str, np.ndarray], evidence: Evidence) -> bool:
    """Whether LAMMPS would take the file in this style."""
    counts, is_hybrid = evidence.counts, "column_6" in columns
    needed = {flag for shape, flag in _SHAPE_FLAGS.items() if counts.get(shape)}
    needed |= {"mol"} if counts.get("bonds") or counts.get("bond types") else set()
    own_masses = columns.keys() & {"density", "mass"}
    if not (is_hybrid or needed <= columns.keys()) or (own_masses and evidence.has_masses):
        return False
    if not set(columns["type"].tolist()) <= set(evidence.types):
        return False
    try:
        values = {
            name: cells.astype(np.int64 if name in _WHOLE else float)
            for name, cells in columns.items()
            if name != "type"
        }
    except ValueError:
        return False
    if "sp" in values:
        lengths = np.hypot.reduce([values[f"sp{axis}"] for axis in "xyz"])
        return bool(values["sp"].any()) and np.allclose(lengths, 1, atol=1e-3)
    return (
        all((values[name] > 0).all() for name in own_masses)
        and all((values[name] >= 0).all() for name in values.keys() & {"mol", "diameter"})
        and all(
            values[flag].any() == (flag in needed) and np.isin(values[flag], (0, 1)).all()
            for flag in values.keys() & _SHAPE_FLAGS.values()
        )
    )


def _is_inside(columns: dict[str, np.ndarray], evidence: Evidence) -> bool:
    offsets = np.array([columns[axis] for axis in "xyz"], float).T - evidence.origin
    return bool((np.abs(offsets @ np.linalg.pinv(evidence.vectors) - 0.5) < 0.501).all())
