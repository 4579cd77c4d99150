"""What each column of test is set beside. In a random split, that is all of train."""

from collections.abc import Collection, Mapping

from advval_dagster.engine.causes.catalogue import find_cause
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.inquiry import Inquiry
from advval_dagster.engine.checks.segment_search import Difference
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.on_demand import OnDemand
from advval_dagster.engine.sample.splits import Splits

STEADY_KEY = 0.1  # a column that moved by more than this distance names no segment


class Reference:
    """A subclass chooses other rows, and may ask for more evidence.

    Attributes:
        columns: Every column that was read, by name.
        sides: Of the compared and the waived columns, by name.
    """

    def __init__(self, splits: Splits) -> None:
        self._splits, self.columns, self._sample = splits, splits.columns, splits.sample
        names = [column.name for column in (*splits.sample.columns, *splits.waived)]
        self.sides = OnDemand(names, self._sides_of)

    def examine(self, name: str) -> tuple[Marginals, Finding | None]:
        return self.sides[name], find_cause(self.sides[name])

    def inquiry(self, broken: Collection[str]) -> Inquiry:
        target, time = (
            own and self.columns[own.name] for own in (self._splits.target, self._splits.time)
        )
        witnesses = [self.columns[name] for name in self.sides if name not in broken]
        is_test = self._sample.is_test
        if target and all(target.codes[side].any() for side in (is_test, ~is_test)):
            witnesses.append(target)
        return Inquiry(witnesses, time)

    def completed(self, blames: dict[str, Blame]) -> dict[str, Blame]:
        """With whatever else is known against the columns."""
        return blames

    def searched(self) -> Mapping[str, Marginals]:
        """For the search of segments, in which all columns have the same rows."""
        return self.sides

    def is_steady(self, sides: Marginals) -> bool:
        return sides.order_distance <= sides.sampling_tolerance + STEADY_KEY

    def blame_in(self, difference: Difference, inquiry: Inquiry) -> Blame | None:
        return inquiry.blame_in(self.searched()[difference.column.name], difference.segment)

    def _sides_of(self, name: str) -> Marginals:
        return Marginals.of(self.columns[name], self._sample)
