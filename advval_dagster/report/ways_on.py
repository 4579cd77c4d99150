"""The decisions that let a stopped pipeline go on without giving up a column."""

from collections.abc import Iterator
from datetime import timedelta

from advval_dagster.result import Result
from advval_dagster.settings import WHOLE_TABLE

SUGGESTED_WAIVER = timedelta(days=14)  # long enough to mend a source, and short enough to return


def decision_advice(result: Result) -> Iterator[str]:
    """Each gives its setting whole, with the entries that are there already."""
    if result.verdict != "fail":
        return
    loads = [fault for fault in result.load_faults if fault.verdict == "fail"]
    days = {culprit.column: culprit.since for culprit in result.culprits}
    kinds = {one.column: one.kind if one.defect else None for one in result.culprits}
    if loads and result.periods:
        # Lost times, and a period that came again, are no change that a history could start from.
        has_start = result.periods.train_periods and all(one.kind != "times" for one in loads)
        days = {WHOLE_TABLE: loads[0].since if has_start else None}
        kinds[result.periods.column] = "load"
    if days and all(days.values()):
        entries = result.settings.get("new_normal", {}) | {n: str(day) for n, day in days.items()}
        yield (
            "If the change is intended and will last, make it the new normal: rerun with "
            f"new_normal={entries!r}"
        )
    if result.judged_on is None:  # it was stored without its day, from which a waiver would count
        return
    until = str(result.judged_on + SUGGESTED_WAIVER)
    waivers = {
        name: {"until": until, "kind": kind} if kind else until for name, kind in kinds.items()
    }
    if waivers:
        entries = result.settings.get("accept", {}) | waivers
        yield f"To allow only this, for the next two weeks, rerun with accept={entries!r}"
