"""A workbook's sheet. The format cannot be streamed, and holds about a million rows at most."""

import io

import pandas as pd

from advval_dagster.result.wording import quoted
from advval_dagster.tables.files import File
from advval_dagster.tables.limits import MAX_WORKBOOK_BYTES
from advval_dagster.tables.pandas_table import PandasTable
from advval_dagster.tables.sheets import HEADER_SEARCH_ROWS, EmptyRows, column_names, header_row


def open_excel(file: File, sheet: str | None) -> PandasTable:
    with file.open() as source:
        content = source.read(MAX_WORKBOOK_BYTES + 1)
        if len(content) > MAX_WORKBOOK_BYTES:
            raise file.problem(
                f"is over the limit of {MAX_WORKBOOK_BYTES // 2**20} MB for a workbook. "
                "Save it as CSV."
            )
        book = pd.ExcelFile(io.BytesIO(content), engine="calamine")
        grids = {
            name: pd.read_excel(
                book, name, header=None, dtype=object, keep_default_na=False, na_values=[""]
            )
            for name in book.sheet_names
            if sheet in (None, name)
        }
    tables = [name for name, grid in grids.items() if len(grid) > HEADER_SEARCH_ROWS] or list(
        grids
    )[:1]
    if len(tables) != 1:
        raise file.problem(
            f"has the sheets {quoted(list(map(str, book.sheet_names)))}. Name one after the "
            "path, as in book.xlsx#Sheet1."
        )
    grid = grids[tables[0]].dropna(axis=1, how="all")
    top = (
        grid.head(HEADER_SEARCH_ROWS)
        .map(lambda cell: "" if pd.isna(cell) else str(cell))
        .to_numpy()
        .tolist()
    )
    at = header_row(top, file)
    body = grid.iloc[at + 1 :].set_axis(column_names(top[at]), axis=1)
    empty, empty_rows = body.isna().all(axis=1).to_numpy() & (body.shape[1] > 1), EmptyRows()
    empty_rows.note(empty)
    empty_rows.refuse_if_many(file)
    table = PandasTable(body[~empty].reset_index(drop=True).infer_objects(), file.side)
    table.is_text, table.empty_rows = True, empty_rows.count
    return table
