"""Read a count and a sample of each period, and hand out any of those periods as a split."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.api.replay import calendar
from advval_dagster.api.replay.calendar import Calendar
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.sample.periods import trusted
from advval_dagster.engine.sample.selection import near_names
from advval_dagster.engine.sample.timeline import period_request
from advval_dagster.errors import InputError
from advval_dagster.result.replay import Start
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Settings
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.periods import PeriodRequest, Periods, PeriodSample
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sampling import balance, sample_table
from advval_dagster.tables.table import Answer, Batch, RowSample, take_rows

WHOLE_CELLS = 20_000_000  # up to so many, every row is held, so that the verdicts are the gate's
LEAST_HELD = 1000  # rows of a period: the history needs more than a small `max_rows` would give


@dataclass(frozen=True)
class HeldPeriods:
    """The periods that have rows, in order. Of a large table, each keeps `max_rows` rows.

    Attributes:
        source: What is known of the table's columns. It no longer leads to the table.
        period: Their length, as the setting gives it. None if the times are no dates.
        starts, ends: Of each period.
        table_rows: Each period's rows in the table.
        places: For each period, where its rows are in `columns`.
        columns: The rows that are held.
        times: Each held row's number in the time column.
        empty: The starts of the periods between those that have no rows.
        unfinished: The start of the last period, if it was left out for not being over.
        untimed_share: Of the rows, which belong to no period.
        timezone: The time column's, if it has one.
    """

    source: SampledTable
    period: str | None
    starts: list[Start]
    ends: list[Start]
    table_rows: np.ndarray
    places: list[np.ndarray]
    columns: dict[str, pd.Series]
    times: np.ndarray
    empty: list[Start]
    unfinished: Start | None
    untimed_share: float
    timezone: str | None

    def splits(
        self, earlier: Sequence[int], present: int, settings: Settings
    ) -> tuple[SampledTable, SampledTable]:
        """Periods that are held whole are sampled exactly as `validate` would sample them."""
        sides = {"train": list(earlier), "test": [present]}
        places = [
            np.sort(np.concatenate([self.places[at] for at in own]), kind="stable")
            for own in sides.values()
        ]
        samples = [
            self._sample(periods, places[side], settings.max_rows, (settings.seed, side))
            for side, periods in enumerate(sides.values())
        ]
        train, test = map(self._split, sides, places, balance(samples, settings.seed))
        return train, test

    def take(self, places: np.ndarray, names: Sequence[str] | None = None) -> dict[str, pd.Series]:
        return {name: take_rows(self.columns[name], places) for name in names or self.columns}

    @cached_property
    def weights(self) -> np.ndarray:
        """How many of the table's rows each held one stands for."""
        weights = np.zeros(len(self.times))
        for rows, places in zip(self.table_rows, self.places, strict=True):
            weights[places] = rows / len(places)
        return weights

    def _sample(
        self, periods: list[int], places: np.ndarray, size: int, seed: Sequence[int]
    ) -> RowSample:
        """Its positions are among `places`. It has no columns yet."""
        rows = self.table_rows[periods]
        if rows.sum() == len(places):
            return RowSample(len(places), Reservoir(size, seed).held_after(len(places)), {})
        # Each period gives as many of its held rows as a sample of the table would have.
        rng = np.random.default_rng(seed)
        counts = rng.multinomial(size, rows / rows.sum())
        drawn = [
            rng.choice(self.places[at], min(count, len(self.places[at])), replace=False)
            for at, count in zip(periods, counts, strict=True)
        ]
        return RowSample(int(rows.sum()), places.searchsorted(np.sort(np.concatenate(drawn))), {})

    def _split(self, side: str, places: np.ndarray, sample: RowSample) -> SampledTable:
        split = replace(
            self.source,
            side=side,
            rows=sample.rows,
            empty_rows=0,
            positions=sample.positions,
            columns=self.take(places[sample.positions]),
            in_memory=True,
        )
        return HeldSplit(**vars(split), held=self, places=places)


