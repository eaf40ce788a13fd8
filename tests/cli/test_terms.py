import pytest

from periclust.cli.terms import in_own_terms
from periclust.io.cycles import parse_cycle


@pytest.mark.parametrize(
    ("cycle", "value", "shown"),
    [
        ("day", 10 / 3, "03:20"),
        ("day", 23.9999, "00:00"),
        ("week", 1 + 14 / 24, "Tuesday 14:00"),
        ("year", 31 / 365, "1 Feb"),
        ("deg", 325, "325° NW"),
        ("deg", 359.99, "0° N"),
        ("-5..5", -1.5, "-1.5"),
    ],
)
def test_positions_as_people_read_them(cycle, value, shown):
    assert in_own_terms("column", parse_cycle(cycle), value, None) == shown
