"""A segment in words, and as a result holds it."""

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, Quantity
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.result import Where

# By which ends a range has: a lower one, an upper one, both, or both and the same.
DATE_RANGES = ("since {low}", "until {high}", "from {low} to {high}", "on {low}")
NUMBER_RANGES = ("at least {low}", "at most {high}", "{low} to {high}", "{low}")


def condition(segment: Segment) -> str:
    column = segment.column
    name = column.name if column.name.isidentifier() else repr(column.name)
    if segment.ends is None:
        names = (level_name(column, level) for level in np.flatnonzero(segment.levels).tolist())
        return f"where {name} is {' or '.join(filter(None, names))}"
    low, high = (None if end is None else _spoken(column, end) for end in segment.ends)
    if low is None and high is None:
        return f"where {name} is not missing"
    form = [high is None, low is None, low != high, True].index(True)
    if column.kind is DATE:
        return f"{DATE_RANGES[form].format(low=low, high=high)} by {name}"
    return f"where {name} is {NUMBER_RANGES[form].format(low=low, high=high)}"


def where(segment: Segment) -> Where:
    column = segment.column
    if segment.ends is not None:
        low, high = (None if end is None else _stored(column, end) for end in segment.ends)
        return Where(column=column.name, range=(low, high))
    values = [_value(column, level) for level in np.flatnonzero(segment.levels).tolist()]
    return Where(column=column.name, values=tuple(values))


def _spoken(column: Column, value: float) -> str:
    assert isinstance(column.kind, Quantity)
    if column.kind is DATE:
        return DATE.spoken(value)
    return column.kind.format(value, step=abs(value) * 1e-7)


def _stored(column: Column, value: float) -> float | str:
    if column.kind is DATE:
        return DATE.format(value)
    if not np.isfinite(value):
        return str(value)
    return float(f"{value:.7g}") if column.narrowed and value % 1 else float(value)


def _value(column: Column, level: int) -> float | str | None:
    if level == MISSING:
        return None
    if level > len(column.numbers):
        return column.label(level)
    return _stored(column, float(column.numbers[level - 1]))
