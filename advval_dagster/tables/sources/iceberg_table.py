"""A pyiceberg table or scan. Its snapshot is read, without the rows that were deleted."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from advval_dagster.tables.failures import running_query
from advval_dagster.tables.streams import Chunk, StreamedTable
from advval_dagster.tables.table import Header, Table


def open_source(source: Any, side: str) -> Table | None:
    if not any(base.__module__ == "pyiceberg.table" for base in type(source).__mro__):
        return None
    with running_query(side):
        scan = source if hasattr(source, "plan_files") else source.scan()
        names = [field.name for field in scan.projection().fields]
        # Planned once, so that every pass has the same files in the same order.
        read = partial(_chunks, scan, list(scan.plan_files()), names, side)
    return StreamedTable(side=side, header=Header.of(names), read=read)


def _chunks(
    scan: Any, files: list[Any], names: list[str], side: str, places: list[int]
) -> Iterator[Chunk]:
    from pyiceberg.io.pyarrow import ArrowScan

    wanted = [names[place] for place in places]
    with running_query(side):
        schema = scan.select(*wanted).projection()
        reader = ArrowScan(
            scan.table_metadata, scan.io, schema, scan.row_filter, scan.case_sensitive, scan.limit
        )
        # pyiceberg reads ahead through all the files that it is given, and counts a limit in them.
        for together in [[file] for file in files] if scan.limit is None else [files]:
            for batch in reader.to_record_batches(together):
                yield Chunk(pa.table(batch).select(wanted))
