"""The reader for each ending of a file's name."""

from collections.abc import Callable

from advval_dagster.tables.files.delimited import open_delimited
from advval_dagster.tables.files.feather import open_feather
from advval_dagster.tables.files.file import PARQUET_ENDINGS, File
from advval_dagster.tables.files.json_lines import open_json_lines
from advval_dagster.tables.files.parquet import open_parquet
from advval_dagster.tables.streams import StreamedTable

READERS: dict[str, Callable[[File], StreamedTable]] = {
    **dict.fromkeys(PARQUET_ENDINGS, open_parquet),
    **dict.fromkeys((".feather", ".arrow", ".arrows", ".ipc"), open_feather),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), open_json_lines),
    **dict.fromkeys((".csv", ".tsv", ".txt"), open_delimited),
}
