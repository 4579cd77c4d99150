"""Say how an incident ended: mended, accepted, or drift that is now usual."""

from collections import defaultdict

from pydantic import BaseModel

from advval_dagster.pipeline.decisions import is_within
from advval_dagster.pipeline.evaluation import Diagnosis, StoredDecision
from advval_dagster.result.wording import quoted
from advval_dagster.settings import WHOLE_TABLE

MOST_NAMED = 3  # columns in one sentence; the all-clear must leave room for its partitions
# A defect fails whatever the thresholds are. Only these settings can hide one.
HIDING_SETTINGS = ("features", "target", "group", "time_column", "prediction")
MENDED = "Mended: what was wrong with {} is gone."
LESSENED = "Partly mended: {} no longer failed the gate, but got a warning."
USUAL = "Drift that is now usual: {} had no defect, and no longer stood out from the recent past."
LEFT_OUT = "Accepted, not mended: the gate no longer compares {}."


class Grounds(BaseModel):
    """Why a gate failed, warned or passed.

    Attributes:
        columns: Those that its worst checks blame.
        is_difference: Whether those checks are the ones that look for drift and defects.
        evaluated: False if the gate reached no verdict.
        diagnosis: None unless it compared the splits.
    """

    columns: list[str] = []
    is_difference: bool = False
    evaluated: bool = True
    diagnosis: Diagnosis | None = None


def ending(before: Grounds | None, after: Grounds | None, is_rerun: bool) -> str:
    """A sentence for each way in which the trouble ended, or "" if that is not known.

    `is_rerun` says that the partition that was broken passed, against the same past.
    """
    if before and not before.evaluated:
        return "The gate reaches a verdict again."
    if not (before and before.diagnosis and after and after.diagnosis):
        return ""
    ways: dict[str, list[str]] = defaultdict(list)
    may_be_usual = before.is_difference and after.diagnosis.has_history and not is_rerun
    # A broken load, and a difference that no column explains, are the whole table's.
    whole = [WHOLE_TABLE] if before.diagnosis.broken_load or not before.columns else []
    for column in [*whole, *before.columns]:
        way = _acceptance(column, before.diagnosis, after.diagnosis)
        if way is None and column in after.columns:
            way = LESSENED
        elif way is None:
            way = USUAL if may_be_usual and not _is_defect(column, before.diagnosis) else MENDED
        ways[way].append(column)
    # What was not mended goes first, so that no shortening leaves "Mended" alone.
    ordered = sorted(ways, key=lambda way: way == MENDED)
    return " ".join(way.format(_named(ways[way])) for way in ordered)


def _acceptance(column: str, before: Diagnosis, after: Diagnosis) -> str | None:
    """What a person changed that lets `column` pass, with {} for its name."""
    for decision in after.decisions:
        if decision not in before.decisions and _covers(decision, column, before):
            if decision.setting == "accept":
                return f"Accepted, not mended: a waiver covers {{}} until {decision.day}."
            return f"Accepted, not mended: a new normal starts for {{}} on {decision.day}."
    if any(is_within(column, name) for name in {*after.not_compared} - {*before.not_compared}):
        return LEFT_OUT
    names = HIDING_SETTINGS if _is_defect(column, before) else before.settings | after.settings
    if changed := [name for name in names if before.settings.get(name) != after.settings.get(name)]:
        return f"Accepted: {{}} passed under changed settings ({', '.join(changed)})."
    return None


def _covers(decision: StoredDecision, column: str, before: Diagnosis) -> bool:
    is_named = is_within(column, decision.column)
    if decision.setting == "new_normal":
        return is_named or decision.column == WHOLE_TABLE
    return is_named and before.defects.get(column) in (None, decision.kind)


def _is_defect(column: str, diagnosis: Diagnosis) -> bool:
    return diagnosis.broken_load if column == WHOLE_TABLE else column in diagnosis.defects


def _named(columns: list[str]) -> str:
    return "the table" if WHOLE_TABLE in columns else quoted(columns, MOST_NAMED)
