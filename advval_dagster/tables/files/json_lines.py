"""JSON Lines. Values become text, since a key's type may change from line to line."""

import io
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from advval_dagster.tables.dialects import JSON
from advval_dagster.tables.files.file import File
from advval_dagster.tables.limits import MAX_ROW_BYTES, MEGABYTE
from advval_dagster.tables.streams import Chunk, StreamedTable
from advval_dagster.tables.table import Header

BATCH_BYTES = 4 * MEGABYTE  # as Python's objects, they take about ten times that


def open_json_lines(file: File) -> StreamedTable:
    # A key may first appear on any line.
    names = list({key: None for records in _records(file) for record in records for key in record})
    return StreamedTable(
        side=file.side, header=Header.of(names), dialect=JSON, read=partial(_chunks, file, names)
    )


def _chunks(file: File, names: list[str], places: list[int]) -> Iterator[Chunk]:
    wanted = [names[place] for place in places]
    for records in _records(file):
        columns = [
            pa.array([_text(record.get(name)) for record in records], pa.string())
            for name in wanted
        ]
        yield Chunk(pa.table(columns, names=list(map(str, places))))


def _records(file: File) -> Iterator[list[dict[str, Any]]]:
    records, size = [], 0
    with file.open("JSON Lines in UTF-8") as source:
        lines = io.TextIOWrapper(source, encoding="utf-8-sig")
        for number, line in enumerate(iter(partial(lines.readline, MAX_ROW_BYTES), ""), 1):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise file.problem(
                    f"has no whole JSON object of under {MAX_ROW_BYTES // MEGABYTE} MB in line "
                    f"{number:,}. Write one object a line, or write the file again if "
                    "it was cut off."
                )
            records.append(record)
            if (size := size + len(line)) > BATCH_BYTES:
                yield records
                records, size = [], 0
    yield records


def _text(value: Any) -> bytes | None:
    if isinstance(value, dict | list):
        value = json.dumps(value)
    return None if value is None else str(value).encode(errors="backslashreplace")
