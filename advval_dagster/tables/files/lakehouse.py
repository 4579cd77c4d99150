"""Delta, Iceberg and Hudi tables. Their folders keep deleted rows, so only their logs can tell."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from advval_dagster.errors import InputError, ReadError
from advval_dagster.tables.failures import replacing_errors
from advval_dagster.tables.files.file import File
from advval_dagster.tables.streams import Chunk, StreamedTable
from advval_dagster.tables.table import Header

DELTA_LOG = "_delta_log"
LOG_FOLDERS = {DELTA_LOG: "a Delta", ".hoodie": "a Hudi"}
ICEBERG, ICEBERG_LOG, ICEBERG_DATA = "an Iceberg", "metadata", "data"
# With one, every pass gives the rows in the same order.
ONE_PARTITION = {"datafusion.execution.target_partitions": 1}


def is_delta(folder: File) -> bool:
    with folder.reading():
        return folder.system.exists(f"{folder.path.rstrip('/')}/{DELTA_LOG}")


def open_delta(folder: File) -> StreamedTable:
    try:
        from deltalake import DeltaTable
    except ImportError:
        raise folder.problem(
            "is a Delta table. To read it, install advval-dagster[delta]."
        ) from None
    is_local = "file" in folder.system.protocol
    with replacing_errors(partial(_delta_problem, folder)):
        table = DeltaTable(folder.path if is_local else folder.system.unstrip_protocol(folder.path))
        names = [field.name for field in table.schema().fields]
    read = partial(_delta_chunks, folder, table, names)
    return StreamedTable(side=folder.side, header=Header.of(names), read=read)


def refuse_log(folder: File, name: str) -> None:
    """`name` is that of a file or folder somewhere in `folder`."""
    if name.endswith((".metadata.json", ".metadata.json.gz")):
        raise _not_plain_parts(folder, "holds", ICEBERG)
    if name in LOG_FOLDERS:
        raise _not_plain_parts(folder, "holds", LOG_FOLDERS[name])


def refuse_part_of_table(folder: File) -> None:
    """One partition's folder keeps deleted rows too, and its log lies above it."""
    path = PurePosixPath(folder.path)
    with folder.reading():
        while "=" in path.name or path.name == ICEBERG_DATA:
            is_data, path = path.name == ICEBERG_DATA, path.parent
            log = f"{path}/{ICEBERG_LOG}"
            if is_data and folder.system.isdir(log):
                names = folder.system.ls(log, detail=False)
                if any(".metadata.json" in name for name in names):
                    raise _not_plain_parts(folder, "is part of", ICEBERG)
            for name, kind in LOG_FOLDERS.items():
                if folder.system.exists(f"{path}/{name}"):
                    raise _not_plain_parts(folder, "is part of", kind)


def _delta_chunks(folder: File, table: Any, names: list[str], places: list[int]) -> Iterator[Chunk]:
    wanted = [names[place] for place in places]
    with replacing_errors(partial(_delta_problem, folder)):
        scan = table.scan(wanted, session_config=ONE_PARTITION)
        for batch in pa.RecordBatchReader.from_stream(scan):
            yield Chunk(pa.table(batch).select(wanted))


def _delta_problem(folder: File, error: Exception) -> InputError:
    return folder.problem(
        f"is a Delta table that could not be read: {type(error).__name__}. Open it with deltalake "
        "to see why; it takes its credentials from the environment.",
        ReadError,
    )


def _not_plain_parts(folder: File, relation: str, kind: str) -> InputError:
    fix = (
        "Give the table's own folder" if kind == LOG_FOLDERS[DELTA_LOG] else "Export it to Parquet"
    )
    return folder.problem(
        f"{relation} {kind} table, whose files include deleted rows. {fix}, or read it with its "
        "own library and pass the frame."
    )
