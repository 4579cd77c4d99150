"""The few cells that show how far a column's numbers reach, and which texts it holds.

A sample misses a value that is in one row of a million. Such a value can only be foreign if it lies
at an end of the column's range or is a text, so these cells are enough to notice it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.tables.missing_markers import STAND_INS
from advval_dagster.tables.nesting.cells import holds_containers
from advval_dagster.tables.periods import Periods
from advval_dagster.tables.table import Batch, take_rows

MAX_TEXTS, MAX_TEXT_BYTES = 100_000, 4_000_000  # a column with more is no set of labels
FEW_TEXTS = 500  # so few are kept as they are, without asking which of them are numbers
MAX_PARTS = 64
# A leading zero makes a code, whose spelling matters.
PLAIN_NUMBER = r"^[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
ISO_DAY = r"^\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Extremes:
    """Of each period: its least number, its greatest, its least above zero, and each text once.

    Attributes:
        period: Each cell's, from 0.
        lacks_numbers: Whether numbers or dates that lie between those were left out.
        lacks_texts: Whether there were too many texts, so that only placeholders were kept.
    """

    cells: pd.Series
    period: np.ndarray
    lacks_numbers: bool = False
    lacks_texts: bool = False

    @property
    def is_complete(self) -> bool:
        """Whether it has every value."""
        return not (self.lacks_numbers or self.lacks_texts)

    @classmethod
    def of(cls, series: pd.Series, period: np.ndarray | None = None) -> "Extremes":
        """`period` has one for each cell."""
        whole = cls(series, np.broadcast_to(0, len(series)) if period is None else period)
        if (values := _all_as_numbers(series)) is not None:
            return replace(whole.only(_ends(values, period)), lacks_numbers=True)
        if holds_containers(series):  # a list has no order, and is no text
            return replace(whole.only(np.empty(0, np.intp)), lacks_texts=True)
        if period is not None:
            return whole.only(_one_of_each(series, period))._with_fewer_texts()
        distinct = pd.Series(series.unique(), dtype=series.dtype).dropna()
        return cls(distinct, np.zeros(len(distinct), np.intp))._with_fewer_texts()

    @classmethod
    def joining(cls, parts: Sequence["Extremes"]) -> "Extremes":
        """Of the rows of all parts."""
        if len(parts) == 1:
            return parts[0]
        filled = [one for one in parts if len(one.cells)] or parts[:1]
        joined = cls.of(
            pd.concat([one.cells for one in filled], ignore_index=True),
            np.concatenate([one.period for one in filled]),
        )
        return replace(
            joined,
            lacks_numbers=any(one.lacks_numbers for one in (*filled, joined)),
            lacks_texts=any(one.lacks_texts for one in (*parts, joined)),
        )

    def only(self, rows: np.ndarray) -> "Extremes":
        return replace(self, cells=take_rows(self.cells, rows), period=self.period[rows])

    def _with_fewer_texts(self) -> "Extremes":
        """Its cells are distinct."""
        if len(self.cells) <= FEW_TEXTS:
            return self
        texts = _as_texts(self.cells)
        values = _numbers_among(texts)
        others = np.flatnonzero(np.isnan(values))
        texts = texts.take(others)
        lacks_texts = len(others) > MAX_TEXTS or texts.nbytes > MAX_TEXT_BYTES
        if lacks_texts:
            is_stand_in = pc.is_in(pc.ascii_lower(texts), pa.array(STAND_INS, texts.type))
            others = others[is_stand_in.to_numpy(zero_copy_only=False)]
        ends = _ends(values, self.period)
        kept = self.only(np.append(ends, others))
        return replace(kept, lacks_numbers=len(ends) > 0, lacks_texts=lacks_texts)


def extremes_in(
    names: Sequence[str], batch: Batch, periods: Periods | None = None
) -> dict[str, Extremes]:
    """With `periods`, rows outside of them are left out."""
    rows, period = (None, None) if periods is None else periods.rows_within(batch)
    found = {name: Extremes.of(batch.column(name, rows), period) for name in names}
    if batch.stands_for is None:
        return found
    period_of_row = np.full(batch.size, -1)
    period_of_row[slice(None) if rows is None else rows] = 0 if period is None else period
    joined = {}
    for name in found.keys() & batch.stands_for.extremes.keys():
        unheld = batch.stands_for.extremes[name]
        unheld = replace(unheld, period=period_of_row[unheld.period])
        joined[name] = Extremes.joining(
            [found[name], unheld.only(np.flatnonzero(unheld.period >= 0))]
        )
    return joined


def gather(batches: Iterable[Mapping[str, Extremes]]) -> dict[str, Extremes]:
    """Each column's, over all batches."""
    gathering = Gathering()
    for batch in batches:
        gathering.add(batch)
    return gathering.joined()


