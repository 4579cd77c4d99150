"""Differences that are reported, and change no verdict."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.dtypes import type_family
from advval_dagster.engine.explain.shift import describe_shift
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.distances import shares_of
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result import TargetShift, TypeChange
from advval_dagster.settings import MIN_ROWS

MIN_LABELLED_ROWS = 10
# A rare class can double with no share moving far. The limit allows for a thousand classes.
CLASS_Z, CLASS_CHANGE = z_limit(0.005 / 1000), 0.25


def type_changes(splits: Splits) -> Iterator[TypeChange]:
    """Columns whose values may agree, and whose type may still break a model."""
    if splits.train.is_text or splits.test.is_text:
        return
    for name, column in splits.columns.items():
        if column is splits.target or name in (*splits.lost_columns, *splits.new_columns):
            continue
        sides = splits.train.columns[name], splits.test.columns[name]
        if sides[0].dtype == sides[1].dtype != "object":
            continue
        train, test = map(type_family, sides)
        if train and test and train != test:
            yield TypeChange(column=name, train_type=train, test_type=test)


def target_shift(splits: Splits) -> TargetShift | None:
    if splits.target is None:
        return None
    sides = Marginals.of(splits.target, splits.sample).without(MISSING)
    if sides.sizes.min() < MIN_LABELLED_ROWS:
        return None
    totals = sides.counts.sum(axis=0)
    pooled, change = shares_of(totals), np.abs(sides.shares[1] - sides.shares[0])
    by_chance = CLASS_Z * sides.noise * np.sqrt(pooled * (1 - pooled))
    moved = (change > np.maximum(by_chance, CLASS_CHANGE * pooled)) & (totals >= MIN_ROWS)
    if sides.match() and not moved.any():
        return None
    return TargetShift(column=splits.target.name, explanation=describe_shift(sides))
