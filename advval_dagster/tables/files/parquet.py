"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from advval_dagster.tables.files.file import File
from advval_dagster.tables.streams import Chunk, StreamedTable, batch_rows
from advval_dagster.tables.table import Header

READ_BUFFER = 2**20  # without one, a whole row group is read at once


def open_parquet(file: File) -> StreamedTable:
    with _reader(file) as reader:
        header = schema_header(reader.schema_arrow)
    return StreamedTable(side=file.side, header=header, read=partial(_chunks, file, header))


def schema_header(schema: pa.Schema) -> Header:
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    # A range is described there, and not stored.
    stored = frozenset(name for name in indexes if isinstance(name, str))
    return replace(Header.of(schema.names), index_names=stored)


@contextmanager
def _reader(file: File) -> Iterator[pq.ParquetFile]:
    with file.open("Parquet") as source:
        yield pq.ParquetFile(
            source, buffer_size=READ_BUFFER, pre_buffer=False, page_checksum_verification=True
        )


def _chunks(file: File, header: Header, places: list[int]) -> Iterator[Chunk]:
    names = [header.names[place] for place in places]
    with _reader(file) as reader:
        for batch in reader.iter_batches(batch_rows(len(places)), columns=names):
            found = {name: place for place, name in enumerate(batch.schema.names)}
            yield Chunk(pa.table(batch).select([found[name] for name in names]))
