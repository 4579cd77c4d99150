"""The question of what a table holds in each period, and the scan that answers it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advval_dagster.tables.table import Batch


@dataclass(frozen=True)
class Periods:
    """Consecutive periods.

    Attributes:
        column: The time column's name.
        edges: In the column's numbers; dates are in seconds since 1970. A period has its first.
        read_times: Gives those numbers for some of the column's cells.
    """

    column: str
    edges: np.ndarray
    read_times: Callable[[pd.Series], np.ndarray]

    def rows_within(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The batch's rows that lie in a period, and each one's period, from 0."""
        times = self.read_times(batch.column(self.column, None))
        period = np.searchsorted(self.edges, times, "right") - 1
        rows = np.flatnonzero((period >= 0) & (period < len(self.edges) - 1))
        return rows, period[rows]


@dataclass(frozen=True)
class PeriodRequest(Periods):
    """How fully to sample each period.

    Attributes:
        rates: The share of each period's rows to draw.
        lots_at: Gives a random number in [0, 1) for each position in the table.
    """

    rates: np.ndarray
    seed: int
    lots_at: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class PeriodSample:
    """A count and a uniform sample of each period.

    Attributes:
        table_rows: For each period, in the whole table.
        period: Each sampled row's, from 0.
        lots: The random numbers by which they were drawn.
        columns: The sampled rows.
    """

    table_rows: np.ndarray
    period: np.ndarray
    lots: np.ndarray
    columns: dict[str, pd.Series]

    @classmethod
    def joining(cls, samples: Iterable["PeriodSample"]) -> "PeriodSample":
        parts = list(samples)
        filled = [part.columns for part in parts if part.columns] or [{}]
        return cls(
            np.sum([part.table_rows for part in parts], axis=0),
            np.concatenate([part.period for part in parts]),
            np.concatenate([part.lots for part in parts]),
            {name: pd.concat([own[name] for own in filled]) for name in filled[0]}
            if len(filled) > 1
            else filled[0],
        )


def sample_batch(periods: PeriodRequest, names: Sequence[str], batch: Batch) -> PeriodSample:
    """It has no columns if no row is drawn."""
    (rows, period), rates = periods.rows_within(batch), periods.rates
    # Drawn by position, so that the sample does not depend on how the table is batched.
    lots = periods.lots_at(batch.start + rows)
    weights = None if batch.stands_for is None else batch.stands_for.weights[rows]
    if weights is not None:
        # A sample is even only up to the rate at which the period's thinnest part is held.
        lots, rates = lots / weights, rates.astype(float)
        np.minimum.at(rates, period, 1 / weights)
    drawn = lots < rates[period]
    values = {name: batch.column(name, rows[drawn]) for name in names} if drawn.any() else {}
    return PeriodSample(
        np.bincount(period, weights, len(rates)).round().astype(int),
        period[drawn],
        lots[drawn],
        values,
    )
