"""Every column as two numbers a row, so that one matrix gives all means and correlations."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import BINS, Binned, Codes
from advval_dagster.engine.model.folds import Rows

HALF_RANGE = np.sqrt(3)  # of a uniform distribution with unit variance
LEAST_SPREAD = 1e-3  # so that a constant column divides by something

_RANKS = np.append(0, (np.arange(1, BINS) - BINS / 2) / BINS) * 2 * HALF_RANGE
_RANK_CONTRASTS = np.array([_RANKS, np.append(0, 2 * np.abs(_RANKS[1:]) - HALF_RANGE)], np.float32)


@dataclass(frozen=True)
class Contrasts:
    """Two numbers for each of a column's levels: how high and how far from the middle it lies,
    or for labels, which have no order, two random codes."""

    order: Binned
    table: np.ndarray

    @classmethod
    def of(cls, order: Binned, rng: np.random.Generator) -> "Contrasts":
        (column,) = order.columns
        if column.kind is not LABEL:
            return cls(order, _RANK_CONTRASTS)
        codes = rng.uniform(-HALF_RANGE, HALF_RANGE, (2, column.levels))
        return cls(order, codes.astype(np.float32))

    def slots(self, codes: Codes) -> np.ndarray:
        """Each row's place in `table`."""
        (column,) = self.order.columns
        return codes[column] if column.kind is LABEL else self.order.bins(codes)


class ContrastMatrix:
    """Some columns' contrasts in one fold's fitting rows.

    Attributes:
        values: By contrast and row. Each side is centred, so that a column that merely moved
            keeps its relations.
        means: By side and contrast.
        spreads: Each contrast's standard deviation within the sides.
        shifts, noise: Each contrast's standardized difference between the sides, and the standard
            error of one.
    """

    def __init__(
        self, contrasts: dict[Column, Contrasts], codes: Codes, rows: Rows, design_effect: float
    ) -> None:
        self.contrasts, self.codes, self.columns = contrasts, codes, list(contrasts)
        self.train_rows, self.design_effect = np.count_nonzero(~rows.is_test), design_effect
        self.values = np.empty((2 * len(contrasts), len(rows.is_test)), np.float32)
        for at, of in enumerate(contrasts.values()):
            own = self.values[2 * at : 2 * at + 2]
            of.table.take(of.slots(codes), axis=1, out=own, mode="clip")
        sides = np.split(self.values, [self.train_rows], axis=1)
        self.noise = np.sqrt(design_effect * sum(1 / side.shape[1] for side in sides))
        self.means = np.array([side.mean(axis=1) for side in sides])
        for side, mean in zip(sides, self.means, strict=True):
            side -= mean[:, None]
        squares = np.einsum("ij,ij->i", self.values, self.values)
        self.spreads = np.sqrt(squares / len(rows.is_test)) + LEAST_SPREAD
        self.shifts = (self.means[1] - self.means[0]) / self.spreads
