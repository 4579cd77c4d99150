"""One feature for many columns that each moved a little, which trees are slow to add up."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from scipy.stats import false_discovery_control

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.binning import BINS, BINS_PER_LOG_ODDS, Codes, log_odds_bins
from advval_dagster.engine.model.contrasts import ContrastMatrix, Contrasts

FALSE_DISCOVERIES = 0.25  # generous, since a column taken by mistake only adds a little noise
MIN_COLUMNS = 3  # trees add up two by themselves
MAX_TERMS = 512  # the cost grows with their cube
# The ridge: a floor for contrasts that repeat each other, and more as terms outnumber rows.
LEAST_RIDGE, RIDGE_PER_TERM = 0.05, 4
MAX_SEPARATION = BINS / BINS_PER_LOG_ODDS / 2  # in log odds: keeps both sides within the bins


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Fisher's linear discriminant. Each term gives a column's log odds, by slot."""

    terms: list[tuple[Contrasts, np.ndarray]]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(contrasts.order.columns[0] for contrasts, _ in self.terms)

    def bins(self, codes: Codes) -> np.ndarray:
        parts = [part.take(of.slots(codes)) for of, part in self.terms]
        return log_odds_bins(np.sum(parts, axis=0))


def linear_discriminant(matrix: ContrastMatrix, columns: set[Column]) -> Discriminant | None:
    """None unless several of `columns` seem to have moved."""
    shifts = (matrix.means[1] - matrix.means[0]) / matrix.spreads
    offered = np.flatnonzero(np.repeat([column in columns for column in matrix.columns], 2))
    offered = offered[np.argsort(-np.abs(shifts[offered]), kind="stable")]
    p_values = 2 * ndtr(-np.abs(shifts[offered]) / matrix.noise)
    moved = offered[false_discovery_control(p_values) <= FALSE_DISCOVERIES][:MAX_TERMS]
    places = np.unique(moved // 2)
    if len(places) < MIN_COLUMNS:
        return None
    scaled = matrix.values[moved] / matrix.spreads[moved, None]
    ridge = LEAST_RIDGE + RIDGE_PER_TERM * len(moved) / scaled.shape[1]
    covariance = scaled @ scaled.T / scaled.shape[1] + ridge * np.eye(len(moved))
    slopes = np.linalg.solve(covariance, shifts[moved])
    slopes /= max(1, slopes @ shifts[moved] / MAX_SEPARATION)
    weights = np.zeros(len(shifts), np.float32)
    weights[moved] = slopes / matrix.spreads[moved]
    centres = matrix.means.mean(axis=0)
    terms = []
    for place in places:
        of, own = matrix.contrasts[matrix.columns[place]], slice(2 * place, 2 * place + 2)
        terms.append((of, weights[own] @ (of.table - centres[own, None])))
    return Discriminant(terms)
