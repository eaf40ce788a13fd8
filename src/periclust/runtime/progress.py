"""Lets a caller watch long computations without the algorithms knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, fraction done)` several times a second during long stages."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str, fraction: float) -> None:
    if (listener := _listener.get()) is not None:
        listener(stage, fraction)


@contextmanager
def reporting_within(heading: str) -> Iterator[None]:
    """Put a heading before the stages that the block reports."""
    outer = _listener.get() or (lambda *_: None)
    outer(heading, 0)
    with reporting_to(lambda stage, fraction: outer(f"{heading}: {stage.lower()}", fraction)):
        yield
