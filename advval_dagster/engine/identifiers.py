"""Recognise obvious IDs, which tell any two splits apart and mean nothing."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.parsing import as_dates

UNIQUE_SHARE = 0.95
MIN_RECORDS = 20
MAX_COPIES = 12
ID_WORDS = {"id", "uid", "uuid", "guid", "key", "pk", "idx", "rowid", "rownames", "unnamed", "hash"}
WEAK_ID_WORDS = {"no", "nr", "num", "number", "index", "ref", "serial", "code", "email", "url"}
TIME_WORDS = {
    *("time", "timestamp", "ts", "date", "datetime", "dt", "epoch", "at", "period"),
    *("year", "quarter", "month", "week", "day", "hour", "minute", "second"),
}
SERIAL_TEXT = r"^(\d+|[A-Za-z#][A-Za-z\d_#/:-]*\d[A-Za-z]?)$"
RANDOM_TEXT = r"^\{?[A-Za-z\d_=+/-]{8,}\}?$"
COMPACT_TIME = r"^(19|20)\d\d[-_]?(W\d\d|Q\d|(0[1-9]|1[0-2])[-_]?[0-3]\d([-_T]?[0-2]\d[\d:Z-]*)?$)"


def is_identifier(column: Column, records: tuple[np.ndarray, ...], rows: tuple[int, ...]) -> bool:
    """Whether the column names its rows.

    `records` are each side's sampled rows without their copies; `rows` are the full sizes.
    """
    if (
        column.kind not in ("number", "label")
        or column.levels < 0.4 * max(map(len, records))
        or min(map(len, records)) < MIN_RECORDS
    ):
        return False
    if (column.numbers != np.floor(column.numbers)).any():
        return False
    sides = [codes[codes != GAP] for codes in (column.codes[side] for side in records)]
    distinct = [np.flatnonzero(np.bincount(codes)) for codes in sides]
    # An ID that went missing or constant on one side is a fault, and stays in the comparison.
    filled = [len(codes) / len(side) for codes, side in zip(sides, records, strict=True)]
    if min(filled) < 0.5 or np.ptp(filled) > 0.1:
        return False
    if any(
        len(once) < UNIQUE_SHARE * len(codes) for once, codes in zip(distinct, sides, strict=True)
    ):
        return False
    # Unique among records, yet on many rows: a category that settles the other columns, unless
    # its rows are a few copies that each stay on one side.
    copies = np.count_nonzero(column.codes) / sum(map(len, distinct))
    on_both_sides = np.isin(distinct[0], distinct[1]).sum() / min(map(len, distinct))
    if copies > (MAX_COPIES if on_both_sides < 0.05 else 1.5):
        return False
    words = _words(column.name)
    if has_id_name(column):
        return _is_token(column)
    if TIME_WORDS.intersection(words):
        return False
    if column.kind == "label":
        named = bool(words) and words[-1] in WEAK_ID_WORDS
        return _is_token(column) if named else _is_coded_text(column.labels)
    if len(column.labels) or not np.isfinite(column.numbers).all():
        return False
    if as_dates(column.numbers) is not None:
        return False
    if words and words[-1] in WEAK_ID_WORDS - {"index"}:
        return True
    return any(
        _is_serial(column.numbers[once - 1], len(codes) - len(once), size)
        for once, codes, size in zip(distinct, sides, rows, strict=True)
    )


def has_id_name(column: Column) -> bool:
    words = _words(column.name)
    return bool(words) and (words[-1] in ID_WORDS or words[0] in ID_WORDS - {"key", "hash"})


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def reads_as_names(column: Column) -> bool:
    """Whether the labels could name entities, unlike amounts or sentences."""
    return _share(column.labels, r"^[\pL\pN_#/:-]+( \S+)?$|@") > UNIQUE_SHARE


def _is_token(column: Column) -> bool:
    return column.kind == "number" or _share(column.labels, r"^\S+( \S+)?$") > UNIQUE_SHARE


def _is_coded_text(labels: pa.Array) -> bool:
    probe = labels.take(np.arange(0, len(labels), 1 + len(labels) // 500))
    if _share(probe, COMPACT_TIME) > UNIQUE_SHARE:
        return False
    if _share(probe, SERIAL_TEXT) > UNIQUE_SHARE:
        return True
    one_length = len(pc.unique(pc.binary_length(probe))) <= 2
    return one_length and _share(probe, RANDOM_TEXT) > UNIQUE_SHARE and _share(probe, r"\d") > 0.5


def _share(texts: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(texts, pattern)).as_py()


def _is_serial(numbers: np.ndarray, repeats: int, rows: int) -> bool:
    """Whether the numbers were handed out: measurements packed so closely would often collide."""
    step = np.median(np.diff(numbers))
    collisions_by_chance = len(numbers) / (2 * step)
    packed = step * len(numbers) / rows <= 20
    return packed and repeats <= collisions_by_chance / 10 and collisions_by_chance >= 6
