"""Folders of Parquet files, which together are one table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from periclust.errors import InputError
from periclust.io.destinations import whole_file
from periclust.io.read import STANDARD_STREAM, is_parquet


def parquet_files(path: Path) -> dict[Path, Path]:
    """The files in the order of their rows, each with its name in a copy of the folder."""
    if not path.exists():
        raise InputError(f"cannot read {path}: there is no such file or folder")
    path = path.resolve()
    folder, found = (path, path.rglob("*")) if path.is_dir() else (path.parent, [path])
    names = [file.relative_to(folder) for file in found if file.is_file()]
    # Spark and Dask keep summaries and unfinished files under names that start with _ or a dot.
    names = [
        name
        for name in names
        if not any(part[0] in "._" and "=" not in part for part in name.parts)
        and is_parquet(folder / name)
    ]
    if not names:
        raise InputError(f"workers read Parquet files, and there is none in {path}")
    names.sort(key=_natural_order)
    return {
        folder / name: name if name.suffix.lower() == ".parquet" else Path(f"{name}.parquet")
        for name in names
    }


def partition_of(name: Path) -> dict[str, str | None]:
    """The columns that a file takes from its folders, such as `hour=23`, in Hive's layout."""
    pairs = (map(unquote, part.split("=", 1)) for part in name.parts[:-1] if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _natural_order(name: Path) -> list[int | str]:
    """part.2 comes before part.10."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", name.as_posix()))]


def check_outside(path: Path, source: Path) -> None:
    if path.resolve().is_relative_to(source.resolve()):
        raise InputError(f"cannot write {path}: it would be part of the input")


@contextmanager
def whole_folder(path: Path, source: Path) -> Iterator[Path]:
    """Give a folder to write in, which becomes `path` only if the block succeeds."""
    if path == STANDARD_STREAM or path.suffix.lower() in (".csv", ".tsv", ".gz", ".xlsx", ".npy"):
        raise InputError(f"cannot write {path}: workers write a folder of Parquet files")
    check_outside(path, source)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"cannot write {path}: it exists, and is not an empty folder")
    with whole_file(path.resolve()) as draft:
        draft.mkdir()
        try:
            yield draft
        except BaseException:
            with suppress(OSError):  # workers that go on writing would keep it from being removed
                draft.rename(f"{draft}~")
            raise
        if path.exists():
            path.resolve().rmdir()  # on Windows, not even an empty folder can be replaced
