"""The box of a snapshot. `BoxSize` is only a part of it: each code keeps the rest elsewhere."""

from typing import Any

import numpy as np

from periclust.geometry.box import NO_CELL, Box

_PERIODIC_FLAGS = "InitialConditions:periodic", "PeriodicBoundariesOn"


def cell_of(file: Any) -> tuple[Box, int]:
    """With the number of axes. `Config` holds the options that the code was compiled with."""
    header, config, *parameters = (
        dict(file[name].attrs) if name in file else {}
        for name in ("Header", "Config", "Parameters", "RuntimePars")
    )
    sides = np.resize(np.asarray(header.get("BoxSize", 0), float), 3)
    for own in parameters:
        sides *= all(first_number(own, flag, 1) for flag in _PERIODIC_FLAGS)
    for axis, name in enumerate("XYZ"):
        sides[axis] *= first_number(config, f"LONG_{name}", 1) * (
            f"REFLECTIVE_{name}" not in config
        )
        sides[axis] /= 2 ** first_number(config, f"LONG_{name}_BITS", 0)
    n_axes = int(first_number(header, "Dimension", 3))
    if config and "Git_commit" in header and "NumPart_Total_HighWord" not in header:
        sides *= "PERIODIC" in config  # Gadget-4 wraps only if asked to, unlike AREPO
    else:
        n_axes = 1 if "ONEDIMS" in config else 2 if "TWODIMS" in config else n_axes
    sides[n_axes:] = 0
    return Box([side or None for side in sides.tolist()]) if sides.any() else NO_CELL, n_axes


def lie_far_outside(positions: Any, box: Box) -> bool:
    """A periodic run keeps its particles in the box. An isolated one may give any `BoxSize`."""
    periods = box.resolve(3).periods
    return bool(((positions < -periods) | (positions > 2 * periods)).any())


def first_number(attributes: Any, name: str, default: float) -> float:
    """One code writes a number, another an array of one, and SWIFT its parameters as text."""
    return float(np.ravel(attributes.get(name, default))[0])
