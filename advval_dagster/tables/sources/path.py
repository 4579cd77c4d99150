"""A file or a folder, by its path or URL."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import rows_changed
from advval_dagster.tables.files.delimited import open_delimited
from advval_dagster.tables.files.excel import open_excel
from advval_dagster.tables.files.file import File
from advval_dagster.tables.files.folders import list_parts, open_parts
from advval_dagster.tables.files.formats import READERS
from advval_dagster.tables.files.lakehouse import is_delta, open_delta, refuse_part_of_table
from advval_dagster.tables.files.locating import locate
from advval_dagster.tables.headers import without_saved_index
from advval_dagster.tables.streams import Chunk, StreamedTable
from advval_dagster.tables.table import Table

WORKBOOK = re.compile(r"\.(xls[xmb]?|ods)", re.IGNORECASE)
WITH_SHEET = re.compile(rf"(?P<book>.*{WORKBOOK.pattern}(\?[^#]*)?)#(?P<sheet>.+)", re.I | re.S)


def open_source(source: Any, side: str) -> Table | None:
    # A UPath, or Airflow's ObjectStoragePath, brings its file system and so its credentials.
    has_system = hasattr(type(source), "fs") and hasattr(type(source), "path")
    if not (has_system or isinstance(source, str | os.PathLike)):
        return None
    path = source.path if has_system else os.fsdecode(source)
    with_sheet = WITH_SHEET.fullmatch(path)
    file = locate(with_sheet["book"] if with_sheet else path, source if has_system else None, side)
    if WORKBOOK.fullmatch(file.ending):
        table: Table = open_excel(file, with_sheet["sheet"] if with_sheet else None)
    elif file.is_folder():
        table = _open_folder(file)
    else:
        version = file.version()
        table = _watched(READERS.get(file.ending, open_delimited)(file), version, file.version)
    return replace(table, header=without_saved_index(table.header), is_file=True)


def _open_folder(folder: File) -> Table:
    if is_delta(folder):
        return open_delta(folder)  # one version of it, which later writes leave alone
    refuse_part_of_table(folder)
    parts = list_parts(folder)
    return _watched(open_parts(folder, list(parts)), parts, partial(list_parts, folder))


def _watched(table: StreamedTable, opened: object, version: Callable[[], object]) -> Table:
    """The table, with a check before and after each pass that its version is still `opened`."""

    def check() -> None:
        if version() != opened:
            raise rows_changed(table.side)

    return replace(table, read=partial(_checked_pass, table.read, check))


def _checked_pass(
    read: Callable[[list[int]], Iterator[Chunk]], check: Callable[[], None], places: list[int]
) -> Iterator[Chunk]:
    check()
    try:
        yield from read(places)
    except InputError:
        check()  # a file that is being written looks damaged
        raise
    check()
