"""Text of any length, read piece by piece."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from periclust.errors import parsing, reading
from periclust.io.arrow import Column
from periclust.io.layout import MAX_ROW_BYTES
from periclust.io.table import Table
from periclust.io.text import decoded

PIECE_BYTES = 1 << 23


@parsing()
def next_piece(file: BinaryIO) -> bytes:
    """Whole rows, of which the last is not empty. UTF-16 cannot be cut so, and comes whole."""
    lines = [file.read(PIECE_BYTES)]
    if b"\0" in lines[0][:1000]:
        return lines[0] + file.read()
    n_quotes, n_bytes, is_whole = lines[0].count(b'"'), 0, False
    while line := file.readline():
        lines.append(line)
        n_quotes, n_bytes = n_quotes + line.count(b'"'), n_bytes + len(line)
        if (
            is_whole
            and line.strip(b",;| \t\r\n")
            and (n_quotes % 2 == 0 or n_bytes > MAX_ROW_BYTES)
        ):
            break
        is_whole = True
    return b"".join(lines)


class LongText(Table):
    """It holds the first piece. The others pass through a scratch file, to be written again."""

    def go_on(
        self,
        file: BinaryIO,
        source: object,
        encoding: str | None,
        read_on: Callable[[Table, str], None],
    ) -> None:
        self._file, self._source, self._encoding, self._read_on = file, source, encoding, read_on
        self._kept: list[Path] = []
        self._n_rows = super().count_rows()

    def count_rows(self) -> int:
        """So far."""
        return self._n_rows

    def pieces(self) -> Iterator[Table]:
        with self.piece(self.arrays, 0) as first:
            yield first
        while True:
            with self.piece([], self._n_rows) as later:
                with reading(self._source):
                    if not (data := next_piece(self._file)):
                        return
                    self._read_on(later, decoded(later, data, self._encoding))
                    self._keep(later.arrays)
                self._n_rows += later.count_rows()
                yield later

    def batches(self) -> Iterator[list[Column]]:
        yield self.arrays
        for path in self._kept:
            with pa.OSFile(str(path)) as file:
                yield pa.ipc.open_stream(file).read_all().columns

    def _keep(self, columns: list[Column]) -> None:
        rows = pa.Table.from_arrays(columns, [str(i) for i in range(len(columns))])
        self._kept.append(self.scratch / f"piece-{len(self._kept)}.arrow")
        with pa.ipc.new_stream(str(self._kept[-1]), rows.schema) as writer:
            writer.write_table(rows)
