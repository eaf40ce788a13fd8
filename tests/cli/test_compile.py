import subprocess
import sys

import pytest

from periclust.cli import main

AFTER_WARMING_UP = """
import gc, numpy as np, periclust
from periclust.cli.compiling import warm_up
from periclust.runtime.jit import _Compiled

def variants():
    kernels = (each for each in gc.get_objects() if type(each) is _Compiled)
    return {(kernel.__name__, hash(types)) for kernel in kernels for types in kernel.overloads}

for method in "dbscan", "hdbscan", "kmeans":
    warm_up(method, False)
before, rng = variants(), np.random.default_rng(0)
for n_rows, n_axes, box in (40, 1, 1), (40_000, 2, None), (3000, 9, 1), (600, 100, None):
    X = rng.random((n_rows, n_axes), np.float32)
    periclust.dbscan(X, 0.01, box=box, sample_weight=rng.random(n_rows))
    periclust.HDBSCAN(box=box).fit(X)
    periclust.KMeans(6, box=box).fit(X).predict(X)
print(len(before) > 30, variants() - before)
"""


def test_other_sizes_and_boxes_need_no_more_code():
    run = subprocess.run([sys.executable, "-c", AFTER_WARMING_UP], capture_output=True, text=True)
    assert run.stdout == "True set()\n", run.stderr


def test_it_fills_the_folder_that_it_names(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    command = [sys.executable, "-m", "periclust", "compile", "cmeans"]
    assert subprocess.check_output(command, text=True).endswith(f"under {tmp_path}\n")
    assert list(tmp_path.rglob("memberships.*.nbc"))


def test_an_unknown_method_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["compile", "optics"])
    assert "not 'optics'" in capsys.readouterr().err
