"""How closely a column follows the others, and its own last value, within each period.

A column that moves with time is left out of the AUC, so this is what sees a broken join in it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.history.series import Scale, Series
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS, Timeline
from advval_dagster.engine.stats.robust import median

ROWS_A_PERIOD = 400  # a correlation is then known to within 0.05
BLOCK = 64  # columns that predict each other, which keeps the cost linear in the width
RIDGE = 0.02
MATERIAL_LOSS = 0.4  # of correlation
FISHER = Scale(lambda r: np.arctanh(0.95 * r), lambda z: np.clip(np.tanh(z) / 0.95, -1, 1))


class Ranks:
    """Some rows of every period, in order of time: each column's ranks, standardized by period."""

    def __init__(self, sound: Mapping[Column, np.ndarray], timeline: Timeline) -> None:
        """`sound` masks the periods that count for each column."""
        self.columns = columns = list(sound)
        self._sound, self._past = list(sound.values()), timeline.past
        rows = np.flatnonzero(timeline.rank < ROWS_A_PERIOD)
        rows = rows[
            np.argsort(
                timeline.period[rows] * timeline.time.levels + timeline.time.codes[rows],
                kind="stable",
            )
        ]
        self._sizes = np.minimum(timeline.sizes, ROWS_A_PERIOD)
        self._starts = np.cumsum(self._sizes) - self._sizes
        ranks, filled = np.empty((2, len(columns), len(rows)), np.float32)
        for at, column in enumerate(columns):
            codes = column.codes[rows]
            ranks[at] = ((np.cumsum(column.counts) - column.counts / 2) / len(column.codes))[codes]
            filled[at] = codes != MISSING
        self._rows = self._total(filled)
        ranks -= self._by_row(self._total(ranks * filled) / np.maximum(self._rows, 1))
        ranks *= filled
        spreads = np.sqrt(self._total(ranks**2) / self._sizes)
        self._rows[spreads < 1e-5] = 0
        self._values = ranks * self._by_row((spreads >= 1e-5) / np.maximum(spreads, 1e-5))

    def continuity(self) -> dict[Column, Series]:
        before = np.roll(self._values, 1, axis=1)
        before[:, self._starts] = 0
        phrase = "its correlation with the row before it in time is {}"
        return self._series(
            range(len(self.columns)), before, "correlation with the row before", phrase
        )

    def relations(self, among: Sequence[Column]) -> dict[Column, Series]:
        """Each column against its linear prediction from the others, as learned on the past."""
        places = [self.columns.index(column) for column in among]
        found: dict[Column, Series] = {}
        for start in range(0, len(places), BLOCK):
            block = places[start : start + BLOCK]
            values = self._values[block]
            past = values[:, : self._starts[self._past]]
            precision = np.linalg.inv(past @ past.T / past.shape[1] + RIDGE * np.eye(len(block)))
            slopes = np.eye(len(block)) - precision / precision.diagonal()[:, None]
            found |= self._series(
                block,
                slopes.astype(np.float32) @ values,
                "correlation with the other columns",
                "its correlation with what the other columns predict is {}",
            )
        return found

    def _series(
        self, places: Sequence[int], others: np.ndarray, name: str, phrase: str
    ) -> dict[Column, Series]:
        values, rows = self._values[places], self._rows[places]
        rows = np.where(rows >= MIN_PERIOD_ROWS, rows, np.nan)
        # Only over the rows that have a value, so that missing ones weaken nothing.
        squares = self._total(others**2 * (values != 0)) * self._sizes
        products = self._total(values * others)
        correlations = np.clip(products / np.sqrt(np.maximum(squares, 1e-9)), -1, 1)
        correlations[np.isnan(rows)] = np.nan
        return {
            self.columns[place]: Series(
                name,
                phrase,
                own,
                1 / np.sqrt(count),
                self._sound[place],
                MATERIAL_LOSS,
                FISHER,
                "{:.2f}".format,
                -1,
                "relation",
                limits=(-1, 1),
                is_marginal=False,
                is_telltale=True,
            )
            for place, own, count in zip(places, correlations, rows, strict=True)
            if median(own[self._sound[place]]) > MATERIAL_LOSS
        }

    def _total(self, by_row: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_row, self._starts, axis=1)

    def _by_row(self, by_period: np.ndarray) -> np.ndarray:
        return np.repeat(by_period.astype(np.float32), self._sizes, axis=1)
