"""What to do about a culprit."""

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.result import LoadFaultKind
from advval_dagster.settings import Cause, Settings

REMEDIES: dict[Cause, str] = {
    "unit": "Re-derive it in one unit on both sides.",
    "offset": (
        "Re-derive it: check the reference date or zero point. If the move is real, reweight."
    ),
    "time": "Drop it, or replace the date with an age or an interval.",
    "missing": "Re-derive it: check the source or join that fills it. If that is gone, drop it.",
    "placeholder": "Re-derive it, with missing values written the same way on both sides.",
    "labels": "Re-derive it with one set of labels on both sides, or drop it.",
    "precision": "Re-derive it at one precision: check for a cast or an export that rounds.",
    "truncated": "Re-derive it at full length: check the field's width.",
    "spread": ("Re-derive it if a scaler was fitted on one side only; if it is real, reweight."),
    "relation": "Re-derive it: check the join, or a sort, that puts it on each row.",
    "frozen": "Re-derive it: check that the job or source that updates it still runs.",
    "swapped": "Re-derive both: check the order of the columns in the export, insert or union.",
    "length": "Re-derive it with one encoder on both sides: check its model and version.",
    "norm": "Re-derive it, normalised in the same way on both sides.",
    "direction": "Re-derive it if the encoder or its version changed. If the content did, retrain.",
    "schema": "Give test that column under that name. If it is the label, say so with target=.",
    "distribution": (
        "If the shift is real, reweight the training rows. If not, re-derive or drop it."
    ),
}
# For a cause that is usually a defect, and here is not proven to be one.
UNPROVEN: dict[Cause, str] = {
    "placeholder": "If that value is real, reweight the training rows. If not, check its source.",
    "labels": "Re-derive it with train's labels or, if these are real, retrain on rows with them.",
    "schema": "Add it to train if the model should use it.",
    "frozen": "Unless test is meant to be this narrow, check the job that updates it.",
}
ALTERED = "Re-derive it: check the source or formula that gives these values."
IN_SEGMENT = "Check what feeds it in those rows. If the change is real, retrain on them."
OUTSIDE_HISTORY = "Check what feeds it, and whether the change is real."
LOAD_REMEDIES: dict[LoadFaultKind, str] = {
    "doubled": "Remove the copies, and check for a retry that appends or a join that fans out.",
    "short": "Check that the load ran to its end and that every source delivered, then load again.",
    "oversized": "Check the load's filter, and whether rows of another table came with it.",
    "stale": "Check that the source was refreshed before the load ran, then load again.",
    "times": "Check how the load fills and parses that column.",
}


def load_remedy(kind: LoadFaultKind, settings: Settings) -> str:
    if kind == "short" and settings.period is None:
        return f"{LOAD_REMEDIES[kind]} If a load is meant to cover less time, say so with period=."
    return LOAD_REMEDIES[kind]


def remedy(
    kind: Cause, defect: bool, is_local: bool, column: Column, settings: Settings, group: str | None
) -> str:
    if column.name == group:
        return f"Drop it from the features, and set group={group!r} if the split is by entity."
    if defect:
        return ALTERED if kind == "distribution" else REMEDIES[kind]
    if kind == "distribution" and (is_local or settings.time_column is not None):
        return IN_SEGMENT if is_local else OUTSIDE_HISTORY
    advice = UNPROVEN.get(kind, REMEDIES[kind])
    if column.kind is DATE and settings.time_column is None:
        return f"{advice} If test is later than train, set time_column={column.name!r}."
    return advice
