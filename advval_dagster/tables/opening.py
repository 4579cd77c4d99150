"""Whatever a user hands over, as a table. Each reader is imported only when it is needed."""

import os
import re
from collections import defaultdict

import pandas as pd

from advval_dagster.errors import InputError, ReadError
from advval_dagster.settings import Settings
from advval_dagster.tables.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from advval_dagster.tables.pandas_table import PandasTable
from advval_dagster.tables.table import Table

SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__")
WORKBOOK = re.compile(r"(.*\.(?:xls[xmb]?|ods))(?:#(.+))?", re.IGNORECASE | re.DOTALL)


def open_splits(train: object, test: object, settings: Settings) -> tuple[Table, Table]:
    tables, errors = [], []
    for source, side in ((train, "train"), (test, "test")):
        try:
            tables.append(open_table(source, side))
        except InputError as error:
            errors.append(error)
    if errors:
        kind = ReadError if all(isinstance(error, ReadError) for error in errors) else InputError
        raise kind(*(problem for error in errors for problem in error.problems))
    _align_headers(tables, [name for _, name in settings.named_columns()])
    return tables[0], tables[1]


def open_table(source: object, side: str) -> Table:
    table = _open(source, side)
    if len(table.header) > MAX_COLUMNS:
        raise InputError(
            f"{side} has {len(table.header):,} columns, over the limit of "
            f"{MAX_COLUMNS:,}. Select fewer."
        )
    if max(map(len, table.names), default=0) > MAX_NAME_LENGTH:
        raise InputError(
            f"{side} has a column name over the limit of {MAX_NAME_LENGTH:,} characters. "
            "Check its header."
        )
    return table


def _open(source: object, side: str) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return PandasTable(source, side)
    if isinstance(source, str | os.PathLike):
        table = _open_file(str(source), side)
        table.is_file = True
        table.header = {
            at: name for at, name in table.header.items() if not SAVED_INDEX.fullmatch(name)
        }
        return table
    if type(source).__module__.startswith("dask") and hasattr(source, "columns"):
        from advval_dagster.tables.dask_table import DaskTable

        return DaskTable(source, side)
    from advval_dagster.tables.other_frames import open_frame

    if (frame := open_frame(source, side)) is not None:
        return frame
    raise InputError(
        f"{side} is of type {type(source).__name__}. Pass a frame (pandas, Polars, Arrow, DuckDB "
        "or Dask), or the path or URL of a file."
    )


def _open_file(url: str, side: str) -> Table:
    from advval_dagster.tables.files import File

    if workbook := WORKBOOK.fullmatch(url):
        from advval_dagster.tables.excel import open_excel

        return open_excel(File.at(workbook[1], side), workbook[2])
    file = File.at(url, side)
    if file.ending in (".jsonl", ".ndjson", ".json"):
        from advval_dagster.tables.json_lines import open_json_lines

        return open_json_lines(file)
    with file.reading():
        is_folder = "://" not in file.path and file.system.isdir(file.path)
    if is_folder or file.ending in (".parquet", ".parq", ".pq", ".feather", ".arrow", ".ipc"):
        from advval_dagster.tables.columnar import open_feather, open_parquet

        return (
            open_parquet(file) if is_folder or file.ending.startswith(".p") else open_feather(file)
        )
    from advval_dagster.tables.delimited import DelimitedTable

    return DelimitedTable(file)


def _align_headers(tables: list[Table], named: list[str]) -> None:
    """Give a file's columns the spelling that a setting or the other side has for them."""
    if not any(table.is_file for table in tables):
        return
    spellings: dict[str, list[list[str]]] = defaultdict(lambda: [[], []])
    for side, table in enumerate(tables):
        for name in table.names:
            spellings[name.casefold()][side].append(name)
    asked = {name.casefold(): name for name in named}
    for table in tables:
        for place, name in list(table.header.items()):
            sides = spellings[name.casefold()]
            if place in table.optional and not all(sides) and name.casefold() not in asked:
                del table.header[place]
            elif table.is_file and max(map(len, sides)) == 1:
                fixed = [
                    own[0]
                    for own, other in zip(sides, tables, strict=True)
                    if own and not other.is_file
                ]
                plainest = max(sides[0] + sides[1], key=lambda text: sum(map(str.islower, text)))
                table.header[place] = fixed[0] if fixed else asked.get(name.casefold(), plainest)
