"""Polars, Arrow and DuckDB frames, read in Arrow batches and converted only where sampled."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import narwhals as nw
import pyarrow as pa

from advval_dagster.tables.failures import replacing_errors, running_query, unreadable_column
from advval_dagster.tables.streams import Chunk, StreamedTable, batch_rows
from advval_dagster.tables.table import Header, Table

ANY_INT128 = pa.decimal256(39, 0)  # Arrow has no integers of 128 bits
NESTED_CELLS = 500  # a schema does not say how long a list is, and it may be an embedding


def open_source(source: Any, side: str) -> Table | None:
    if isinstance(source, pa.RecordBatch):
        source = pa.table(source)
    if isinstance(source, pa.Table):
        read = partial(_arrow_chunks, source)
        return StreamedTable(side=side, header=Header.of(source.column_names), read=read)
    with running_query(side):
        frame = nw.from_native(source, pass_through=True)
        if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
            return None
        is_polars = frame.implementation.is_polars()
        names = source.collect_schema().names() if is_polars else frame.columns
    read = partial(_polars_chunks, source, side) if is_polars else partial(_chunks, frame, side)
    return StreamedTable(side=side, header=Header.of(names), read=read)


def _arrow_chunks(table: pa.Table, places: list[int]) -> Iterator[Chunk]:
    chosen, rows = table.select(places), batch_rows(len(places))
    return (Chunk(chosen.slice(start, rows)) for start in range(0, len(chosen), rows))


def _chunks(frame: Any, side: str, places: list[int]) -> Iterator[Chunk]:
    with running_query(side):
        chosen = frame.select(nw.nth(places))
        if chosen.implementation.is_duckdb():
            for batch in chosen.to_native().to_arrow_reader(_batch_rows(chosen)):
                yield Chunk(pa.table(batch))
        else:
            whole = chosen.lazy().collect(backend="pyarrow").to_native()
            yield from _arrow_chunks(whole, list(range(len(places))))


def _polars_chunks(frame: Any, side: str, places: list[int]) -> Iterator[Chunk]:
    import polars as pl

    with running_query(side):
        chosen = frame.select(pl.nth(places))  # by place, since ^a$ as a name is a pattern
        rows = _batch_rows(nw.from_native(chosen))
        if isinstance(chosen, pl.DataFrame):
            parts = chosen.iter_slices(rows)
        else:
            parts = chosen.collect_batches(chunk_size=rows)
        for part in parts:
            yield Chunk(pa.table([_from_polars(series, side) for series in part], part.columns))


def _batch_rows(frame: Any) -> int:
    kinds = frame.collect_schema().dtypes()
    return batch_rows(sum(NESTED_CELLS if kind.is_nested() else 1 for kind in kinds))


def _from_polars(series: Any, side: str) -> pa.Array:
    import polars as pl

    if series.dtype == pl.Object:  # Arrow would be given the objects' addresses
        raise unreadable_column(side, series.name, series.dtype)
    with replacing_errors(lambda _: unreadable_column(side, series.name, series.dtype)):
        if series.dtype in (pl.Int128, pl.UInt128):
            return series.cast(pl.String).to_arrow().cast(ANY_INT128)
        return series.to_arrow()
