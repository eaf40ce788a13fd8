"""DBSCAN and k-means as Dask graphs. Only this file can be imported without Dask."""

import sys
from typing import Any


def is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask")  # not worth importing just to ask
    return dask is not None and bool(dask.is_dask_collection(X))
