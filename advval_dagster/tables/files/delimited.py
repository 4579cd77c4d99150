"""CSV and TSV. Every cell is read as text: types are decided later, for both sides at once."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from advval_dagster.tables.dialects import PLAIN, SEMICOLONS
from advval_dagster.tables.files.csv_blocks import (
    UnendedHeaderError,
    UnendedRowError,
    read_blocks,
    swallowing_row,
)
from advval_dagster.tables.files.csv_layout import Layout, find_layout
from advval_dagster.tables.files.file import File
from advval_dagster.tables.files.sheets import EmptyRows
from advval_dagster.tables.streams import Chunk, StreamedTable

END_OF_FILE = "\x1a"  # as DOS programs write it


def open_delimited(file: File) -> StreamedTable:
    layout = find_layout(file)
    return StreamedTable(
        side=file.side,
        header=layout.header,
        dialect=SEMICOLONS if layout.delimiter == ";" else PLAIN,
        read=partial(_chunks, file, layout),
    )


def _chunks(file: File, layout: Layout, places: list[int]) -> Iterator[Chunk]:
    seen = EmptyRows()
    for cells in _records(file, layout):
        is_empty = _is_empty(cells)
        seen, chosen = seen.after(is_empty), cells.select(places)
        if layout.is_padded:
            trimmed = list(map(pc.utf8_trim_whitespace, chosen.columns))
            chosen = pa.table(trimmed, names=chosen.column_names)
        yield Chunk(chosen.filter(~is_empty) if is_empty.any() else chosen, int(is_empty.sum()))
    seen.refuse_if_many(file)


def _records(file: File, layout: Layout) -> Iterator[pa.Table]:
    next_row = layout.header_lines + 1
    with file.open("text") as source, closing(read_blocks(source, layout)) as blocks:
        try:
            for block in blocks:
                cells = _parse(block, layout, file, next_row)
                _refuse_misplaced_cells(cells, block, layout, file, next_row)
                next_row += len(cells)
                yield cells
        except UnendedHeaderError:
            raise file.problem("has a stray quote in its header. Remove it.") from None
        except UnendedRowError as error:
            raise file.problem(f"cannot be read past row {next_row:,}, which {error}") from None
        except UnicodeError:
            raise file.problem("is not in one encoding throughout. Save it as UTF-8.") from None


def _parse(block: bytes, layout: Layout, file: File, first_row: int) -> pa.Table:
    names, ragged = list(map(str, range(layout.width))), []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t{END_OF_FILE}{layout.delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pa.csv.read_csv(
            pa.py_buffer(block),
            pa.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            pa.csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # it has just been encoded
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
    raise file.problem(
        f"has {ragged[0].actual_columns} fields in row {first_row + ragged[0].number - 1:,}, and "
        f"{layout.width} in its header. Mend that row, or write the file again if it was cut off."
    )


def _refuse_misplaced_cells(
    cells: pa.Table, block: bytes, layout: Layout, file: File, first_row: int
) -> None:
    if (row := swallowing_row(cells, block, layout.delimiter)) is not None:
        raise file.problem(
            f"has a stray quote in row {first_row + row:,}, which makes one cell of the rows that "
            'follow. Remove the quote, or double it inside a quoted field, as in """a".'
        )
    for place in set(range(layout.width)) - set(layout.header.names):
        row = pc.index(pc.match_substring_regex(cells[place], r"\S"), True).as_py()
        if row >= 0:
            raise file.problem(
                f"has a value in field {place + 1} of row {first_row + row:,}, which its header "
                "does not name. Name that column, or mend the row."
            )


def _is_empty(cells: pa.Table) -> np.ndarray:
    if cells.num_columns == 1 or any(not column.null_count for column in cells.columns):
        return np.zeros(len(cells), bool)
    return np.all([column.is_null().to_numpy() for column in cells.columns], axis=0)
