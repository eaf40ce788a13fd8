"""Which columns are latitude and longitude."""

from collections.abc import Sequence

from periclust.geometry.axes import coordinate_named
from periclust.io.words import words_of

ROLES = ("lat", "lon")
_AFTER_THE_NAME = ("deg", "degree", "degrees", "dd", "decimal", "n", "e", "north", "east", "wgs")


def places_among(names: Sequence[str]) -> list[int]:
    """The columns of latitude and longitude, if these names plainly have one of each."""
    roles = [coordinate_named(name) for name in names]
    return [*map(roles.index, ROLES)] if all(roles.count(role) == 1 for role in ROLES) else []


def is_named_as_degrees(name: str) -> bool:
    """`pickup_lat` and `Latitude (deg N)` end in the coordinate; `lat_accel` does not."""
    words = [word for word in words_of(name) if word not in _AFTER_THE_NAME and word.isalpha()]
    return bool(words and coordinate_named(words[-1]))


def role_in(text: str) -> str:
    """Of `NAME:lat` or `NAME:lon`; otherwise nothing."""
    name, _, suffix = text.rpartition(":")
    return suffix.strip().lower() if name and suffix.strip().lower() in ROLES else ""
