"""Every compared column, as the tables and the grid show it."""

from typing import NamedTuple

import numpy as np

from advval_dagster.report.ranking import ranking
from advval_dagster.report.words import in_words
from advval_dagster.result import ComparedColumn, History, Result, Statistic, Unit, Verdict
from advval_dagster.result.wording import percent

NOT_JUDGED = "not judged"
LEAST_DIGITS, MOST_DIGITS = 3, 12
DAY = 86_400  # seconds


class ColumnRow(NamedTuple):
    """A column in words. What is not known is empty."""

    column: str
    verdict: str
    statistic: str
    in_test: str
    usual: str
    importance: float | None


def compared(result: Result) -> list[ComparedColumn]:
    """`result.columns`. Where a stored result lacks some, its other fields make up for them."""
    is_broken = any(fault.verdict == "fail" for fault in result.load_faults)
    verdicts: dict[str, Verdict | None] = {
        one.column: one.verdict or result.verdict for one in result.culprits
    }
    for name in (name for check in result.checks if check.decides for name in check.columns):
        verdicts.setdefault(name, "warn")
    moving = result.periods.moving_columns if result.periods else ()
    for name in (*(one.column for one in result.importances), *moving):
        verdicts.setdefault(name, None if is_broken else "pass")
    listed = {one.column for one in result.columns}
    rest = (name for name in verdicts if name not in listed)
    return [*result.columns, *(ComparedColumn(column=one, verdict=verdicts[one]) for one in rest)]


def column_rows(result: Result) -> list[ColumnRow]:
    importances = {one.column: one.importance for one in ranking(result)}
    seen = {one.column for one in result.importances}
    charted = {one.column: _latest(one.history) for one in result.culprits if one.history}
    periods = result.periods
    when = f", in one {periods.unit} of test" if periods and periods.test_periods > 1 else ""
    return [
        ColumnRow(
            one.column,
            one.verdict or NOT_JUDGED,
            *_cells(charted.get(one.column) or one.statistic, when),
            importances[one.column] if one.column in seen else None,
        )
        for one in compared(result)
    ]


def _latest(history: History) -> Statistic | None:
    """A culprit's chart has the statistic that shows its fault best."""
    value, low, high = history.values[-1], history.low[-1], history.high[-1]
    if history.test_periods > 1 or value is None or low is None or high is None:
        return None
    name = history.statistic + (f" where {in_words(history.where)}" if history.where else "")
    return Statistic(name=name, unit=history.unit, value=value, low=low, high=high)


def _cells(statistic: Statistic | None, when: str) -> tuple[str, str, str]:
    if statistic is None:
        return "", "", ""
    width = statistic.high - statistic.low
    value, low, high = (
        _shown(one, statistic.unit, width)
        for one in (statistic.value, statistic.low, statistic.high)
    )
    return statistic.name + when, value, low if low == high else f"{low} to {high}"


def _shown(value: float, unit: Unit, width: float) -> str:
    """With enough digits to place it within a range of this `width`."""
    if unit == "share":
        return percent(value)
    if unit == "date":
        return str(np.datetime64(int(value), "s"))[: 10 if width > DAY else 16].replace("T", " ")
    needed = 2 + int(np.log10(abs(value) / width)) if value and width > 0 else 0
    digits = min(max(LEAST_DIGITS, needed), MOST_DIGITS)
    return f"{float(f'{value:.{digits}g}'):z,.15g}"
