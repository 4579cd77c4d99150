"""Rewrite a text file's values in one form, so that how it was saved makes no difference."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.errors import InputError
from advval_dagster.tables.arrow_types import to_series
from advval_dagster.tables.dialects import DecimalMark, Dialect, Epoch
from advval_dagster.tables.missing_markers import MISSING_MARKERS
from advval_dagster.tables.number_formats import (
    UNUSUAL,
    NumberFormat,
    any_match,
    possible_marks,
    share_matching,
    sole_currency,
    with_plain_sign,
)
from advval_dagster.tables.table import Table

BOOLEANS = pa.array(["True", "False"])
BOOLEAN, WRITTEN_DATE = "^(?i:true|false)$", r"^\d{1,4}[-/.]\d\d?[-/.]\d"
NEARLY_ALL = 0.95  # of distinct values: a few stray ones do not change what a column holds
PROBED_VALUES = 2000  # distinct ones: enough to meet a form that one value in 500 has
MIN_MARKER_SHARE = 0.02  # of rows: a rarer marker cannot sway the verdict, whichever it is
SIMILAR_SHARES = 2  # shares within this factor of each other may be the same but for chance


@dataclass(frozen=True)
class Normalizer:
    """Rewrites one column's text in the plain form."""

    missing_markers: tuple[str, ...] = ()
    number_format: NumberFormat | None = None
    epoch: Epoch | None = None
    is_boolean: bool = False

    def __call__(self, series: pd.Series) -> pd.Series:
        texts = _texts(series)
        if texts is None:
            return series
        texts = pc.if_else(pc.is_in(texts, pa.array(["", *self.missing_markers])), None, texts)
        if self.epoch:
            counts = pd.to_numeric(texts.to_pandas(), errors="coerce")
            return pd.to_datetime(
                counts, unit=self.epoch.unit, origin=self.epoch.origin, errors="coerce"
            ).dt.round("ms")
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pc.utf8_normalize(texts, "NFC")  # some systems save an accent apart
        if self.number_format:
            texts = self.number_format(texts)
        found = pc.index_in(pc.ascii_lower(texts), pc.ascii_lower(BOOLEANS))
        booleans = BOOLEANS.cast(texts.type).take(found)
        if self.is_boolean and booleans.null_count == texts.null_count:
            return pc.equal(booleans, "True").to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        return to_series(pa.chunked_array([pc.coalesce(booleans, texts)]))

    def may_have_rewritten(self, results: Sequence[str | None]) -> bool:
        if self.missing_markers or self.number_format or self.epoch:
            return True
        booleans = BOOLEANS.to_pylist()
        return any(text in booleans or not text.isascii() for text in results if text)


@dataclass(frozen=True)
class _TextColumn:
    """What the sample shows of a column of text on one side."""

    distinct: pa.Array
    markers: list[str]  # those of its values that may stand for a missing one
    currency: str | None
    marks: set[DecimalMark]  # under which it holds numbers

    @classmethod
    def of(cls, distinct: pa.Array, currency: str | None) -> "_TextColumn":
        is_marker = pc.is_in(distinct, pa.array(MISSING_MARKERS))
        probed = distinct.filter(pc.invert(is_marker))[:PROBED_VALUES]
        marks = possible_marks(with_plain_sign(probed, currency))
        return cls(distinct, distinct.filter(is_marker).to_pylist(), currency, marks)


@dataclass(frozen=True)
class _Side:
    name: str
    dialect: Dialect | None
    sample: Mapping[str, pd.Series]
    texts: dict[str, _TextColumn]
    # A file with no empty cell must write its missing values as some marker, if it has any.
    uses_markers: bool


def infer_normalizers(
    tables: Sequence[Table], samples: Sequence[Mapping[str, pd.Series]], names: Collection[str]
) -> list[dict[str, Normalizer]]:
    """Decide from the samples how to read the named text columns of one table or two."""
    if not any(table.is_text for table in tables):
        return [{} for _ in tables]
    sides = _describe(tables, samples)
    # A marker that one file puts among numbers is a missing value on both sides: that file
    # cannot tell the two apart. Elsewhere NA may be North America.
    markers = {
        marker
        for side in sides
        for column in side.texts.values()
        if side.uses_markers and column.marks
        for marker in column.markers
    }
    normalizers: list[dict[str, Normalizer]] = [{} for _ in sides]
    problems = []
    for side, other, own in zip(sides, sides[::-1], normalizers, strict=True):
        for name in filter(names.__contains__, side.texts):
            try:
                own[name] = _normalizer(name, side, other, tuple(sorted(markers)))
            except InputError as error:
                problems.append(f"{name!r} in {side.name} {error}")
    if problems:
        raise InputError(*problems)
    return normalizers


