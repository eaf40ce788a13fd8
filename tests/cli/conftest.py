import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from periclust.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder; arguments come as lines of words or as paths."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = []
        for part in parts:
            words += [str(part)] if isinstance(part, Path) else shlex.split(part)
        with pytest.raises(SystemExit) as stop:
            main(words)
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def data():
    if not (folder := os.environ.get("PERICLUST_DATA")):
        pytest.skip("PERICLUST_DATA is not set")
    return Path(folder)
