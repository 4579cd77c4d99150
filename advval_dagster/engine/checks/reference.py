"""What each column of test is set beside. In a random split, that is all of train."""

from collections.abc import Collection

from advval_dagster.engine.causes.catalogue import find_cause
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.inquiry import Inquiry
from advval_dagster.engine.checks.segment_search import Difference
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.splits import Splits

STEADY_KEY = 0.1  # a column that moved by more than this distance names no segment


class Reference:
    """A subclass chooses other rows, and may ask for more evidence.

    Attributes:
        sides: Of the compared and the waived columns, by name.
    """

    def __init__(self, splits: Splits) -> None:
        columns = [*splits.sample.columns, *splits.waived]
        self.sides = {column.name: Marginals.of(column, splits.sample) for column in columns}
        self._splits, self._columns = splits, splits.columns

    def examine(self, name: str) -> tuple[Marginals, Finding | None]:
        return self.sides[name], find_cause(self.sides[name])

    def inquiry(self, broken: Collection[str]) -> Inquiry:
        target, time = (
            own and self._columns[own.name] for own in (self._splits.target, self._splits.time)
        )
        witnesses = [self._columns[name] for name in self.sides if name not in broken]
        is_test = next(iter(self.sides.values())).sample.is_test
        if target and all(target.codes[side].any() for side in (is_test, ~is_test)):
            witnesses.append(target)
        return Inquiry(witnesses, time)

    def completed(self, blames: dict[str, Blame]) -> dict[str, Blame]:
        """With whatever else is known against the columns."""
        return blames

    def searched(self) -> dict[str, Marginals]:
        """For the search of segments, in which all columns have the same rows."""
        return self.sides

    def is_steady(self, sides: Marginals) -> bool:
        return sides.order_distance <= sides.sampling_tolerance + STEADY_KEY

    def blame_in(self, difference: Difference, inquiry: Inquiry) -> Blame | None:
        return inquiry.blame_in(self.searched()[difference.column.name], difference.segment)