@dataclass(frozen=True)
class HeldSplit(SampledTable):
    """Some periods as one table, which answers from the held rows."""

    held: HeldPeriods
    places: np.ndarray

    def map(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            places = self.places if rows is None else self.places[rows]
            return take_rows(self.held.columns[name], places)

        yield work(Batch(0, len(self.places), column))

    def extremes(self, names: Sequence[str], periods: Periods | None = None) -> dict[str, Extremes]:
        """None are known unless every row is held. The engine then goes by its sample alone."""
        return super().extremes(names, periods) if len(self.places) == self.rows else {}

    def sample_periods(self, periods: PeriodRequest, names: Sequence[str]) -> PeriodSample:
        period = np.searchsorted(periods.edges, self.held.times[self.places], "right") - 1
        rows = np.flatnonzero((period >= 0) & (period < len(periods.rates)))
        period, weights = period[rows], self.held.weights[self.places[rows]]
        lots = periods.lots_at(rows) / weights
        drawn = lots < periods.rates[period]
        table_rows = np.bincount(period, weights, len(periods.rates)).round().astype(int)
        columns = self.held.take(self.places[rows[drawn]], names)
        return PeriodSample(table_rows, period[drawn], lots[drawn], columns)


def read_periods(table: object, settings: Settings, wanted: int) -> HeldPeriods:
    """The latest `wanted` periods that have rows and are over."""
    source = sample_table(table, "the table", settings)
    column = time_column(source, str(settings.time_column))
    by_level, is_dates = clock(column)
    times = trusted(by_level[column.codes])
    zone = getattr(source.columns[column.name].dtype, "tz", None)
    if is_dates:
        cut = calendar.of_dates(times, source.rows, zone, settings, wanted)
    else:
        cut = calendar.of_numbers(times, settings, wanted)
    request = partial(period_request, column, seed=settings.seed)

    counts = source.sample_periods(request(cut.edges, np.zeros(len(cut.edges) - 1)), [column.name])
    filled = np.flatnonzero(counts.table_rows)
    is_unfinished = _is_going_on(cut, filled[-1])
    kept = filled[: -1 if is_unfinished and len(filled) > 1 else None][-wanted:]
    span = slice(kept[0], kept[-1] + 1)
    held = counts.table_rows[span]
    if held.sum() * len(source.columns) > WHOLE_CELLS:
        held = np.minimum(held, max(settings.max_rows, LEAST_HELD))
    _refuse_too_many_cells(int(held.sum()), len(source.columns))
    rates = held / np.maximum(counts.table_rows[span], 1)
    drawing = request(cut.edges[span.start : span.stop + 1], rates)
    drawn = source.sample_periods(drawing, list(source.columns))

    order = np.argsort(drawn.period, kind="stable")
    places = np.split(order, np.bincount(drawn.period, minlength=len(rates)).cumsum())
    return HeldPeriods(
        source=replace(source, table=open_table(pd.DataFrame(), source.side), known_extremes={}),
        period=cut.period,
        starts=[cut.starts[at] for at in kept],
        ends=[cut.starts[at + 1] for at in kept],
        table_rows=drawn.table_rows[kept - span.start],
        places=[places[at - span.start] for at in kept],
        # Copied into one piece, since taking from text in several chunks copies all of it.
        columns={name: take_rows(own, np.arange(len(own))) for name, own in drawn.columns.items()},
        times=drawing.read_times(drawn.columns[column.name]),
        empty=[cut.starts[at] for at in np.setdiff1d(np.arange(span.start, span.stop), kept)],
        unfinished=cut.starts[filled[-1]] if is_unfinished else None,
        untimed_share=1 - len(times) / len(column.codes),
        timezone=zone and pa.lib.tzinfo_to_string(zone),
    )


def time_column(source: SampledTable, name: str) -> Column:
    if name not in source.columns:
        similar = near_names([name], set(source.names))
        fix = f"Did you mean {quoted(similar)}?" if similar else "Name its column of dates."
        raise InputError(f"time_column names {name!r}, which the table does not have. {fix}")
    if not source.rows:
        raise InputError("The table has no rows. Pass one that holds the past periods.")
    column = read_column(name, source.columns[name])
    if np.isfinite(column.values()).mean() < 0.5:
        raise InputError(
            f"time_column {name!r} holds no clear date or number in most of the table's rows. "
            "Fill it, or convert it with pd.to_datetime(..., format=...)."
        )
    return column


def _is_going_on(cut: Calendar, at: int) -> bool:
    """A scheduled gate waits until a period is over. Before that, its load looks cut short."""
    return cut.period is not None and bool(cut.edges[at] <= time.time() < cut.edges[at + 1])


def _refuse_too_many_cells(rows: int, width: int) -> None:
    if rows * width > MAX_SAMPLE_CELLS:
        raise InputError(
            f"The replay would hold {rows:,} rows of {width:,} columns, over the limit of "
            f"{MAX_SAMPLE_CELLS:,} cells. Replay fewer periods, lower max_rows=, or name the "
            "columns that matter in features=."
        )
