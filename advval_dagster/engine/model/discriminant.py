"""One feature for many columns that each moved a little, which trees are slow to add up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.binning import BINS, BINS_PER_LOG_ODDS, Codes, log_odds_bins
from advval_dagster.engine.model.contrasts import ContrastMatrix, Contrasts
from advval_dagster.engine.stats.significance import discoveries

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


def linear_discriminant(
    z_scores: Mapping[Column, np.ndarray], matrix_of: Callable[[list[Column]], ContrastMatrix]
) -> Discriminant | None:
    """None unless several columns seem to have moved, by the `z_scores` of their contrasts."""
    z, columns = np.abs(np.concatenate(list(z_scores.values()))), list(z_scores)
    order = np.argsort(-z, kind="stable")
    moved = order[: min(discoveries(2 * ndtr(-z[order]), FALSE_DISCOVERIES), MAX_TERMS)]
    places, among_moved = np.unique(moved // 2, return_inverse=True)
    if len(places) < MIN_COLUMNS:
        return None
    matrix, moved = matrix_of([columns[place] for place in places]), 2 * among_moved + moved % 2
    scaled, shifts = matrix.values[moved] / matrix.spreads[moved, None], matrix.shifts[moved]
    ridge = LEAST_RIDGE + RIDGE_PER_TERM * len(moved) / scaled.shape[1]
    covariance = scaled @ scaled.T / scaled.shape[1] + ridge * np.eye(len(moved))
    slopes = np.linalg.solve(covariance, shifts)
    slopes /= max(1, slopes @ shifts / MAX_SEPARATION)
    weights = np.zeros(len(matrix.shifts), np.float32)
    weights[moved] = slopes / matrix.spreads[moved]
    centres = matrix.means.mean(axis=0)
    terms = []
    for place, of in enumerate(matrix.contrasts.values()):
        own = slice(2 * place, 2 * place + 2)
        terms.append((of, weights[own] @ (of.table - centres[own, None])))
    return Discriminant(terms)