class Gathering:
    """Joins the batches' extremes now and then, so that memory does not grow with the table."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Extremes]] = defaultdict(list)

    def add(self, batch: Mapping[str, Extremes]) -> None:
        for name, found in batch.items():
            parts = self._parts[name]
            parts.append(found)
            if len(parts) > MAX_PARTS or sum(len(one.period) for one in parts) > 2 * MAX_TEXTS:
                parts[:] = [Extremes.joining(parts)]

    def joined(self) -> dict[str, Extremes]:
        return {name: Extremes.joining(parts) for name, parts in self._parts.items()}


def _ends(values: np.ndarray, period: np.ndarray | None) -> np.ndarray:
    """The places of each period's least value, its greatest, and its least above zero."""
    if not len(values):
        return np.empty(0, np.intp)
    least = values.argmin()
    if np.isnan(values[least]):  # a missing value counts as the least of all
        known = np.flatnonzero(~np.isnan(values))
        return known[_ends(values[known], None if period is None else period[known])]
    greatest = values.argmax()
    if period is None and (values[least] > 0 or values.dtype == bool):
        return np.unique([least, greatest])
    positive = np.where(values > 0, values, values[greatest])
    if period is None:
        return np.unique([least, greatest, positive.argmin()])
    values = values.astype(float)
    return np.unique([_least(one, period) for one in (values, -values, positive.astype(float))])


def _least(values: np.ndarray, period: np.ndarray) -> np.ndarray:
    least = np.full(period.max() + 1, np.inf)
    np.minimum.at(least, period, values)
    rows = np.flatnonzero(values == least[period])
    return rows[_one_row_each(period[rows])]


def _one_of_each(series: pd.Series, period: np.ndarray) -> np.ndarray:
    """The place of one cell for each value of each period."""
    codes, distinct = pd.factorize(series)
    return _one_row_each(np.where(codes < 0, -1, pd.factorize(period * len(distinct) + codes)[0]))


def _one_row_each(codes: np.ndarray) -> np.ndarray:
    """Rows with the code -1 are left out."""
    rows = np.full(codes.max(initial=0) + 2, -1)
    rows[codes] = np.arange(len(codes))
    return rows[:-1][rows[:-1] >= 0]


def _all_as_numbers(series: pd.Series) -> np.ndarray | None:
    """Numbers in the order of the cells' values, if they all have one."""
    if series.dtype.kind in "Mm":
        times = pd.Index(series)
        return np.where(times.isna(), np.nan, times.asi8) if times.hasnans else times.asi8
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return series.to_numpy()
    if series.dtype.kind in "biuf":
        return series.to_numpy(float, na_value=np.nan)
    # A text file's measurements are nearly all distinct, and quicker to read than to tell apart.
    if isinstance(series.dtype, pd.ArrowDtype) and len(series) > FEW_TEXTS:
        texts = series.array.__arrow_array__()
        with suppress(pa.ArrowInvalid):
            if _all_match(texts[:FEW_TEXTS], PLAIN_NUMBER):
                return texts.cast(pa.float64()).to_numpy()
            if _all_match(texts[:FEW_TEXTS], ISO_DAY):
                return _all_as_numbers(texts.cast(pa.timestamp("us")).to_pandas())
    return None


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())


def _numbers_among(texts: pa.Array) -> np.ndarray:
    """NaN for other texts. Dates count as numbers if there are more of them."""
    is_number, is_day = (pc.match_substring_regex(texts, one) for one in (PLAIN_NUMBER, ISO_DAY))
    if is_day.true_count > is_number.true_count:
        days = pc.utf8_slice_codeunits(texts, 0, len("yyyy-mm-dd"))
        is_number, texts = is_day, pc.replace_substring(days, "-", "")
    return pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _as_texts(series: pd.Series) -> pa.Array:
    try:
        texts = pa.array(series, pa.large_string(), from_pandas=True)
    except (UnicodeError, TypeError, pa.ArrowException):  # numbers among them, or broken text
        texts = pa.array([str(cell).encode(errors="replace") for cell in series], pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
