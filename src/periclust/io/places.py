"""Which columns are latitude and longitude."""

from collections.abc import Sequence

from periclust.geometry.axes import coordinate_named

ROLES = ("lat", "lon")


def places_among(names: Sequence[str]) -> list[int]:
    """The columns of latitude and longitude, if these names plainly have one of each."""
    roles = [coordinate_named(name) for name in names]
    return [*map(roles.index, ROLES)] if all(roles.count(role) == 1 for role in ROLES) else []


def role_in(text: str) -> str:
    """Of `NAME:lat` or `NAME:lon`; otherwise nothing."""
    name, _, suffix = text.rpartition(":")
    return suffix.strip().lower() if name and suffix.strip().lower() in ROLES else ""
