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
    categorical = frozenset(one.name for one in schema if pa.types.is_dictionary(one.type))
    return replace(Header.of(schema.names), index_names=stored, categorical=categorical)


@contextmanager
def _reader(file: File) -> Iterator[pq.ParquetFile]:
    with file.open("Parquet") as source:
        yield pq.ParquetFile(
            source, buffer_size=READ_BUFFER, pre_buffer=False, page_checksum_verification=True
        )


def _width(reader: pq.ParquetFile, names: list[str]) -> int:
    """The values in a row of these columns, where a vector has many."""
    if not reader.num_row_groups or not any(f.type.num_fields for f in reader.schema_arrow):
        return len(names)
    group, wanted = reader.metadata.row_group(0), set(names)
    leaves = map(group.column, range(group.num_columns))
    values = sum(one.num_values for one in leaves if one.path_in_schema.split(".")[0] in wanted)
    return max(values // max(group.num_rows, 1), len(names))


def _chunks(file: File, header: Header, places: list[int]) -> Iterator[Chunk]:
    names = [header.names[place] for place in places]
    with _reader(file) as reader:
        for batch in reader.iter_batches(batch_rows(_width(reader, names)), columns=names):
            found = {name: place for place, name in enumerate(batch.schema.names)}
            yield Chunk(pa.table(batch).select([found[name] for name in names]))
