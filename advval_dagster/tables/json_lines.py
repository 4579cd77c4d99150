"""JSON Lines. Values become text, since a key's type may change from line to line."""

import io
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from advval_dagster.tables.files import File
from advval_dagster.tables.limits import MAX_ROW_BYTES
from advval_dagster.tables.streams import StreamedTable

BATCH_BYTES = 2**22


def open_json_lines(file: File) -> StreamedTable:
    # A key may first appear on any line.
    names = list({key: None for records in _records(file) for record in records for key in record})
    table = StreamedTable(file.side, names, partial(_batches, file, names))
    table.is_text = table.is_json = True
    return table


def _batches(file: File, names: list[str], places: list[int]) -> Iterator[pa.Table]:
    wanted = [names[place] for place in places]
    for records in _records(file):
        columns = [
            pa.array([_text(record.get(name)) for record in records], pa.string())
            for name in wanted
        ]
        yield pa.table(columns, names=wanted)


def _records(file: File) -> Iterator[list[dict[str, Any]]]:
    records, size = [], 0
    with file.open() as source:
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
                    f"has no whole JSON object of under {MAX_ROW_BYTES // 2**20} MB in line "
                    f"{number:,}. Write one object a line, or write the file again if "
                    "it was cut off."
                )
            records.append(record)
            if (size := size + len(line)) > BATCH_BYTES:
                yield records
                records, size = [], 0
    yield records


def _text(value: Any) -> bytes | None:
    return None if value is None else str(value).encode(errors="backslashreplace")
