"""A workbook's sheet. The format cannot be streamed, and holds about a million rows at most."""

import io
from dataclasses import replace

import pandas as pd

from advval_dagster.result.wording import quoted
from advval_dagster.tables.dialects import PLAIN
from advval_dagster.tables.files.file import File
from advval_dagster.tables.files.sheets import (
    HEADER_SEARCH_ROWS,
    EmptyRows,
    header_row,
    read_header,
)
from advval_dagster.tables.limits import MAX_WORKBOOK_BYTES, MEGABYTE
from advval_dagster.tables.sources.pandas_frame import PandasTable


def open_excel(file: File, sheet: str | None) -> PandasTable:
    grid = _grid(file, sheet).dropna(axis=1, how="all")
    top = (
        grid.head(HEADER_SEARCH_ROWS)
        .map(lambda cell: "" if pd.isna(cell) else str(cell))
        .to_numpy()
        .tolist()
    )
    at = header_row(top, file)
    header, body = read_header(top[at], top[at + 1 :], file), grid.iloc[at + 1 :]
    # A column with no name may have its first value below the top rows.
    names = {
        place: header.names.get(place, f"Unnamed: {place}")
        for place, has_values in enumerate(body.notna().any())
        if has_values or place in header.names
    }
    is_empty = body.isna().all(axis=1).to_numpy() & (body.shape[1] > 1)
    empty_rows = EmptyRows().after(is_empty)
    empty_rows.refuse_if_many(file)
    return PandasTable(
        side=file.side,
        header=replace(header, names=names),
        dialect=PLAIN,
        frame=body[~is_empty].reset_index(drop=True).infer_objects(),
        empty_rows=empty_rows.count,
    )


def _grid(file: File, sheet: str | None) -> pd.DataFrame:
    """The cells of the named sheet, or else of the only one that is more than a few notes."""
    with file.open("a workbook") as source:
        content = source.read(MAX_WORKBOOK_BYTES + 1)
        if len(content) > MAX_WORKBOOK_BYTES:
            raise file.problem(
                f"is over the limit of {MAX_WORKBOOK_BYTES // MEGABYTE} MB for a workbook. "
                "Save it as CSV."
            )
        book = pd.ExcelFile(io.BytesIO(content), engine="calamine")
        grids = [
            pd.read_excel(
                book, name, header=None, dtype=object, keep_default_na=False, na_values=[""]
            )
            for name in book.sheet_names
            if sheet in (None, name)
        ]
    tables = [grid for grid in grids if len(grid) > HEADER_SEARCH_ROWS] or grids[:1]
    if len(tables) != 1:
        raise file.problem(
            f"has the sheets {quoted(list(map(str, book.sheet_names)))}. Name one after the "
            "path, as in book.xlsx#Sheet1."
        )
    return tables[0]
