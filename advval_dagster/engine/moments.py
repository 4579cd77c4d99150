"""Compare the sides' means and correlations, to find what trees are slow to find:
many columns that each moved a little, and two columns that stopped moving together."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import BINS, Codes, View
from advval_dagster.engine.folds import Rows
from advval_dagster.engine.tallies import excess, log_odds_bins

# Pairs are sought within blocks of this many columns, which keeps the cost linear in the width.
BLOCK = 512
MAX_PAIR_LABELS = 32
FALSE_DISCOVERIES = 0.25

_RANKS = np.append(0, (np.arange(1, BINS) - BINS / 2) / BINS) * np.sqrt(12)
_RANK_CONTRASTS = np.array([_RANKS, np.append(0, 2 * np.abs(_RANKS[1:]) - np.sqrt(3))], np.float32)


@dataclass(frozen=True)
class Contrasts:
    """Two numbers for each of a column's levels: how high and how far from the middle it lies,
    or for labels, which have no order, two arbitrary codes."""

    order: View
    table: np.ndarray

    @classmethod
    def of(cls, order: View, rng: np.random.Generator) -> "Contrasts":
        (column,) = order.columns
        if column.kind != "label":
            return cls(order, _RANK_CONTRASTS)
        return cls(order, rng.uniform(-1.7, 1.7, (2, column.levels)).astype(np.float32))

    def slots(self, codes: Codes) -> np.ndarray:
        (column,) = self.order.columns
        return codes[column] if column.kind == "label" else self.order.bins(codes)


@dataclass(frozen=True, eq=False)
class Blend:
    """The linear discriminant of several columns that moved."""

    terms: list[tuple[Contrasts, np.ndarray]]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(contrasts.order.columns[0] for contrasts, _ in self.terms)

    def bins(self, codes: Codes) -> np.ndarray:
        return log_odds_bins(
            np.sum([part.take(of.slots(codes)) for of, part in self.terms], axis=0)
        )


class Moments:
    """The contrasts of one fold's fitting rows."""

    def __init__(
        self, contrasts: dict[Column, Contrasts], codes: Codes, rows: Rows, rows_per_unit: float
    ) -> None:
        self._contrasts, self._codes, self._columns = contrasts, codes, list(contrasts)
        self._train_rows = np.count_nonzero(~rows.is_test)
        self._values = np.empty((2 * len(contrasts), len(rows.is_test)), np.float32)
        for at, of in enumerate(contrasts.values()):
            of.table.take(
                of.slots(codes), axis=1, out=self._values[2 * at : 2 * at + 2], mode="clip"
            )
        sides = np.split(self._values, [self._train_rows], axis=1)
        self._rows_per_unit = rows_per_unit
        self._noise = np.sqrt(rows_per_unit * sum(1 / side.shape[1] for side in sides))
        self._means = np.array([side.mean(axis=1) for side in sides])
        # Centred on each side, so that a column that merely moved keeps its relations.
        for side, mean in zip(sides, self._means, strict=True):
            side -= mean[:, None]
        self._spreads = (
            np.sqrt(np.einsum("ij,ij->i", self._values, self._values) / len(rows.is_test)) + 1e-3
        )

    def blend(self, columns: set[Column]) -> Blend | None:
        """None unless three or more of `columns` seem to have moved."""
        shifts = (self._means[1] - self._means[0]) / self._spreads
        open_ = np.flatnonzero(np.repeat([column in columns for column in self._columns], 2))
        open_ = open_[np.argsort(-np.abs(shifts[open_]), kind="stable")]
        # Benjamini and Hochberg's rule: the more columns moved, the less each need show.
        p_values = 2 * ndtr(-np.abs(shifts[open_]) / self._noise)
        passing = np.flatnonzero(
            p_values <= FALSE_DISCOVERIES * np.arange(1, len(open_) + 1) / len(open_)
        )
        moved = open_[: min(passing[-1] + 1, BLOCK)] if len(passing) else passing
        places = np.unique(moved // 2)
        if len(places) < 3:
            return None
        scaled = self._values[moved] / self._spreads[moved, None]
        ridge = 0.05 + 4 * len(moved) / scaled.shape[1]
        covariance = scaled @ scaled.T / scaled.shape[1] + ridge * np.eye(len(moved))
        slopes = np.linalg.solve(covariance, shifts[moved])
        slopes /= max(1, slopes @ shifts[moved] / 4)  # keeps both sides within the bins
        weights = np.zeros(len(shifts), np.float32)
        weights[moved] = slopes / self._spreads[moved]
        centres = self._means.mean(axis=0)
        terms = []
        for place in places:
            of, own = self._contrasts[self._columns[place]], slice(2 * place, 2 * place + 2)
            terms.append((of, weights[own] @ (of.table - centres[own, None])))
        return Blend(terms)

    def changed_pairs(self) -> list[tuple[float, Column, Column]]:
        """The pairs whose relation differs beyond chance, after the evidence, strongest first."""
        found = []
        for start in range(0, len(self._columns), BLOCK):
            columns, own = (
                self._columns[start : start + BLOCK],
                slice(2 * start, 2 * (start + BLOCK)),
            )
            values = self._values[own]
            change = self._correlation_change(values).reshape(len(columns), 2, -1).max(axis=1)
            labelled = [
                at for at, of in enumerate(columns) if 4 < len(of.labels) < values.shape[1] / 2
            ]
            by_row = (
                np.ascontiguousarray((values / self._spreads[own, None]).T) if labelled else values
            )
            for at in labelled[:MAX_PAIR_LABELS]:
                change[at] = np.maximum(change[at], self._change_within(columns[at], by_row))
            change = np.maximum(change[:, ::2], change[:, 1::2])
            change = np.triu(np.maximum(change, change.T), 1)
            beyond_chance = -ndtri(0.01 / len(columns) ** 2)
            firsts, seconds = np.nonzero(change > beyond_chance)
            strongest = np.argsort(-change[firsts, seconds], kind="stable")[: 4 * BLOCK]
            found += [
                (float(change[first, second]), columns[first], columns[second])
                for first, second in zip(firsts[strongest], seconds[strongest], strict=True)
            ]
        return sorted(found, key=lambda pair: -pair[0])

    def _correlation_change(self, values: np.ndarray) -> np.ndarray:
        fisher = []
        for side in np.split(values, [self._train_rows], axis=1):
            products = side @ side.T
            norms = np.sqrt(products.diagonal() + 1e-2)
            fisher.append(np.arctanh(0.98 * products / norms / norms[:, None]))
        return np.abs(fisher[1] - fisher[0]) / self._noise

    def _change_within(self, column: Column, by_row: np.ndarray) -> np.ndarray:
        """How much each contrast's mean differs between the sides within the column's labels."""
        rows = len(by_row)
        cells = 2 * self._codes[column] + (np.arange(rows) >= self._train_rows)
        membership = sparse.csc_array(
            (np.ones(rows, np.float32), cells, np.arange(rows + 1)), shape=(2 * column.levels, rows)
        )
        counts = np.bincount(cells, minlength=2 * column.levels).reshape(-1, 2)
        shared = counts.min(axis=1) > 0
        counts = counts[shared]
        means = (membership @ by_row).reshape(column.levels, 2, -1)[shared] / counts[:, :, None]
        chi_square = (1 / (1 / counts).sum(axis=1)) @ np.square(means[:, 1] - means[:, 0])
        return excess(chi_square / self._rows_per_unit, len(counts))