def _describe(tables: Sequence[Table], samples: Sequence[Mapping[str, pd.Series]]) -> list[_Side]:
    distinct = [
        {
            name: texts.drop_null().unique()
            for name, series in sample.items()
            if (texts := _texts(series)) is not None
        }
        for sample in samples
    ]
    currencies = {
        name: sole_currency(*(own[name][:PROBED_VALUES] for own in distinct if name in own))
        for name in set().union(*distinct)
    }
    return [
        _Side(
            table.side,
            table.dialect,
            sample,
            {name: _TextColumn.of(texts, currencies[name]) for name, texts in own.items()},
            uses_markers=table.is_text and not any(series.hasnans for series in sample.values()),
        )
        for table, sample, own in zip(tables, samples, distinct, strict=True)
    ]


def _normalizer(name: str, side: _Side, other: _Side, markers: tuple[str, ...]) -> Normalizer:
    number_format = _number_format(name, side, other)
    if side.dialect is None:
        return Normalizer(markers, number_format)
    if side.uses_markers and not markers:
        _refuse_unclear_markers(name, side, other)
    distinct, epoch = side.texts[name].distinct, side.dialect.epoch
    counts_time = _nearly_all(distinct, epoch.pattern) and _holds_dates(name, other)
    return Normalizer(
        markers, number_format, epoch if counts_time else None, _nearly_all(distinct, BOOLEAN)
    )


def _texts(series: pd.Series) -> pa.Array | None:
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if pd.api.types.infer_dtype(series) != "string":
        return None
    texts = pa.array(series, from_pandas=True)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _nearly_all(texts: pa.Array, pattern: str) -> bool:
    return share_matching(texts[:PROBED_VALUES], pattern) >= NEARLY_ALL


def _holds_dates(name: str, side: _Side) -> bool:
    if name in side.texts:
        return _nearly_all(side.texts[name].distinct, WRITTEN_DATE)
    return name in side.sample and side.sample[name].dtype.kind == "M"


def _number_format(name: str, side: _Side, other: _Side) -> NumberFormat | None:
    """None where the column needs no rewriting."""
    column = side.texts[name]
    if not column.marks:
        return None
    mark: DecimalMark = "," if column.marks == {","} else "."
    if len(column.marks) > 1 and any_match(column.distinct, r"\d[.,]\d"):
        # Text in a frame is read as the file that it faces would be.
        mark = _assumed_mark(side if side.dialect else other)
    if mark == "." and not any_match(column.distinct, UNUSUAL):
        return None
    return NumberFormat(mark, column.currency)


def _assumed_mark(side: _Side) -> DecimalMark:
    """For a column with only such values as 1,234. The file's other columns may tell."""
    assert side.dialect is not None
    told = {mark for text in side.texts.values() if len(text.marks) == 1 for mark in text.marks}
    if side.dialect.follows_locale and len(told) == 1:
        return told.pop()
    if side.dialect.decimal_mark is None:
        raise InputError(
            "has numbers like 1,234 or 1.234, whose mark could set off decimals or thousands. "
            "Save it with decimal points, no thousands separator and commas between fields."
        )
    return side.dialect.decimal_mark


def _refuse_unclear_markers(name: str, side: _Side, other: _Side) -> None:
    """A marker on one side, about as common as missing values on the other, may be those."""
    column, facing = side.texts[name], other.texts.get(name)
    if (
        not column.markers
        or column.marks
        or name not in other.sample
        or (facing and facing.markers)
    ):
        return
    share, missing = side.sample[name].isin(column.markers).mean(), other.sample[name].isna().mean()
    if share > MIN_MARKER_SHARE and share / SIMILAR_SHARES < missing < share * SIMILAR_SHARES:
        raise InputError(
            f"has {column.markers[0]!r} where the other side has missing values, and that could be "
            "a label or a missing value. Write missing values as empty cells, and labels the same "
            "on both sides."
        )
