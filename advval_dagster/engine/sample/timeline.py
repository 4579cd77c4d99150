"""A sample of every period: train's, which are the history, and then test's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE, NUMBER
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
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.periods import PeriodRequest, Periods, PeriodSample
from advval_dagster.tables.sampled import SampledTable

# The latest periods are sampled as fully as test, for their AUCs. The median ignores an odd one.
RECENT_PERIODS = 3
# In parts of `max_rows`: what a recent period gets at most, and all the earlier ones together.
RECENT_SHARE, EARLIER_SHARE = 0.2, 1.5
LEAST_SAMPLED = 120  # rows of any period: a share is then known to within 5 points
MIN_PERIOD_ROWS = 20  # for a statistic, unless the feed's periods are hardly larger
FEWEST_OF_ANY = 3
RECURRING_GAPS = 3
PANEL_SHARE = 0.8  # of the rows are their entity's only one in the period, and of a known entity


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
        records: A cluster for each record or entity over all periods, to keep it in one fold.
        entities: With `group`, a number for each row's entity.
    """

    grid: Grid
    sample: Sample
    columns: Mapping[str, Column]
    time: Column
    period: np.ndarray
    numbers: np.ndarray
    table_rows: np.ndarray
    records: np.ndarray
    entities: np.ndarray | None

    @cached_property
    def past(self) -> int:
        """How many of the periods are train's."""
        return int(np.count_nonzero(self.numbers < 0))

    @property
    def test_periods(self) -> int:
        return len(self.numbers) - self.past

    @cached_property
    def fewest_rows(self) -> float:
        """That a statistic of one period needs."""
        return _fewest_rows(self.sizes[: self.past])

    @cached_property
    def period_names(self) -> list[str]:
        """By a time near the middle of each."""
        length = self.grid.length
        if not self.grid.is_dates:
            return [NUMBER.format(one, length / 10).replace(",", "") for one in self.centres]
        return [DATE.format(one, length)[: None if length < 60 else 16] for one in self.centres]

    @cached_property
    def is_panel(self) -> bool:
        """Whether the same entities have one row each in every period."""
        if self.entities is None:
            return False
        in_past = self.is_past[self.period]
        cells = np.unique((self.entities * len(self.sizes) + self.period)[in_past])
        latest = self.period == self.past - 1
        is_known = np.isin(self.entities[latest], self.entities[in_past & ~latest])
        return bool(min(len(cells) / in_past.sum(), is_known.mean()) >= PANEL_SHARE)

    def rows_before(self, usable: np.ndarray) -> np.ndarray:
        """For each row, its entity's row in the last usable period before its own; or -1."""
        assert self.entities is not None
        count = len(self.sizes)
        latest = np.maximum.accumulate(np.where(usable | ~self.is_past, np.arange(count), -1))
        source = np.append(-1, latest[:-1])[self.period]
        keys, order = self._entity_keys
        wanted = self.entities * count + source
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where((source >= 0) & (keys[places] == wanted), order[places], -1)

    @cached_property
    def _entity_keys(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.entities is not None
        return np.unique(self.entities * len(self.sizes) + self.period, return_index=True)

    @cached_property
    def is_past(self) -> np.ndarray:
        return self.numbers < 0

    @cached_property
    def horizon(self) -> int:
        """How many periods with rows in them test's first lies ahead of train's last."""
        first, last = self.numbers[[0, self.past - 1]]
        return 1 + round((-1 - last) * self.past / (last - first + 1))

    @cached_property
    def skipped(self) -> np.ndarray:
        """For each period, how many before it are absent, as those are that a gate stopped.

        A gap of a length that recurs, such as a weekend, is the feed's own rhythm.
        """
        gaps = np.diff(self.numbers[: self.past])
        lengths, times = np.unique(gaps, return_counts=True)
        usual = lengths[times >= RECURRING_GAPS].max(initial=1)
        absent = np.zeros(len(self.numbers))
        absent[1 : self.past] = (gaps > usual) * np.round(
            (gaps - 1) / np.minimum(gaps, usual).mean()
        )
        absent[self.past] = self.horizon - 1
        return absent.cumsum()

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
        """The column in two masks of periods: the `earlier` as train, and the others as test."""
        rows = np.flatnonzero((earlier | later)[self.period])
        sample = self.sample
        if (later & self.is_past).any():
            sample = replace(sample, is_test=later[self.period])
        return Marginals.of(column, sample, rows, usual)


def has_few_entities(group: Column) -> bool:
    """So few entities, seen in period after period, are segments and not a sample of more."""
    return bool(np.count_nonzero(group.counts) < MIN_ROWS)


def sample_past(
    train: SampledTable, time: Column, is_test: np.ndarray, names: Sequence[str], settings: Settings
) -> PastRows:
    """Raises `NoHistoryError` if train has too few periods like test's."""
    by_level, is_dates = clock(time)
    times = by_level[time.codes]
    grid = cut_into_periods(
        times[~is_test], times[is_test], is_dates, train.rows, settings.period_seconds
    )
    seen = np.histogram(times[~is_test & np.isfinite(times)], grid.past_edges)[0]
    most = min(np.count_nonzero(is_test) / grid.test_periods, RECENT_SHARE * settings.max_rows)
    wanted = np.full(
        len(seen), max(min(EARLIER_SHARE * settings.max_rows / len(seen), most), LEAST_SAMPLED)
    )
    wanted[-RECENT_PERIODS:] = np.maximum(wanted[-RECENT_PERIODS:], most)
    rates = sampling_rates(wanted, seen, seen.mean(), train)
    drawn = train.sample_periods(period_request(time, grid.past_edges, rates, settings.seed), names)
    sizes = np.bincount(drawn.period, minlength=len(seen))
    kept = sizes >= _fewest_rows(sizes)
    if kept.sum() < MIN_PERIODS:
        raise too_few_periods(int(kept.sum()), grid)
    return PastRows(**vars(drawn), grid=grid)


def sampling_rates(
    wanted: np.ndarray, seen: np.ndarray, usual: float, table: SampledTable
) -> np.ndarray:
    """To draw the `wanted` rows of each period, of which the table's sample has `seen`."""
    # A period of which the sample saw little is taken to be like the others.
    expected = np.where(seen >= MIN_PERIOD_ROWS, seen, np.clip(usual, 0.1, MIN_PERIOD_ROWS))
    expected = expected * table.rows / len(table.positions)
    # The counts are estimates, and a period that is nearly all wanted may as well be whole.
    return np.where(wanted > expected / 2, 1, wanted / expected)


def periods_of(time: Column, edges: np.ndarray) -> Periods:
    """The `edges` are on the column's `clock`."""
    if time.kind is not DATE and clock(time)[1]:
        edges = numbered_like(edges, float(np.nanmedian(time.values())))
    return Periods(time.name, edges, partial(_times, time))


def period_request(time: Column, edges: np.ndarray, rates: np.ndarray, seed: int) -> PeriodRequest:
    periods = vars(periods_of(time, edges))
    return PeriodRequest(**periods, rates=rates, seed=seed, lots_at=partial(_lots, seed))


def build_timeline(
    past: PastRows, pooled: Mapping[str, Column], sample: Sample, test_rows: int, settings: Settings
) -> Timeline:
    """`pooled` has the rows of `sample`, and then those of `past`."""
    grid, time = past.grid, pooled[str(settings.time_column)]
    present = np.flatnonzero(sample.is_test)
    sizes = np.bincount(past.period)
    old = np.flatnonzero(sizes[past.period] >= _fewest_rows(sizes))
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
    records = clusters
    if entities is not None and not has_few_entities(columns[str(settings.group)]):
        records = entities
    elif np.sum(~sample.is_test) > NOTABLE_DUPLICATES * sample.effective_rows[0]:
        records = duplicate_clusters(compared, row_patterns(compared), is_test)
    if records is not clusters:  # what a record holds in another period is another observation
        clusters = np.unique(records * len(numbers) + period, return_inverse=True)[1]
    timed = Sample(compared, is_test, clusters, is_timeline=True)
    return Timeline(
        grid, timed, columns, columns[time.name], period, numbers, table_rows, records, entities
    )


def _fewest_rows(sizes: np.ndarray) -> float:
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    return float(np.clip(usual / 4, FEWEST_OF_ANY, MIN_PERIOD_ROWS))


def _times(time: Column, cells: pd.Series) -> np.ndarray:
    return read_cells(time, cells).numbers


def _lots(seed: int, positions: np.ndarray) -> np.ndarray:
    return row_hashes([positions + np.int64(seed % 2**31 << 32)]) / 2.0**64
