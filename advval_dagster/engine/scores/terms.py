"""The columns that moved most, as the terms of a linear model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from advval_dagster.engine.columns.column import MISSING, Column, ranked
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import quantile_bins

# Only a column that moved can make test's score differ from train's, and the cost of a fit grows
# with the square of its terms.
MAX_COLUMNS = 24
MAX_LEVELS = 16  # of a column of labels, the commonest get a term each
KNOTS = np.linspace(0, 1, 5)  # the ranks at which a column's curve may bend
CURVE = 0.4  # the scale of a bend's term, so that a ridge holds it back more than a slope
FAR = 6  # standard deviations; a value beyond them must not decide a fit


def most_moved(columns: Sequence[Column], is_test: np.ndarray) -> list[Column]:
    """By the largest gap between the sides' cumulative shares."""
    if len(columns) <= MAX_COLUMNS:
        return list(columns)
    signs = np.where(is_test, 1 / is_test.sum(), -1 / (~is_test).sum())
    gaps = [np.ptp(np.cumsum(np.bincount(column.codes, signs))) for column in columns]
    return [columns[at] for at in np.argsort(gaps, kind="stable")[-MAX_COLUMNS:]]


def column_terms(columns: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """By row and term. Each term is centred, and its spread says how freely a ridge may use it."""
    parts: list[np.ndarray] = [np.empty((len(rows), 0), np.float32)]
    for column in columns:
        codes = column.codes[rows]
        counts = np.bincount(codes, minlength=column.levels)
        if column.kind is LABEL or len(column.numbers) <= 2:
            levels = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
            parts.append(standardized(codes[:, None] == levels) * CURVE)
        else:
            parts.append(number_terms(column.level_values()[codes]))
            if counts[MISSING]:
                parts.append(standardized(codes[:, None] == MISSING))
    return np.hstack(parts)


def number_terms(values: np.ndarray) -> np.ndarray:
    """A slope in the values, a slope in their ranks, and a curve. A gap counts as the median."""
    numbers, places = ranked(np.where(np.isfinite(values), values, np.nan))
    if len(numbers) < 2:
        return np.empty((len(values), 0), np.float32)
    counts = np.bincount(places)
    ranks = np.append(0.5, (np.cumsum(counts[1:]) - counts[1:] / 2) / counts[1:].sum())
    sizes = numbers / np.abs(numbers).max()  # whose squares cannot overflow
    sizes = np.append(np.interp(0.5, ranks[1:], sizes), sizes)
    bends = np.maximum(1 - np.abs(ranks[:, None] - KNOTS) / KNOTS[1], 0)
    terms = standardized(np.column_stack([sizes, ndtri(ranks), bends]), counts).clip(-FAR, FAR)
    terms[:, 2:] *= CURVE
    return terms[places]


def rank_bins(values: np.ndarray) -> np.ndarray:
    """As trees take them."""
    levels = ranked(values)[1]
    return quantile_bins(np.bincount(levels))[levels]


def standardized(terms: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """With mean 0 and spread 1, or else 0 throughout. Each row stands for `counts` rows."""
    shares = np.full(len(terms), 1 / len(terms)) if counts is None else counts / counts.sum()
    centred = terms - shares @ terms
    spreads = np.sqrt(shares @ centred**2)
    return (centred / np.where(np.ptp(centred, axis=0) * spreads > 0, spreads, np.inf)).astype("f4")
