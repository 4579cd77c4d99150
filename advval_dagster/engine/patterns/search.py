"""Try every alteration on a column, in any subset of its rows."""

from dataclasses import replace

import numpy as np

from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.patterns import alterations, rescaling
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.patterns.rescaling import MOST_USUAL_IN_PART, Fahrenheit, Rescaled
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample, renumbered
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.result.wording import COMMON


def find_alteration(sides: Marginals) -> Pattern | None:
    """The plainest pattern that concerns all of these rows, and may be a defect."""
    column = sides.column
    if (
        found := alterations.emptied(sides)
        or alterations.frozen(sides)
        or alterations.filled_gaps(sides)
    ):
        return found
    if isinstance(column.contents, Lists):
        return _alteration_of_items(sides)
    if column.kind is LABEL:
        return alterations.truncated(sides)
    return alterations.rounded(sides) or _change_of_unit(sides)


def within(sides: Marginals, segment: Segment) -> Marginals | None:
    """The same column in the segment's rows. None if a side has too few of them."""
    train, test = (rows[segment.rows[rows]] for rows in sides.rows_by_side)
    if segment.column.kind is DATE and not len(train):  # a stretch of test's time
        train = sides.rows_by_side[0]
    if min(len(train), len(test)) < COMMON:
        return None
    usual = sides.usual and min(sides.usual, MOST_USUAL_IN_PART)
    return Marginals.of(sides.column, sides.sample, np.concatenate([train, test]), usual)


def item_sides(sides: Marginals) -> Marginals | None:
    """The items of a column of lists, as a column with a row for each distinct item of each list.
    None if a side has no items."""
    lists, sample = sides.column.contents, sides.sample
    assert isinstance(lists, Lists)
    rows = np.concatenate(sides.rows_by_side)
    held = lists.matrix[sides.column.codes[rows]]
    owners = np.repeat(rows, np.diff(held.indptr))
    is_test = sample.is_test[owners]
    if is_test.all() or not is_test.any():
        return None
    items = replace(lists.items, codes=held.indices.astype(np.intp))
    # The table's other columns share the budget of false alarms.
    spread = Sample(
        sample.columns, is_test, renumbered(sample.clusters[owners]), sample.is_timeline
    )
    return Marginals.of(items, spread, usual=sides.usual)


def _change_of_unit(sides: Marginals) -> Pattern | None:
    found = rescaling.transformed(sides)
    is_unit = isinstance(found, Fahrenheit) or (isinstance(found, Rescaled) and found.is_unit)
    return found if is_unit else None


def _alteration_of_items(sides: Marginals) -> Pattern | None:
    """Related columns speak of rows and not of items, so only a conclusive pattern counts."""
    items = item_sides(sides)
    found = items and find_alteration(items)
    return replace(found, hit=None) if found and found.strength is Strength.CONCLUSIVE else None
