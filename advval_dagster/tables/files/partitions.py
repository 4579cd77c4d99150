"""The columns that hive partitioning keeps in folders' names, as in plan=pro/."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

MISSING = "__HIVE_DEFAULT_PARTITION__"
# A type is taken if every value has its form. So 01 stays a label.
TYPES = {
    r"^(0|-?[1-9]\d*)$": pa.int64(),
    r"^-?(0|[1-9]\d*)\.\d+$": pa.float64(),
    r"^(?i:true|false)$": pa.bool_(),
    r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?)?$": pa.timestamp("us"),
}


def partition_columns(paths: Sequence[str], as_text: bool) -> dict[str, pa.Array]:
    """Each such column, with a value for each part. `paths` start below the table's folder."""
    keys = [_keys(path) for path in paths]
    columns = {
        name: pa.array([own.get(name) for own in keys], pa.string())
        for name in {name: None for own in keys for name in own}
    }
    return columns if as_text else {name: _typed(texts) for name, texts in columns.items()}


def _keys(path: str) -> dict[str, str | None]:
    pairs = [folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder]
    return {unquote(name): None if value == MISSING else unquote(value) for name, value in pairs}


def _typed(texts: pa.Array) -> pa.Array:
    for pattern, kind in TYPES.items():
        if pc.all(pc.match_substring_regex(texts, pattern)).as_py():
            with suppress(pa.ArrowInvalid):  # such as a number of thirty digits
                return texts.cast(kind)
    return texts
