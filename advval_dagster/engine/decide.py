"""From evidence and settings to a verdict. The manual prints this table."""

from typing import NamedTuple

from advval_dagster.engine.detect.evidence import Signal
from advval_dagster.result import Verdict, Waiver
from advval_dagster.settings import Cause, Settings


class Row(NamedTuple):
    """What a signal means.

    Attributes:
        severity: Its verdict, before `on_drift` and `accept`.
        fails_from: If it takes a certain size to fail: pairs of a share of the rows and a number
            of rows, of which it must reach one. Below them it warns.
        counts_from: The share of the rows below which it passes.
    """

    is_defect: bool
    severity: Verdict
    fails_from: tuple[tuple[float, int], ...] = ((0, 0),)
    counts_from: float = 0


SOME_ROWS = ((0.001, 20), (0.05, 5))
TABLE = {
    Signal.UNSEEN_VALUES: Row(is_defect=True, severity="fail", fails_from=SOME_ROWS),
    Signal.NEW_GAPS: Row(is_defect=True, severity="fail", fails_from=SOME_ROWS, counts_from=0.02),
    Signal.RELABELLED: Row(is_defect=True, severity="fail", fails_from=SOME_ROWS),
    Signal.ALTERED_COLUMN: Row(is_defect=True, severity="fail"),
    Signal.BROKEN_LOAD: Row(is_defect=True, severity="fail"),
    Signal.LARGE_SHIFT: Row(is_defect=False, severity="fail"),
    Signal.SMALL_SHIFT: Row(is_defect=False, severity="warn"),
    Signal.MORE_GAPS: Row(is_defect=False, severity="pass"),  # `no_new_gaps` reports it
}


class Ruling(NamedTuple):
    """`verdict` is `severity`, unless `on_drift` has turned a failure into a warning."""

    is_defect: bool
    severity: Verdict
    verdict: Verdict


def decide(signal: Signal, settings: Settings, share: float = 1.0, rows: float = 0) -> Ruling:
    """For evidence that concerns this `share` of a side, which is this many `rows`."""
    row = TABLE[signal]
    severity = row.severity
    if share < row.counts_from:
        severity = "pass"
    elif not any(share >= least and round(rows) >= fewest for least, fewest in row.fails_from):
        severity = "warn"
    is_let_through = severity == "fail" and not row.is_defect and settings.on_drift == "warn"
    return Ruling(row.is_defect, severity, "warn" if is_let_through else severity)


def waived(ruling: Ruling, kind: Cause, waiver: Waiver | None) -> Ruling:
    """A waiver covers all of a column's drift, and a defect of the one kind that it names."""
    if waiver is None or waiver.expired or (ruling.is_defect and waiver.kind != kind):
        return ruling
    return Ruling(ruling.is_defect, "pass", "pass")
