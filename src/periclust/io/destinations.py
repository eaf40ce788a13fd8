"""Where results may be written, and files that appear there whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from periclust.errors import InputError
from periclust.io.read import STANDARD_STREAM

NAMED_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")  # columns have names
TABLE_FORMATS = (*NAMED_FORMATS, ".npy")
PICTURE_FORMATS = (".png", ".svg", ".pdf")


def check_destination(path: Path, formats: Collection[str], source: Path | None = None) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if not path.name.lower().endswith(tuple(formats)):
        raise InputError(f"cannot write {path}: its extension must be one of {' '.join(formats)}")
    if path.exists():
        if not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: it is not a writable file")
        if source is not None and _is_input(path, source):
            raise InputError(f"cannot write {path}: it is the input")
    with _folder_beside(path):
        pass


def _is_input(path: Path, source: Path) -> bool:
    if source == STANDARD_STREAM:
        return os.path.samestat(path.stat(), os.fstat(0))
    return source.exists() and path.samefile(source)


@contextmanager
def _folder_beside(path: Path) -> Iterator[Path]:
    # Not from `tempfile`: on Windows, a file would inherit its folder's private permissions.
    folder = path.resolve().parent / f".periclust-{uuid.uuid4().hex}"
    try:
        folder.mkdir()
        yield folder
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if the block succeeds."""
    with _folder_beside(path) as folder:
        draft = folder / path.name.lower()
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
