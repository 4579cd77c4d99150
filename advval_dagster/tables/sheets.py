"""Find the table in a grid of cells, as people lay it out."""

from collections.abc import Sequence

import numpy as np

from advval_dagster.tables.files import File

HEADER_SEARCH_ROWS = 50
# More empty rows than this between records may be records whose values are all missing.
PADDING_SHARE, PADDING_ROWS = 0.05, 20


def header_row(rows: Sequence[Sequence[str]], file: File) -> int:
    """The first row that is filled like a table's, below any title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_SEARCH_ROWS]]
    if not any(filled):
        raise file.problem("is empty. Give it a header and rows.")
    for place, (row, count) in enumerate(zip(rows, filled, strict=False)):
        after_index = count == max(filled) - 1 > 0 and not row[0].strip()
        if count > max(filled) / 2 or after_index:
            if any(filled[:place]) and all(_is_number(cell) for cell in row if cell.strip()):
                raise file.problem(
                    f"has more fields in line {place + 1} than in its header. Quote the "
                    "values that hold the separator."
                )
            return place
    raise AssertionError("the fullest row is a header")


def column_names(header: Sequence[str]) -> list[str]:
    return [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(header)]


class EmptyRows:
    """Counts the rows with nothing in any cell, which spreadsheets leave around records."""

    def __init__(self) -> None:
        self.count = self._records = self._trailing = 0

    def note(self, empty: np.ndarray) -> None:
        records = np.flatnonzero(~empty)
        self.count += len(empty) - len(records)
        self._records += len(records)
        self._trailing = (
            len(empty) - 1 - records[-1] if len(records) else self._trailing + len(empty)
        )

    def refuse_if_many(self, file: File) -> None:
        between = self.count - self._trailing
        if between > max(PADDING_ROWS, PADDING_SHARE * self._records):
            raise file.problem(
                f"has {between:,} rows with nothing in any cell among {self._records:,} others. If "
                "they are padding, delete them; if they are records, save the table as Parquet."
            )


def _is_number(cell: str) -> bool:
    return cell.strip().lstrip("-").replace(".", "", 1).isdigit()
