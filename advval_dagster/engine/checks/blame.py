"""What a check holds against a column, and that as a result's culprit."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.checks.history.departures import Departure
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, Quantity
from advval_dagster.engine.columns.precision import DAY
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.result import Verdict, Where
from advval_dagster.result.wording import percent

WHOLE_DAYS_FROM = 3 * DAY  # a shorter stretch of time is given to the minute


@dataclass(frozen=True)
class Blame:
    """A finding, once it has been followed up.

    Attributes:
        sides: The rows that show it best.
        verdict: "pass" if it only explains a difference, should another check object to that.
        segment, segment_share: Where its rows are, and that segment's share of test.
        is_within: Whether the finding speaks of the segment alone, and not of all of test.
        departure: The series that shows it, where there is a history.
    """

    sides: Marginals
    finding: Finding
    verdict: Verdict
    defect: bool = False
    segment: Segment | None = None
    segment_share: float = 1.0
    is_within: bool = True
    departure: Departure | None = None

    @property
    def column(self) -> Column:
        return self.sides.column

    @property
    def share(self) -> float:
        """Of test's rows that are hit."""
        return self.finding.share * (self.segment_share if self.is_within else 1)

    @property
    def explanation(self) -> str:
        text = self.finding.explanation
        if self.segment is None:
            return text
        place = f"{_condition(self.segment)} ({percent(self.segment_share)} of test)"
        return f"{place}: {text}" if self.is_within else f"{text} Those rows lie {place}."

    @property
    def where(self) -> Where | None:
        if (segment := self.segment) is None:
            return None
        column = segment.column
        if segment.is_range:
            low, high = (None if end is None else _stored(column, end) for end in _ends(segment))
            return Where(column=column.name, range=(low, high))
        values = [_value(column, level) for level in np.flatnonzero(segment.levels).tolist()]
        return Where(column=column.name, values=tuple(values))


def _condition(segment: Segment) -> str:
    column = segment.column
    name = column.name if column.name.isidentifier() else repr(column.name)
    if not segment.is_range:
        names = (level_name(column, level) for level in np.flatnonzero(segment.levels).tolist())
        return f"where {name} is {' or '.join(filter(None, names))}"
    low, high = (None if end is None else _spoken(column, end) for end in _ends(segment))
    if column.kind is DATE:
        stretch = (
            f"since {low}"
            if high is None
            else f"until {high}"
            if low is None
            else f"from {low} to {high}"
        )
        return f"{f'on {low}' if low == high else stretch} by {name}"
    limits = (
        f"at least {low}"
        if high is None
        else f"at most {high}"
        if low is None
        else f"{low} to {high}"
    )
    return f"where {name} is {low if low == high else limits}"


def _ends(segment: Segment) -> tuple[float | None, float | None]:
    """An end that is the column's own is left open: it would show one row's extreme."""
    numbers = segment.column.numbers
    inside = np.flatnonzero(segment.levels[1 : 1 + len(numbers)])
    ends = numbers[inside[[0, -1]]]
    if segment.column.kind is DATE:
        step = DAY if ends[1] - ends[0] >= WHOLE_DAYS_FROM else 60
        ends = ends // step * step
    low, high = ends.tolist()
    finite = np.flatnonzero(np.isfinite(numbers))
    return low if inside[0] > finite[0] else None, high if inside[-1] < finite[-1] else None


def _spoken(column: Column, value: float) -> str:
    assert isinstance(column.kind, Quantity)
    if column.kind is DATE:
        return DATE.spoken(value)
    return column.kind.format(value, step=1 if value.is_integer() else 0)


def _stored(column: Column, value: float) -> float | str:
    if column.kind is DATE:
        return DATE.format(value)
    return (
        float(f"{value:.7g}")
        if column.narrowed and not value.is_integer()
        else value
        if np.isfinite(value)
        else str(value)
    )


def _value(column: Column, level: int) -> float | str | None:
    if level == MISSING:
        return None
    if level > len(column.numbers):
        return column.label(level)
    return _stored(column, float(column.numbers[level - 1]))
