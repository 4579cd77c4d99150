"""What a detector gives."""

from dataclasses import dataclass
from enum import Enum, auto

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.model.elimination import Partner
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.unseen import Unseen
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import Segment


class Signal(Enum):
    """The kinds of evidence. Each has a row in the table of `decide.py`."""

    UNSEEN_VALUES = auto()  # values that the baseline never holds, and that do not continue it
    NEW_GAPS = auto()  # missing values in a column that was always filled
    RELABELLED = auto()  # a label that took over the rows of one that vanished
    ALTERED_COLUMN = auto()  # rescaled, rounded, cut, frozen or swapped, and its relatives are not
    BROKEN_LOAD = auto()  # doubled, cut short, stale or without a column
    LARGE_SHIFT = auto()  # an AUC above its threshold, or a column far outside its history
    SMALL_SHIFT = auto()  # somewhat outside; a label that is new or gone; a new column
    MORE_GAPS = auto()  # more missing values in a column that always had some


@dataclass(frozen=True)
class Evidence:
    """One way in which a column of test differs from its baseline.

    Attributes:
        sides: The column's values in the rows that were examined.
        pattern: What they show, if the detector saw one.
        segment: Where in test the difference lies.
        is_within: Whether `sides` and `pattern` speak of the segment alone.
        departure: The statistic that left its band, where there is a history.
        partner: The column in whose company the classifier found it.
    """

    signal: Signal
    sides: Marginals
    pattern: Pattern | None = None
    segment: Segment | None = None
    is_within: bool = False
    departure: Departure | None = None
    partner: Partner | None = None

    @property
    def column(self) -> Column:
        return self.sides.column

    @property
    def is_in_train(self) -> bool:
        """Whether it is train that holds the foreign values."""
        return isinstance(self.pattern, Unseen) and not self.pattern.side

    @property
    def segment_share(self) -> float:
        """The segment's share of test."""
        is_test = self.sides.sample.is_test
        return 1.0 if self.segment is None else float(self.segment.rows[is_test].mean())

    @property
    def share(self) -> float:
        """The share of its side's rows that the difference concerns."""
        examined = self.segment_share if self.is_within or self.pattern is None else 1.0
        return examined * (self.pattern.share if self.pattern else 1.0)
