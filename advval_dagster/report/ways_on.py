"""The decisions that let a stopped pipeline go on without giving up a column."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from advval_dagster.result import Result
from advval_dagster.settings import WHOLE_TABLE

SUGGESTED_WAIVER = timedelta(days=14)  # long enough to mend a source, and short enough to return


def decision_advice(result: Result) -> Iterator[str]:
    """Each gives its setting whole, with the entries that are there already."""
    if result.verdict != "fail":
        return
    loads = [fault for fault in result.load_faults if fault.verdict == "fail"]
    days = {culprit.column: culprit.since for culprit in result.culprits}
    if loads:
        days = {WHOLE_TABLE: min(filter(None, (fault.since for fault in loads)), default=None)}
    if days and all(days.values()) and not any(fault.kind == "times" for fault in loads):
        entries = result.settings.get("new_normal", {}) | {n: str(day) for n, day in days.items()}
        yield (
            "If the change is real and for good, start the history anew: rerun with "
            f"new_normal={entries!r}"
        )
    if result.culprits and not loads:
        until = str(datetime.now(UTC).date() + SUGGESTED_WAIVER)
        waivers: dict[str, Any] = {
            culprit.column: {"until": until, "kind": culprit.kind} if culprit.defect else until
            for culprit in result.culprits
        }
        entries = result.settings.get("accept", {}) | waivers
        yield f"To let it through for two weeks, and go on checking, rerun with accept={entries!r}"
