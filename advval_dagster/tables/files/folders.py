"""A folder of parts in one format, as one table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from advval_dagster.tables.files.file import File, version_of
from advval_dagster.tables.files.formats import READERS
from advval_dagster.tables.files.lakehouse import refuse_log
from advval_dagster.tables.files.locating import with_zip_member
from advval_dagster.tables.files.parquet import open_parquet
from advval_dagster.tables.files.partitions import partition_columns
from advval_dagster.tables.streams import Chunk, StreamedTable

# Writers' markers and checksums, such as _SUCCESS. A partition's name may start with _ too.
NOT_DATA = re.compile(r"\..*|_[^=]*|.*_\$folder\$")


def list_parts(folder: File) -> dict[str, tuple[object, ...]]:
    """The version of each data file by its path, in the order in which they were written."""
    with folder.reading():
        folder.system.invalidate_cache()
        found = {info["name"]: version_of(info) for info in _files(folder, folder.path)}
    return {path: found[path] for path in sorted(found, key=_natural_order)}


def open_parts(folder: File, paths: Sequence[str]) -> StreamedTable:
    files = [
        with_zip_member(replace(folder, path=path, name=PurePosixPath(path).name)) for path in paths
    ]
    # Hive and Athena give their Parquet files no ending.
    readers = {READERS.get(file.ending, open_parquet): file for file in files}
    if not readers:
        raise folder.problem("holds no data file. Check the path.")
    if len(readers) > 1:
        examples = " and ".join(file.name for file in readers.values())
        raise folder.problem(
            f"holds files in several formats, such as {examples}. Name one file, or keep only the "
            "table's parts in the folder."
        )
    (reader,) = readers
    if reader is not open_parquet:  # Spark leaves an empty text file for a part with no rows
        files = [file for file in files if file.version()[0] != 0] or files
    parts = list(map(reader, files))
    _refuse_other_headers(files, parts)
    first = parts[0]
    below = [file.path.removeprefix(folder.path) for file in files]
    keys = partition_columns(below, as_text=first.is_text)
    later = {name: None for part in parts[1:] for name in part.names} | dict.fromkeys(keys)
    names = [*first.names, *(name for name in later if name not in first.places)]
    return replace(
        first,
        header=replace(first.header, names=dict(enumerate(names))),
        read=partial(_chunks, parts, keys, names),
    )


def _files(folder: File, path: str) -> Iterator[Mapping[str, Any]]:
    """fsspec's own walk passes over links to folders, and folders that it may not read."""
    for info in folder.system.ls(path, detail=True):
        name = PurePosixPath(info["name"]).name
        refuse_log(folder, name)
        if NOT_DATA.fullmatch(name) or info["name"].rstrip("/") == path.rstrip("/"):
            continue
        if info["type"] == "directory" or (
            info.get("islink") and folder.system.isdir(info["name"])
        ):
            yield from _files(folder, info["name"])
        else:
            yield info


def _natural_order(path: str) -> list[Any]:
    """So that part 2 comes before part 10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", path))]


def _refuse_other_headers(files: Sequence[File], parts: Sequence[StreamedTable]) -> None:
    """Where parts of text differ in their first rows, those may be records."""
    for file, part in zip(files, parts, strict=True):
        if part.header.is_first_row and sorted(part.names) != sorted(parts[0].names):
            raise file.problem(
                f"does not start with the same header as {files[0].name}, or the header is "
                "missing. Write every part with the same header."
            )


def _chunks(
    parts: Sequence[StreamedTable], keys: dict[str, pa.Array], names: list[str], places: list[int]
) -> Iterator[Chunk]:
    """A column that a part does not store is its partition's value, or else missing."""
    wanted = [names[place] for place in places]
    for number, part in enumerate(parts):
        own = part.places
        stored = {name: own[name] for name in wanted if name in own}
        for _, chunk in part.chunks(stored):
            found = dict(zip(stored, chunk.cells.columns, strict=False))
            columns = [
                found[name]
                if name in found
                else pa.repeat(keys[name][number] if name in keys else None, len(chunk.cells))
                for name in wanted
            ]
            yield chunk._replace(cells=pa.table(columns, names=wanted))
