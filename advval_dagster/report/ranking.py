"""Each column's importance, as every table and chart gives it."""

from typing import NamedTuple

from advval_dagster.result import Result


class RankedColumn(NamedTuple):
    """One culprit can hide the next, so a culprit's importance is measured without those before it.

    Attributes:
        error: The standard error, which is known only where no culprit was removed first.
        removed_first: How many culprits were removed before it was measured.
    """

    column: str
    importance: float
    error: float | None
    is_culprit: bool = False
    removed_first: int = 0


def ranking(result: Result) -> list[RankedColumn]:
    """The culprits in the order in which they were found, then the other columns by importance."""
    errors = {entry.column: entry.error for entry in result.importances}
    culprits = {
        culprit.column: RankedColumn(
            culprit.column,
            culprit.importance,
            None if place else errors.get(culprit.column),
            is_culprit=True,
            removed_first=place,
        )
        for place, culprit in enumerate(result.culprits)
    }
    others = (entry for entry in result.importances if entry.column not in culprits)
    return [*culprits.values(), *(RankedColumn(e.column, e.importance, e.error) for e in others)]
