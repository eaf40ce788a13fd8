"""Reads a Parquet file, whose rows stay on disk until a query asks for them."""

import base64
import glob
from pathlib import Path

from periclust.io.table import Table, TimeStorage, literal


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._pattern = literal(glob.escape(str(path.resolve())))

    def read_schema(self) -> None:
        source = f"read_parquet({self._pattern}, hive_partitioning = false)"
        # A query's own names would turn `T, t` into `T, t_1`.
        query = f"SELECT name, coalesce(num_children, 0) FROM parquet_schema({self._pattern})"
        n_nested = 0
        for name, n_children in self.db.sql(query).fetchall()[1:]:
            if not n_nested:
                self.names.append(name)
            n_nested = max(n_nested - 1, 0) + n_children
        aliases = ", ".join(f"c{i}" for i in range(len(self.names)))
        self.db.sql(f"CREATE VIEW cells({aliases}) AS FROM {source}")

    def time_storage(self, column: int) -> TimeStorage:
        """Parquet has no zones or durations, so writers note them in an Arrow schema."""
        import nanoarrow

        query = f"SELECT value FROM parquet_kv_metadata({self._pattern}) WHERE key = 'ARROW:schema'"
        for (message,) in self.db.sql(query).fetchall():
            with nanoarrow.ArrayStream.from_readable(base64.b64decode(message)) as stream:
                field = stream.schema.field(column)
            if field.type == nanoarrow.Type.DURATION:
                return TimeStorage(ticks_per_second=1000**field.unit.value)
            if "/" in (field.timezone or ""):
                return TimeStorage(zone=field.timezone)
        return TimeStorage()
