"""The rows that a replay holds, of which any periods can be handed out as a split."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.value_sets import ValueSet
from advval_dagster.result.replay import Start
from advval_dagster.settings import Settings
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.picking import Condition, Pick
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sampling import balance
from advval_dagster.tables.table import Answer, Batch, RowSample, StandsFor, take_rows


@dataclass(frozen=True)
class Unheld:
    """What the search of every row needs of a table that is too large to be held whole.

    Attributes:
        table: It is read again only to count a period's foreign values, where it has any.
        bounds: Of each period, in the numbers of the `time` column.
        extremes: By column. In place of a period, each value has a held row of that period.
    """

    table: SampledTable
    time: Column
    bounds: np.ndarray
    extremes: Mapping[str, Extremes]

    def count(self, conditions: Sequence[Condition], period: int, rows: int) -> list[int]:
        start, end = self.bounds[period].tolist()
        ranges = (-np.inf, float(np.nextafter(start, -np.inf))), (end, np.inf)
        outside = ValueSet(ranges, takes_other_texts=True, takes_missing=True)
        within = self.table.without([Pick([outside.condition(self.time)])])
        return replace(self.table, table=within, rows=rows).count(conditions)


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
        unheld: None if every row is held.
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
    unheld: Unheld | None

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
        train, test = map(self._split, sides.items(), places, balance(samples, settings.seed))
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

    def _split(
        self, side: tuple[str, list[int]], places: np.ndarray, sample: RowSample
    ) -> SampledTable:
        split = replace(
            self.source,
            side=side[0],
            rows=sample.rows,
            empty_rows=0,
            positions=sample.positions,
            columns=self.take(places[sample.positions]),
            in_memory=True,
        )
        return HeldSplit(**vars(split), held=self, periods=side[1], places=places)


@dataclass(frozen=True)
class HeldSplit(SampledTable):
    """Some periods as one table, which answers from the held rows."""

    held: HeldPeriods
    periods: Sequence[int]
    places: np.ndarray

    def map(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            places = self.places if rows is None else self.places[rows]
            return take_rows(self.held.columns[name], places)

        yield work(Batch(0, len(self.places), column, self._stands_for))

    def count(self, conditions: Sequence[Condition]) -> list[int]:
        if self._stands_for is None:
            return super().count(conditions)
        assert self.held.unheld is not None
        (period,) = self.periods
        return self.held.unheld.count(conditions, period, self.rows)

    @cached_property
    def _stands_for(self) -> StandsFor | None:
        if self.held.unheld is None or len(self.places) == self.rows:
            return None
        own = {}
        for name, found in self.held.unheld.extremes.items():
            found = found.only(np.flatnonzero(np.isin(found.period, self.places)))
            own[name] = replace(found, period=self.places.searchsorted(found.period))
        return StandsFor(self.held.weights[self.places], own)
