"""Describe a difference that no cause explains."""

import numpy as np

from advval_dagster.engine.causes.contents import UNEXPLAINED_VECTORS, describe_contents
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import LABEL, NUMBER, Quantity
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.engine.stats.significance import ks_limit
from advval_dagster.result.wording import percent

LEAST_ASSOCIATION = 0.05
FEW_NUMBERS, MANY_LEVELS, NOTABLE = 8, 20, 0.05
# The order is described unless something derived differs this many times as much.
DERIVED_RATIO = 1.4


def changed_relation(sides: Marginals, partner: Column) -> Finding | None:
    """For a column that the classifier needs, though it is unchanged alone."""
    if not sides.match() or sides.order_distance > ks_limit(0.001) * sides.noise:
        return None
    if describe_contents(sides):
        return None
    return Finding("relation", _relation(sides.column, partner, sides.sample))


def describe_shift(sides: Marginals) -> str:
    """The quantiles or shares that moved most."""
    column = sides.column
    parts = []
    if sides.share_moved(MISSING):
        train, test = map(percent, sides.shares[:, MISSING])
        parts.append(f"{train} is missing in train and {test} in test")
    filled = sides.without(MISSING)
    if within := describe_contents(filled):
        return "; ".join(parts + within) + "."
    if isinstance(column.contents, Vectors):
        return "; ".join(parts or [UNEXPLAINED_VECTORS]) + "."
    changes = np.abs(filled.shares[1] - filled.shares[0])
    derived, in_derived = filled.most_changed_derived()
    in_order = value_distance(*filled.values()) if len(column.numbers) > FEW_NUMBERS else 0
    if in_order > changes.max() and in_order >= max(
        in_derived / DERIVED_RATIO, filled.total_variation() / 2
    ):
        parts.append(_quantiles(*filled.values(), column))
    elif derived is not None and in_derived > max(sides.tolerance, 2 * changes.max()):
        train, test = (
            NUMBER.format(side.mean()) for side in filled.values(filled.column.derived[derived])
        )
        parts.append(f"its {derived} averages {train} in train and {test} in test")
    else:
        is_varied = column.levels > MANY_LEVELS and not column.contents
        if is_varied and (turnover := filled.total_variation()) > NOTABLE:
            parts.append(f"about {percent(turnover)} of its rows have moved to other values")
        for level in np.argsort(-changes, kind="stable")[: 1 if column.levels <= 3 else 2]:
            name = level_name(column, level) or ("one value" if changes[level] > NOTABLE else None)
            if name and changes[level]:
                train, test = map(percent, sides.shares[:, level])
                parts.append(f"{name} is {train} of train and {test} of test")
    return (
        "; ".join(parts or ["its rare values, or the words in them, differ between the sides"])
        + "."
    )


def _quantiles(train: np.ndarray, test: np.ndarray, column: Column) -> str:
    assert isinstance(column.kind, Quantity)
    old, new = (np.quantile(side, [0.1, 0.5, 0.9], method="nearest") for side in (train, test))
    step = float(np.abs(new / 4 - old / 4).max())
    before, after = (
        ", ".join(column.kind.format(value, step) for value in side) for side in (old, new)
    )
    return f"its 10th, 50th and 90th percentiles are {before} in train and {after} in test"


def _relation(column: Column, partner: Column, sample: Sample) -> str:
    train, test = (_association(column, partner, sample.is_test == side) for side in (False, True))
    if max(train, test) < LEAST_ASSOCIATION:
        return f"unchanged alone, but it differs together with others, among them {partner.name!r}."
    change = "relates differently to"
    if test < train / 2 or train < test / 2:
        change = "no longer follows" if test < train else "now follows"
    return (
        f"unchanged alone, but it {change} {partner.name!r}: "
        f"their association is {train:.2f} in train and {test:.2f} in test."
    )


def _association(first: Column, second: Column, rows: np.ndarray) -> float:
    """Cramer's V on coarse values, corrected for bias: 0 if unrelated, 1 if one fixes the other."""
    cells = []
    for column in (first, second):
        coarse = np.arange(column.levels)
        if column.kind is not LABEL and column.levels > FEW_NUMBERS:
            coarse = (np.cumsum(column.counts) - column.counts // 2 - 1) * 4 // len(column.codes)
        cells.append(np.unique(coarse[column.codes[rows]], return_inverse=True)[1])
    one, other = cells
    sizes = one.max() + 1, other.max() + 1
    pairs, counts = np.unique(one * sizes[1] + other, return_counts=True)
    expected = np.bincount(one)[pairs // sizes[1]] * np.bincount(other)[pairs % sizes[1]]
    by_chance = (sizes[0] - 1) * (sizes[1] - 1) / (len(one) - 1)
    beyond = max(0, np.sum(counts**2 / expected) - 1 - by_chance)
    return float(np.sqrt(min(1, beyond / max(min(sizes) - 1 - by_chance, 1))))
