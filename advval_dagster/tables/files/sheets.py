"""Find the table in a grid of cells, as people lay it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.tables.files.file import File
from advval_dagster.tables.headers import MISSING_HEADER
from advval_dagster.tables.table import Header

HEADER_SEARCH_ROWS = 50  # no title is longer
# More empty rows than both of these between records may be records whose values are all missing.
PADDING_SHARE, PADDING_ROWS = 0.05, 20
NUMBER = re.compile(r"\s*-?(\d+\.?\d*|\.\d+)\s*")
# Numbers, dates, times, booleans, missing values and mail addresses, which seldom name columns.
VALUE = re.compile(r"[-+(]?[\d.,][-+\d.,:/ TZe)%]*|(?i:true|false|n/?a|null|nan)|\S+@\S+\.\w+")

Grid = Sequence[Sequence[str]]


def header_row(rows: Grid, file: File) -> int:
    """The first row that is filled like a table's, below any title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_SEARCH_ROWS]]
    if not any(filled):
        raise file.problem("is empty. Give it a header and rows.")
    for place, (row, count) in enumerate(zip(rows, filled, strict=False)):
        after_index = count == max(filled) - 1 > 0 and not row[0].strip()
        if count > max(filled) / 2 or after_index:
            if any(filled[:place]) and all(NUMBER.fullmatch(cell) for cell in row if cell.strip()):
                raise file.problem(
                    f"has more fields in line {place + 1} than in its header. Quote the "
                    "values that hold the separator."
                )
            return place
    raise AssertionError("the fullest row is a header")


def read_header(first: Sequence[str], body: Grid, file: File) -> Header:
    """From the header's cells and the rows below. A column with no name and no value is padding."""
    cells = [cell.strip() for cell in first]
    records = [row for row in body if len(row) == len(cells) and list(row) != list(first)]
    columns = [{row[place].strip() for row in records} - {""} for place in range(len(cells))]
    names = {
        place: cell or f"Unnamed: {place}"
        for place, cell in enumerate(cells)
        if cell or columns[place]
    }
    recurring = {cell for cell, column in zip(cells, columns, strict=True) if cell in column}
    values = set(filter(VALUE.fullmatch, cells))
    header = Header(names, is_first_row=True, like_values=frozenset(recurring | values))
    # Years or wavelengths may name columns, so numbers alone leave it to the other side's header.
    if header.resembles_record and values and not all(map(NUMBER.fullmatch, recurring)):
        raise file.problem(f"starts with a record. {MISSING_HEADER}")
    return header


@dataclass(frozen=True)
class EmptyRows:
    """A count of the rows with nothing in any cell, which spreadsheets leave around records."""

    count: int = 0
    records: int = 0
    trailing: int = 0

    def after(self, is_empty: np.ndarray) -> "EmptyRows":
        """The count with these further rows."""
        records = np.flatnonzero(~is_empty)
        return EmptyRows(
            self.count + len(is_empty) - len(records),
            self.records + len(records),
            len(is_empty) - 1 - records[-1] if len(records) else self.trailing + len(is_empty),
        )

    def refuse_if_many(self, file: File) -> None:
        between = self.count - self.trailing
        if between > max(PADDING_ROWS, PADDING_SHARE * self.records):
            raise file.problem(
                f"has {between:,} rows with nothing in any cell among {self.records:,} others. If "
                "they are padding, delete them; if they are records, save the table as Parquet."
            )
