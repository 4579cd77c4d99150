"""Polars, Arrow and DuckDB frames, read in batches and converted only where sampled."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import narwhals as nw
import pyarrow as pa

from advval_dagster.tables.streams import StreamedTable, batch_rows


def open_frame(source: Any, side: str) -> StreamedTable | None:
    if isinstance(source, pa.RecordBatch):
        source = pa.table(source)
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return None
    names = frame.collect_schema().names()
    return StreamedTable(side, names, partial(_batches, frame, names))


def _batches(frame: Any, names: list[str], places: list[int]) -> Iterator[pa.Table]:
    # By place, since Polars would take a name such as ^a$ for a pattern.
    chosen, rows = (
        frame
        if len(places) == len(names) and places == sorted(places)
        else frame.select(nw.nth(places)),
        batch_rows(len(places)),
    )
    if isinstance(chosen, nw.DataFrame):
        for start in range(0, len(chosen), rows):
            yield pa.table(chosen[start : start + rows])
    elif chosen.implementation.is_polars():
        yield from map(pa.table, chosen.to_native().collect_batches(chunk_size=rows))
    elif chosen.implementation.is_duckdb():
        yield from map(pa.table, chosen.to_native().to_arrow_reader(rows))
    else:
        yield chosen.collect(backend="pyarrow").to_native()
