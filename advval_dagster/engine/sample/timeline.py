"""A sample of every period: train's, which are the history, and then test's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.columns.parsing import numbered_like
from advval_dagster.engine.columns.rereading import read_cells
from advval_dagster.engine.sample.duplicates import (
    NOTABLE_DUPLICATES,
    duplicate_clusters,
    entity_clusters,
    row_patterns,
)
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.periods import (
    MIN_PERIODS,
    Grid,
    cut_into_periods,
    too_few_periods,
)
from advval_dagster.engine.sample.sample import Sample, renumbered
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.settings import Settings
from advval_dagster.tables.periods import Periods, PeriodSample
from advval_dagster.tables.sampled import SampledTable

# The latest periods are sampled as fully as test, for their AUCs. The median ignores an odd one.
RECENT_PERIODS = 3
# In parts of `max_rows`: what a recent period gets at most, and all the earlier ones together.
RECENT_SHARE, EARLIER_SHARE = 0.2, 1.5
LEAST_SAMPLED = 120  # rows of any period: a share is then known to within 5 points
MIN_PERIOD_ROWS = 20


@dataclass(frozen=True)
class PastRows(PeriodSample):
    """What train holds in each period of a grid."""

    grid: Grid


@dataclass(frozen=True)
class Timeline:
    """Rows by period, and in random order within each. Periods with too few rows are left out.

    Attributes:
        sample: The compared columns.
        columns: Every column that was read, with the same rows.
        period: Each row's period, from 0.
        numbers: Each period's number on the grid; test's start at 0.
        table_rows: Each period's rows in its whole table; for test's, an estimate.
        entities: With `group`, a cluster for each entity over all periods.
    """

    grid: Grid
    sample: Sample
    columns: Mapping[str, Column]
    time: Column
    period: np.ndarray
    numbers: np.ndarray
    table_rows: np.ndarray
    entities: np.ndarray | None

    @cached_property
    def past(self) -> int:
        """How many of the periods are train's."""
        return int(np.count_nonzero(self.numbers < 0))

    @cached_property
    def is_past(self) -> np.ndarray:
        return self.numbers < 0

    @cached_property
    def horizon(self) -> int:
        """How many periods with rows in them test's first lies ahead of train's last."""
        first, last = self.numbers[[0, self.past - 1]]
        return 1 + round((-1 - last) * self.past / (last - first + 1))

    @cached_property
    def centres(self) -> np.ndarray:
        return self.grid.origin + self.grid.length * (self.numbers + 0.5)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.period)

    @cached_property
    def rank(self) -> np.ndarray:
        """Each row's place in its period. The first n of a period are a uniform sample of it."""
        return np.arange(len(self.period)) - (np.cumsum(self.sizes) - self.sizes)[self.period]

    def between(
        self, column: Column, earlier: np.ndarray, later: np.ndarray, usual: float = 0.0
    ) -> Marginals:
        """The column in two masks of periods, as if the `earlier` were train and the others test."""
        rows = np.flatnonzero((earlier | later)[self.period])
        sample = self.sample
        if (later & self.is_past).any():
            sample = replace(sample, is_test=later[self.period])
        return Marginals.of(column, sample, rows, usual)


def sample_past(
    train: SampledTable, time: Column, is_test: np.ndarray, names: Sequence[str], settings: Settings
) -> PastRows:
    """Raises `NoHistoryError` if train has too few periods like test's."""
    by_level, is_dates = clock(time)
    times = by_level[time.codes]
    grid = cut_into_periods(times[~is_test], times[is_test], is_dates, train.rows)
    seen = np.histogram(times[~is_test & np.isfinite(times)], grid.past_edges)[0]
    # A period of which the sample saw little is taken to be like the others.
    expected = np.where(seen >= MIN_PERIOD_ROWS, seen, np.clip(seen.mean(), 0.1, MIN_PERIOD_ROWS))
    expected = expected * train.rows / len(train.positions)
    most = min(np.count_nonzero(is_test) / grid.test_periods, RECENT_SHARE * settings.max_rows)
    wanted = np.full(
        len(seen), max(min(EARLIER_SHARE * settings.max_rows / len(seen), most), LEAST_SAMPLED)
    )
    wanted[-RECENT_PERIODS:] = np.maximum(wanted[-RECENT_PERIODS:], most)
    edges = grid.past_edges
    if is_dates and time.kind is not DATE:
        edges = numbered_like(edges, float(np.nanmedian(time.values())))
    # The counts are estimates, and a period that is nearly all wanted may as well be whole.
    rates = np.where(wanted > expected / 2, 1, wanted / expected)
    periods = Periods(
        column=time.name,
        edges=edges,
        rates=rates,
        seed=settings.seed,
        read_times=partial(_times, time),
        lots_at=partial(_lots, settings.seed),
    )
    drawn = train.sample_periods(periods, names)
    kept = np.bincount(drawn.period, minlength=len(seen)) >= MIN_PERIOD_ROWS
    if kept.sum() < MIN_PERIODS:
        raise too_few_periods(int(kept.sum()), grid)
    return PastRows(**vars(drawn), grid=grid)


def build_timeline(
    past: PastRows, pooled: Mapping[str, Column], sample: Sample, test_rows: int, settings: Settings
) -> Timeline:
    """`pooled` has the rows of `sample`, and then those of `past`."""
    grid, time = past.grid, pooled[str(settings.time_column)]
    present = np.flatnonzero(sample.is_test)
    old = np.flatnonzero(np.bincount(past.period)[past.period] >= MIN_PERIOD_ROWS)
    rows = np.concatenate([len(sample.is_test) + old, present])
    numbers = np.concatenate(
        [grid.first + past.period[old], grid.test_period(clock(time)[0][time.codes[present]])]
    )
    lots = np.append(past.lots[old], np.random.default_rng(settings.seed).random(len(present)))
    order = np.argsort(numbers + lots / 2)
    rows, numbers = rows[order], numbers[order]
    period = renumbered(numbers - grid.first)
    numbers = numbers[np.flatnonzero(np.diff(period, prepend=-1))]
    table_rows = np.bincount(period) * (test_rows / len(present))
    table_rows[numbers < 0] = past.table_rows[numbers[numbers < 0] - grid.first]

    columns = {name: column.take(rows) for name, column in pooled.items()}
    compared = [columns[column.name] for column in sample.columns]
    is_test, clusters = numbers[period] >= 0, np.arange(len(rows))
    entities = None if settings.group is None else entity_clusters(columns[settings.group])
    if entities is not None:
        clusters = np.unique(entities * len(numbers) + period, return_inverse=True)[1]
    elif np.sum(~sample.is_test) > NOTABLE_DUPLICATES * sample.effective_rows[0]:
        clusters = duplicate_clusters(compared, row_patterns(compared), is_test)
    timed = Sample(compared, is_test, clusters, is_timeline=True)
    return Timeline(grid, timed, columns, columns[time.name], period, numbers, table_rows, entities)


def _times(time: Column, cells: pd.Series) -> np.ndarray:
    return read_cells(time, cells).numbers


def _lots(seed: int, positions: np.ndarray) -> np.ndarray:
    return row_hashes([positions + np.int64(seed % 2**31 << 32)]) / 2.0**64
