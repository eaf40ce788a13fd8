"""Refuses a result that would not fit into memory, before it is allocated."""

from periclust.errors import InputError

_ALWAYS_FITS = 1 << 26  # bytes; asking the system would take longer than such a job


def has_room(n_bytes: float) -> bool:
    if n_bytes <= _ALWAYS_FITS:
        return True
    import psutil

    return bool(n_bytes <= psutil.virtual_memory().available)


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    if not has_room(n_bytes):
        raise InputError(
            f"{what} would take {n_bytes / 1e9:,.5g} GB, more than the free memory. {advice}"
        )
