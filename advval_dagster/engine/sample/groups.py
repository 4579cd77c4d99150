"""Entities with several rows: those that `group` names, and a column that looks like one."""

from collections.abc import Collection

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.identifiers import Support, name_support, reads_as_names
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.sample.duplicates import row_patterns
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.matching import occur_in_train
from advval_dagster.engine.sample.sample import one_row_each
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import Groups
from advval_dagster.settings import MIN_ROWS

# In a random split, a value recurs across the sides about as often as within train. With this
# many repeats, chance never leaves under a tenth of that.
MIN_REPEATED_ROWS, MAX_RECURRENCE = 40, 0.1
# Other whole numbers in the same range are other entities; further apart than this, a shift.
MAX_ENTITY_DISTANCE = 0.25


def count_groups(splits: Splits) -> Groups | None:
    group, is_test = splits.group, splits.sample.is_test
    if group is None:
        return None
    named = group.codes != MISSING
    train_rows, test_rows = (np.flatnonzero(named & side) for side in (~is_test, is_test))
    entities = test_rows[np.unique(group.codes[test_rows], return_index=True)[1]]
    shared = None
    if not splits.train.is_baseline:
        found = occur_in_train(splits, [group], row_patterns([group]), entities)
        shared = found.sum() / max(len(entities), 1)
    return Groups(
        column=group.name,
        train=len(np.unique(group.codes[train_rows])),
        test=len(entities),
        shared=shared,
    )


def recommended_group(splits: Splits, broken: Collection[str]) -> str | None:
    """An ID column whose values repeat within each side and hardly ever across."""
    if splits.group is not None:
        return None
    candidates = [*splits.sample.columns, *splits.identifiers]
    most_values = len(splits.sample.is_test) - MIN_REPEATED_ROWS / 2
    for column in sorted(candidates, key=lambda column: column.levels):
        if column.levels <= 2 * MIN_ROWS or column.kind not in (LABEL, NUMBER):
            continue
        if column.name in broken or np.count_nonzero(column.counts) > most_values:
            continue
        sides = Marginals.of(column, splits.sample)
        train, test = sides.counts[:, 1:]
        repeated, across = train[train > 1].sum(), test[train > 0].sum()
        if (
            min(np.count_nonzero(train), np.count_nonzero(test)) >= MIN_ROWS
            and repeated >= MIN_REPEATED_ROWS
            and across / test.sum() < MAX_RECURRENCE * repeated / train.sum()
            and _could_name_entities(sides)
        ):
            records = one_row_each(row_patterns(list(splits.columns.values())))
            if np.bincount(column.codes[records])[1:].max() > 1:  # not mere duplicates
                return column.name
    return None


def _could_name_entities(sides: Marginals) -> bool:
    column = sides.column
    if name_support(column.name) == Support.STRONG:
        return True
    if column.kind is LABEL:
        return reads_as_names(column)
    whole = (column.numbers == np.floor(column.numbers)).all()
    return bool(whole and sides.order_distance < MAX_ENTITY_DISTANCE)
