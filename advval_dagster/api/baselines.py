"""A small frame that stands in for train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from advval_dagster.api.frames import typed
from advval_dagster.api.replay import calendar
from advval_dagster.api.replay.reading import time_column
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.precision import DAY
from advval_dagster.engine.sample.periods import MAX_PERIODS, MIN_PERIODS, trusted
from advval_dagster.engine.sample.timeline import (
    EARLIER_SHARE,
    MIN_PERIOD_ROWS,
    RECENT_PERIODS,
    RECENT_SHARE,
    period_request,
    sampling_rates,
)
from advval_dagster.errors import InputError
from advval_dagster.result.wording import COMMON
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.arrow_types import storable
from advval_dagster.tables.baselines import BaselineTable, as_baseline
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.missing_markers import STAND_INS
from advval_dagster.tables.periods import PeriodRequest
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sampling import sample_table
from advval_dagster.tables.table import take_rows
from advval_dagster.tables.warehouses.connections import sharing_connections

MAX_STORED_TEXTS = 20_000  # of one column, over all periods


def baseline(
    train: Any, settings: Settings | None = None, **options: Unpack[Options]
) -> pd.DataFrame:
    """Make a small frame that stands in for `train`, so that a serving job needs no access to it.

    It holds a sample of train's rows, each period's count, and each column's most extreme values
    and rarer labels. These are real rows and values, so guard it as you guard train.

    Args:
        train: The training split, in any form that `validate` takes.
        settings: `time_column` and `period` say how to cut it, `features` and `ignore` which
            columns to keep, and `max_rows` and `seed` how to sample.
        **options: Fields of `Settings`, which override `settings`.

    Returns:
        Train's columns and three more, whose names start with "advval_". It has at most `max_rows`
        rows, or with a `time_column` about twice as many. Pass it, or a file or table that holds
        it, as train. Baselines of different periods can be concatenated.

    Raises:
        InputError: The table cannot be read, or lacks the time column.

    Example:
        >>> baseline(train, time_column="day").to_parquet("past.parquet")
        >>> validate("past.parquet", today, time_column="day")
    """
    chosen = (settings or Settings()).updated(**options)
    with sharing_connections():
        table = sample_table(train, "train", chosen)
        if isinstance(table.table, BaselineTable):
            raise InputError("train is a baseline already. Use it as it is.")
        columns = _as_stored(table, chosen)
        if table.is_whole:
            return as_baseline(_frame(table, [columns]), np.ones(table.rows), {})
        periods = _periods(table, chosen)
        if periods is None:
            size = len(table.positions)
            return _with_extremes(table, [columns], np.zeros(size, int), [table.rows], None)
        return _by_period(table, columns, periods)


def _by_period(
    table: SampledTable, columns: Mapping[str, pd.Series], periods: PeriodRequest
) -> pd.DataFrame:
    drawn = table.sample_periods(periods, list(columns))
    # Rows with no time, or a very early one, count as one more period, from the plain sample.
    times = periods.read_times(table.columns[periods.column])
    others = np.flatnonzero(~((times >= periods.edges[0]) & (times < periods.edges[-1])))
    rest = {name: take_rows(series, others) for name, series in columns.items()}
    period = np.append(drawn.period, np.full(len(others), len(periods.rates)))
    counts = np.append(drawn.table_rows, table.rows - drawn.table_rows.sum())
    return _with_extremes(table, [drawn.columns, rest], period, counts, periods)


def _with_extremes(
    table: SampledTable,
    parts: Sequence[Mapping[str, pd.Series]],
    period: np.ndarray,
    counts: ArrayLike,
    periods: PeriodRequest | None,
) -> pd.DataFrame:
    """The rows of `parts` each have a `period`, and the table has `counts` rows in those."""
    held, carriers, sizes = np.unique(period, return_index=True, return_counts=True)
    weights = np.maximum(np.asarray(counts)[held] / sizes, 1)[held.searchsorted(period)]
    rows = _frame(table, parts)
    carried: dict[int, dict[str, Extremes]] = {int(row): {} for row in carriers}
    for name, found in table.extremes(list(table.columns), periods).items():
        found = _not_in_sample(found, table.columns[name])
        # A period too thin to have a row here passes its values on to the next.
        places = np.minimum(held.searchsorted(found.period), len(held) - 1)
        for place, row in enumerate(carriers):
            carried[row][name] = replace(found, cells=found.cells[places == place])
    return as_baseline(rows, weights, carried)


def _not_in_sample(found: Extremes, sampled: pd.Series) -> Extremes:
    """Without the common labels, which the baseline's rows show well enough."""
    if not found.is_complete:
        return found
    counts = sampled.value_counts()
    is_kept = ~found.cells.isin(counts.index[counts >= COMMON]).to_numpy(bool)
    if is_too_many := np.count_nonzero(is_kept) > MAX_STORED_TEXTS:
        is_kept &= found.cells.astype(str).str.lower().isin(STAND_INS).to_numpy()
    return Extremes(found.cells[is_kept], found.period[is_kept], lacks_texts=bool(is_too_many))


def _periods(table: SampledTable, settings: Settings) -> PeriodRequest | None:
    """The latest periods, and how fully to sample each. None if the time cannot be cut."""
    if settings.time_column is None:
        return None
    column = time_column(table, settings.time_column)
    by_level, is_dates = clock(column)
    times = trusted(by_level[column.codes])
    if is_dates:
        is_brief = times[-1] - times[0] < MIN_PERIODS * DAY
        named = settings.updated(period=settings.period or ("day" if is_brief else None))
        zone = getattr(table.columns[column.name].dtype, "tz", None)
        edges = calendar.of_dates(times, table.rows, zone, named, MAX_PERIODS).edges
    elif settings.period or not (times % 1).any():
        edges = calendar.of_numbers(times, settings, MAX_PERIODS).edges
    else:
        return None
    seen = np.histogram(times, edges)[0]
    first = max(np.flatnonzero(seen)[-1] + 1 - MAX_PERIODS, 0)
    edges, seen = edges[first:], seen[first:]
    filled = np.flatnonzero(seen)
    wanted = np.full(len(seen), EARLIER_SHARE * settings.max_rows / (np.ptp(filled) + 1))
    recent = slice(filled[-RECENT_PERIODS:][0], None)
    wanted[recent] = np.maximum(wanted[recent], RECENT_SHARE * settings.max_rows)
    wanted = np.clip(wanted, 2 * MIN_PERIOD_ROWS, settings.max_rows)
    rates = sampling_rates(wanted, seen, seen[filled].mean(), table)
    return period_request(column, edges, rates, settings.seed)


def _as_stored(table: SampledTable, settings: Settings) -> dict[str, pd.Series]:
    """The sampled rows, with nested columns whole: which fields count depends on test too."""
    names = table.nesting.stored(table.columns)
    if not table.nesting.fields:
        return table.columns
    places = {name: place for name, place in table.table.places.items() if name in names}
    raw = table.table.sample(places, settings.max_rows, (settings.seed, 0)).columns
    return {name: table.normalizers.get(name, pd.Series)(series) for name, series in raw.items()}


def _frame(table: SampledTable, parts: Sequence[Mapping[str, pd.Series]]) -> pd.DataFrame:
    filled = [part for part in parts if len(next(iter(part.values()), ()))] or parts[:1]
    columns = {
        name: pd.concat([part[name] for part in filled], ignore_index=True) for name in filled[0]
    }
    if table.is_text:
        columns = {name: typed(name, series) for name, series in columns.items()}
    return storable(pd.DataFrame(columns))
