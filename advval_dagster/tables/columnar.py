"""Parquet files and partitioned folders, and Feather files."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from advval_dagster.tables.files import File
from advval_dagster.tables.streams import StreamedTable, batch_rows

READ_BUFFER = 2**20  # without one, a whole row group is read at once


def open_parquet(file: File) -> StreamedTable:
    with file.reading():
        local = "file" in file.system.protocol
        dataset = ds.dataset(
            file.path,
            format="parquet",
            partitioning="hive",
            filesystem=None if local else file.system,
        )
        parts = sorted(dataset.get_fragments(), key=lambda part: _natural(part.path))
        if not parts:
            raise file.problem("holds no Parquet file. Check the path.")
        schema = pa.unify_schemas(
            [dataset.schema, *(part.physical_schema for part in parts[1:])],
            promote_options="permissive",
        )
    return _table(file, schema, partial(_parquet_batches, file, parts, schema))


def open_feather(file: File) -> StreamedTable:
    with file.open() as source:
        schema = pa.ipc.open_file(source).schema
    return _table(file, schema, partial(_feather_batches, file))


def _table(file: File, schema: pa.Schema, stream: Any) -> StreamedTable:
    table = StreamedTable(file.side, schema.names, stream)
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    table.optional = {place for place, name in table.header.items() if name in indexes}
    return table


def _parquet_batches(
    file: File, parts: list[Any], schema: pa.Schema, places: list[int]
) -> Iterator[pa.Table]:
    fields = [schema.field(place) for place in places]
    with file.reading():
        for part in parts:
            keys = ds.get_partition_keys(part.partition_expression)
            with pq.ParquetFile(
                part.path, filesystem=part.filesystem, buffer_size=READ_BUFFER, pre_buffer=False
            ) as reader:
                stored = set(reader.schema_arrow.names)
                wanted = [field.name for field in fields if field.name in stored]
                for batch in reader.iter_batches(batch_rows(len(places)), columns=wanted):
                    columns = [
                        batch[field.name]
                        if field.name in stored
                        else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
                        for field in fields
                    ]
                    yield pa.table(columns, names=[field.name for field in fields])


def _feather_batches(file: File, places: list[int]) -> Iterator[pa.Table]:
    with file.open() as source:
        ascending = sorted(places)
        reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(included_fields=ascending))
        order = {place: at for at, place in enumerate(ascending)}
        for batch in range(reader.num_record_batches):
            yield pa.table(reader.get_batch(batch)).select([order[place] for place in places])


def _natural(path: str) -> list[Any]:
    """So that part 2 comes before part 10, as it was written."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", path))]
