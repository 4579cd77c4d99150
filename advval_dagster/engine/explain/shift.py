"""Describe a difference that no cause explains."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import LABEL, NUMBER, Quantity
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.explain.contents import UNEXPLAINED_VECTORS, describe_contents
from advval_dagster.engine.model.elimination import Partner
from advval_dagster.engine.sample.marginals import FEW_VALUES, NOTABLE_SHARE, Marginals
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.engine.stats.significance import ks_limit
from advval_dagster.result.wording import percent

LEAST_ASSOCIATION = 0.05
# The order is described unless something derived differs this many times as much.
DERIVED_RATIO = 1.4


def changed_relation(sides: Marginals, partner: Partner) -> str | None:
    """For a column that the classifier needs, though it is unchanged alone."""
    if not sides.match() or sides.order_distance > ks_limit(0.001) * sides.noise:
        return None
    if describe_contents(sides):
        return None
    name, is_test = partner.column.name, sides.sample.is_test
    train, test = (_association(sides.column, partner.column, rows) for rows in (~is_test, is_test))
    if max(train, test) < LEAST_ASSOCIATION:
        return f"its own values are as before, but not its relation to columns such as {name!r}."
    change = "relates differently to"
    if test < train / 2 or train < test / 2:
        change = "no longer follows" if test < train else "now follows"
    doubt = " The data cannot tell which of the two is at fault." if partner.is_as_likely else ""
    return (
        f"its own values are as before, but it {change} {name!r}: "
        f"their association is {train:.2f} in train and {test:.2f} in test.{doubt}"
    )


def only_gaps(sides: Marginals) -> str | None:
    """None unless the share of missing values is all that differs."""
    if not sides.share_moved(MISSING) or not sides.without(MISSING).match():
        return None
    train, test = map(percent, sides.shares[:, MISSING])
    return f"{train} missing in train, {test} in test."


def describe_shift(sides: Marginals) -> str:
    """The quantiles or shares that moved most."""
    parts = []
    if sides.share_moved(MISSING):
        train, test = map(percent, sides.shares[:, MISSING])
        parts.append(f"{train} is missing in train and {test} in test")
    filled = sides.without(MISSING)
    if within := describe_contents(filled):
        parts += within
    elif isinstance(sides.column.contents, Vectors):
        parts = parts or [UNEXPLAINED_VECTORS]
    else:
        parts += _moved_values(sides, filled)
    return "; ".join(parts or ["its rare values, or the words in them, differ"]) + "."


def _moved_values(sides: Marginals, filled: Marginals) -> Iterator[str]:
    column, changes = sides.column, np.abs(filled.shares[1] - filled.shares[0])
    derived, in_derived = filled.most_changed_derived()
    in_order = value_distance(*filled.values()) if len(column.numbers) > FEW_VALUES else 0
    others = max(changes.max(), in_derived / DERIVED_RATIO, filled.total_variation() / 2)
    if in_order > others and (text := _quantiles(*filled.values(), column)):
        yield text
    elif derived is not None and in_derived > max(sides.tolerance, 2 * changes.max()):
        train, test = (NUMBER.format(own.mean()) for own in filled.values(column.derived[derived]))
        yield f"its {derived} averages {train} in train and {test} in test"
    else:
        unseen = sides.shares[1, 1:] @ (sides.counts[0, 1:] == 0)
        if unseen > sides.singleton_share + NOTABLE_SHARE:
            yield f"{percent(unseen)} of test has values that train's sample lacks"
        for level in np.argsort(-changes, kind="stable")[: 1 if column.levels <= 3 else 2]:
            name = level_name(column, level) or (
                "one value" if changes[level] > NOTABLE_SHARE else None
            )
            train, test = map(percent, sides.shares[:, level])
            if name and train != test:
                yield f"{name} is {train} of train and {test} of test"


def _quantiles(train: np.ndarray, test: np.ndarray, column: Column) -> str | None:
    """The outer deciles and the median; or the quartiles, if only those differ."""
    assert isinstance(column.kind, Quantity)
    for low, high in ((10, 90), (25, 75), (2, 98)):
        old, new = (np.percentile(own, [low, 50, high], method="nearest") for own in (train, test))
        step = float(np.abs(new / 4 - old / 4).max())
        before, after = (
            ", ".join(column.kind.format(value, step) for value in side) for side in (old, new)
        )
        if before != after:
            which = f"{low}{'nd' if low == 2 else 'th'}, 50th and {high}th"
            return f"its {which} percentiles are {before} in train and {after} in test"
    return None


def _association(first: Column, second: Column, rows: np.ndarray) -> float:
    """Cramer's V on coarse values, corrected for bias: 0 if unrelated, 1 if one fixes the other."""
    cells = []
    for column in (first, second):
        coarse = np.arange(column.levels)
        if column.kind is not LABEL and column.levels > FEW_VALUES:
            coarse = (np.cumsum(column.counts) - column.counts // 2 - 1) * 4 // len(column.codes)
        cells.append(np.unique(coarse[column.codes[rows]], return_inverse=True)[1])
    one, other = cells
    sizes = one.max() + 1, other.max() + 1
    pairs, counts = np.unique(one * sizes[1] + other, return_counts=True)
    expected = np.bincount(one)[pairs // sizes[1]] * np.bincount(other)[pairs % sizes[1]]
    by_chance = (sizes[0] - 1) * (sizes[1] - 1) / (len(one) - 1)
    beyond = max(0, np.sum(counts**2 / expected) - 1 - by_chance)
    return float(np.sqrt(min(1, beyond / max(min(sizes) - 1 - by_chance, 1))))
