"""How each column stood in each recent period: by its history, and by the gate's own verdicts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advval_dagster.engine.checks import LOAD_CHECK
from advval_dagster.report.columns import compared
from advval_dagster.result import Mark, Result, Verdict

MOST_PERIODS = 28
LOAD = None  # in place of a column's name
QUIET = (None, "pass", Mark.UNKNOWN, Mark.USUAL)

Cells = Mapping[str | None, Mark | Verdict | None]


class EarlierResult(NamedTuple):
    """What a gate found in a partition or a run before this one.

    Attributes:
        result: None if it reached no verdict there.
        start: For a partition, its first moment, as in `2027-03-01 06:00`.
    """

    name: str
    result: Result | None
    start: str | None = None


class Grid(NamedTuple):
    """`rows` are the load and the columns, the worst first. Test's is the last of `periods`."""

    rows: list[str | None]
    periods: list[tuple[str, Cells]]


def grid_of(result: Result, name: str | None = None, earlier: Sequence[EarlierResult] = ()) -> Grid:
    """`name` is test's. From the first of the `earlier` on, verdicts replace the history."""
    columns, recent = compared(result), result.periods.recent if result.periods else ()
    is_one_period = bool(recent and result.periods and result.periods.test_periods == 1)
    past: list[tuple[str, Cells]] = [
        (period, {one.column: Mark(one.recent[at]) for one in columns if one.recent})
        for at, period in enumerate(recent[:-1] if is_one_period else recent)
    ]
    if earlier and (start := earlier[0].start):
        past = [(period, cells) for period, cells in past if period < start[: len(period)]]
    judged = [(one.name, _verdicts(one.result) if one.result else {}) for one in earlier]
    own = _verdicts(result)
    periods = [*past, *judged, (name or (recent[-1] if is_one_period else "test"), own)]
    periods = periods[-MOST_PERIODS:]

    def calm(row: str | None) -> tuple[bool, bool, bool]:
        was_calm = all(cells.get(row) in QUIET for _, cells in periods)
        return row is not LOAD, own[row] in (None, "pass"), was_calm

    return Grid(sorted(own, key=calm), periods)


def _verdicts(result: Result) -> Cells:
    load = [(LOAD, check.verdict) for check in result.checks if check.name == LOAD_CHECK]
    return dict([*load, *((one.column, one.verdict) for one in compared(result))])
