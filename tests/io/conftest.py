import pytest

from periclust.io.cells import Spelling
from periclust.io.points import select_points
from periclust.io.read import open_table


@pytest.fixture
def saved(tmp_path):
    """Put text or bytes in a file; a path stands for itself."""

    def save(content, name="input.csv"):
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(saved):
    """The points of a file, with the options of the reader and of `Spelling` mixed."""

    def load(content, *columns, weight=None, **options):
        reader = {
            k: options.pop(k) for k in ("separator", "header", "encoding", "sheet") & options.keys()
        }
        with open_table(saved(content), na=options.get("na", ()), **reader) as table:
            return select_points(table, columns, weight=weight, spelling=Spelling(**options))

    return load
