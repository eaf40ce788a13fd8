"""Finds the columns that options name: the components of a vector, and the types of a pair."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from periclust.errors import InputError
from periclust.geometry.particle_types import is_of_type, unknown_type

TYPE_COLUMNS = ("type", "typelabel", "species", "element", "name")
_COMPONENT = r"_?([xyz])|_?(\d+)|\[(\d+)\]"  # as in vx, velocity_x, c_stress[1]


def components_of(name: str, names: Collection[str]) -> dict[str, str]:
    """The columns of a number or a vector, each under the name that its results get."""
    if name in names:
        return {name: name}
    ends = {own: re.fullmatch(f"{re.escape(name)}(?:{_COMPONENT})", own) for own in names}
    found = {f"{name}_{end[end.lastindex or 0]}": own for own, end in ends.items() if end}
    return found if len(found) > 1 else {}


def type_column(wanted: Sequence[Any], names: Sequence[str], read: Callable[[str], Any]) -> str:
    """The first of these columns that has all the wanted types."""
    if not names:
        raise InputError(
            f"--pair needs a column of types, such as {' or '.join(TYPE_COLUMNS)}; name another "
            "with --types"
        )
    lacking = {}
    for name in names:
        types = read(name)
        lacking[name] = [own for own in wanted if not is_of_type(types, own).any()]
        if not lacking[name]:
            return name
    best = min(lacking, key=lambda name: len(lacking[name]))
    raise unknown_type(lacking[best][0], read(best).tolist())
