"""A few plain statistics of every column in every period, which a user can recompute."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, DURATION, LABEL
from advval_dagster.engine.columns.nested import read_nested
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.errors import InputError
from advval_dagster.result import Unit
from advval_dagster.result.replay import PeriodFigures, ReplayedColumn
from advval_dagster.result.wording import COMMON

STATISTIC_ROWS = 2000  # of a period: enough for a line on a small chart
SIGNIFICANT_DIGITS = 12


def read_held(held: HeldPeriods, places: np.ndarray, names: Sequence[str]) -> Iterator[Column]:
    """Without the columns that cannot be read. The periods' own problems say why."""
    for name in names:
        (series,) = held.take(places, [name]).values()
        with suppress(InputError):
            yield read_nested(name, series) or read_column(name, series)


def column_statistics(
    held: HeldPeriods, first: int, names: Sequence[str], seed: int
) -> tuple[ReplayedColumn, ...]:
    """For the periods from `first` on."""
    rng = np.random.default_rng(seed)
    places = [np.sort(rng.permutation(own)[:STATISTIC_ROWS]) for own in held.places[first:]]
    period = np.repeat(np.arange(len(places)), list(map(len, places)))
    found = {
        column.name: tuple(_statistics(column, period))
        for column in read_held(held, np.concatenate(places), names)
    }
    return tuple(ReplayedColumn(name=name, statistics=found.get(name, ())) for name in names)


def _statistics(column: Column, period: np.ndarray) -> Iterator[PeriodFigures]:
    sizes, is_filled = np.bincount(period), column.codes != MISSING
    if column.kind is not LABEL:
        yield from _moments(column, period)
    elif is_filled.any():
        top = 1 + int(column.counts[1:].argmax())
        if column.contents is None and (name := level_name(column, top)):
            shares = np.bincount(period, column.codes == top) / sizes
            yield _statistic(f"share of {name}", "share", shares)
        cells = np.unique((period * column.levels + column.codes)[is_filled])
        distinct = np.bincount(cells // column.levels, minlength=len(sizes))
        yield _statistic("distinct values", "number", distinct)
    if not is_filled.all():
        yield _statistic("share missing", "share", np.bincount(period, ~is_filled) / sizes)


def _moments(column: Column, period: np.ndarray) -> Iterator[PeriodFigures]:
    """Neither is one row's own value, as a median or a maximum would be."""
    values = column.values()
    is_known = np.abs(values) < 1e150  # so that squares stay finite
    values, counts = np.where(is_known, values, 0), np.bincount(period, is_known)
    counts[counts < COMMON] = np.nan
    means = np.bincount(period, values) / counts
    if np.isnan(means).all():
        return
    suffix = ", in seconds" if column.kind is DURATION else ""
    yield _statistic(f"mean{suffix}", "date" if column.kind is DATE else "number", means)
    if column.kind is not DATE:
        squares = np.bincount(period, is_known * (values - means[period]) ** 2)
        yield _statistic(f"standard deviation{suffix}", "number", np.sqrt(squares / (counts - 1)))


def _statistic(name: str, unit: Unit, values: np.ndarray) -> PeriodFigures:
    rounded = (
        float(f"{value:.{SIGNIFICANT_DIGITS}g}") if np.isfinite(value) else None
        for value in values.tolist()
    )
    return PeriodFigures(name=name, unit=unit, values=tuple(rounded))
