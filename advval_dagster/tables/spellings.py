"""How a text file spells its numbers, flags and gaps, so that saving it makes no difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.errors import InputError
from advval_dagster.tables.streams import to_series
from advval_dagster.tables.table import Table

GAP_WORDS = pa.array(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N", "."])
FLAGS, FLAG_SPELLINGS = pa.array(["True", "False"]), pa.array(["true", "false"])
GROUPING = "[ \u00a0\u202f'\u2019{}]"
POINT, COMMA = (
    rf"^[-+]?(\d+|[1-9]\d{{0,2}}({GROUPING.format(group)}\d{{3}})+)([{mark}]\d+)?([eE][-+]?\d+)?$"
    for mark, group in (".,", ",.")
)
Mark = Literal[".", ","]


@dataclass(frozen=True)
class Spelling:
    """Rewrites one column's text in the plain form."""

    gap_words: tuple[str, ...] = ()
    decimal_mark: Mark | None = None
    numbered_dates: tuple[str, str] | None = None  # their unit and origin
    flag: bool = False

    def __call__(self, series: pd.Series) -> pd.Series:
        texts = _texts(series)
        if texts is None:
            return series
        texts = pc.if_else(pc.is_in(texts, pa.array(["", *self.gap_words])), None, texts)
        if self.numbered_dates:
            unit, origin = self.numbered_dates
            counts = pd.to_numeric(texts.to_pandas(), errors="coerce")
            return pd.to_datetime(counts, unit=unit, origin=origin, errors="coerce").dt.round("ms")
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pc.utf8_normalize(texts, "NFC")  # some systems save an accent apart
        if self.decimal_mark:
            plain = pc.replace_substring_regex(
                texts, GROUPING.format("." if self.decimal_mark == "," else ","), ""
            )
            readable = pc.match_substring_regex(texts, COMMA if self.decimal_mark == "," else POINT)
            texts = pc.if_else(readable, pc.replace_substring(plain, ",", "."), texts)
        flags = FLAGS.cast(texts.type).take(pc.index_in(pc.ascii_lower(texts), FLAG_SPELLINGS))
        if self.flag and flags.null_count == texts.null_count:
            return pc.equal(flags, "True").to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        return to_series(pa.chunked_array([pc.coalesce(flags, texts)]))


def choose_cleaners(tables: Sequence[Table], samples: Sequence[dict[str, pd.Series]]) -> None:
    """Decide from the samples how to read each text column of one table or two."""
    distinct = [
        {
            name: texts.drop_null().unique()
            for name, series in sample.items()
            if (texts := _texts(series)) is not None
        }
        for sample in samples
    ]
    marks = [
        {name: _possible_marks(texts) for name, texts in own.items()} if table.is_text else {}
        for table, own in zip(tables, distinct, strict=True)
    ]
    # Such a file must write its gaps as some word, if it has any.
    no_empty_cell = [not any(series.hasnans for series in sample.values()) for sample in samples]
    # A word that one file puts among numbers is a gap on both sides: that file cannot tell the
    # two apart. Elsewhere NA may be North America.
    gap_words = tuple(
        word
        for side, own in enumerate(distinct)
        for name in marks[side]
        if no_empty_cell[side] and marks[side][name]
        for word in _gap_words_in(own[name])
    )
    problems = []
    for side, (table, own) in enumerate(zip(tables, distinct, strict=True)):
        for name, texts in own.items():
            spelling, other = Spelling(tuple(set(gap_words))), samples[side - 1].get(name)
            if table.is_text:
                try:
                    if other is not None and no_empty_cell[side] and not gap_words:
                        _refuse_unclear_gaps(
                            samples[side][name], texts, other, distinct[side - 1].get(name)
                        )
                    mark = _decimal_mark(name, own, marks[side], table)
                except InputError as error:
                    problems.append(f"{name!r} in {table.side} {error}")
                    continue
                dates = None if other is None else _numbered_dates(texts, other, table)
                spelling = Spelling(
                    spelling.gap_words, mark, dates, _all_match(texts, "^(?i:true|false)$")
                )
            table.cleaners[name] = spelling
    if problems:
        raise InputError(*problems)


def _texts(series: pd.Series) -> pa.Array | None:
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if pd.api.types.infer_dtype(series) != "string":
        return None
    texts = pa.array(series, from_pandas=True)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return len(texts) > 0 and pc.mean(pc.match_substring_regex(texts, pattern)).as_py() >= 0.95


def _possible_marks(texts: pa.Array) -> set[Mark]:
    """The decimal marks under which the column reads as numbers."""
    texts = texts.filter(pc.invert(pc.is_in(texts, GAP_WORDS)))[:2000]
    shares = {
        mark: pc.mean(pc.match_substring_regex(texts, pattern)).as_py() or 0
        for mark, pattern in ((".", POINT), (",", COMMA))
    }
    return {mark for mark in (".", ",") if shares[mark] >= max(0.8, *shares.values())}


def _decimal_mark(
    name: str, columns: dict[str, pa.Array], marks: dict[str, set[Mark]], table: Table
) -> Mark | None:
    """None where the column needs no rewriting."""
    possible = marks[name]
    if (
        table.is_json
        or not possible
        or not pc.any(pc.match_substring_regex(columns[name], GROUPING.format(",."))).as_py()
    ):
        return None
    if len(possible) == 2 and pc.any(pc.match_substring_regex(columns[name], "[.,]")).as_py():
        # Only such values as 1,234: the file's other columns may tell.
        told = {mark for others in marks.values() if len(others) == 1 for mark in others}
        if len(told) != 1 and table.delimiter == ";":
            raise InputError(
                "has numbers like 1,234 or 1.234, whose mark could set off decimals or thousands. "
                "Save it with decimal points, no thousands separator and commas between fields."
            )
        possible = told if len(told) == 1 else {"."}
    if (
        possible == {"."}
        and not pc.any(pc.match_substring_regex(columns[name], GROUPING.format(","))).as_py()
    ):
        return None
    return max(possible)


def _gap_words_in(texts: pa.Array) -> list[str]:
    return texts.filter(pc.is_in(texts, GAP_WORDS)).to_pylist()


def _refuse_unclear_gaps(
    own: pd.Series, texts: pa.Array, other: pd.Series, other_texts: pa.Array | None
) -> None:
    """A word on one side, about as common as the gaps on the other, may be those gaps."""
    words = _gap_words_in(texts)
    if (
        not words
        or _possible_marks(texts)
        or (other_texts is not None and _gap_words_in(other_texts))
    ):
        return
    share = own.isin(words).mean()
    if share > 0.02 and 0.5 * share < other.isna().mean() < 2 * share:
        raise InputError(
            f"has {words[0]!r} where the other side has gaps, and that could be a label or a gap. "
            "Write gaps as empty cells, and labels the same on both sides."
        )


def _numbered_dates(texts: pa.Array, other: pd.Series, table: Table) -> tuple[str, str] | None:
    """Where the other side has dates: pandas' milliseconds in JSON, or a spreadsheet's days."""
    pattern, counting = r"^[2-6]\d{4}(\.\d+)?$", ("D", "1899-12-30")
    if table.is_json:
        pattern, counting = r"^-?\d{9,13}$", ("ms", "unix")
    if not _all_match(texts[:200], pattern):
        return None
    other_texts = _texts(other)
    spelled = other_texts is not None and _all_match(
        other_texts.drop_null(), r"^\d{1,4}[-/.]\d\d?[-/.]\d"
    )
    return counting if spelled or other.dtype.kind == "M" else None
