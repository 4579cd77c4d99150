"""What each check of a gate records about itself, for the guard and the alert sensor to read."""

import hashlib
from typing import Literal

import dagster as dg
from pydantic import BaseModel

from advval_dagster.engine.checks import LOAD_CHECK
from advval_dagster.pipeline.sizes import storable_names
from advval_dagster.result import Result
from advval_dagster.settings import Settings

# On a check's spec, it marks the check as ours; on an evaluation, it holds a `Record`.
MARK = "advval"
HELD_CHECK = "no_held_rows"  # of a quarantine
# These are told by column, or change no verdict.
NOT_DIGESTED = ("accept", "new_normal", "ignore", "threads")
MAX_DECISIONS = 40  # each takes 100 bytes of the 64 KB that MySQL gives an evaluation


class Reading(BaseModel):
    """A split that a gate read. `partitions` is None for the whole asset."""

    asset: list[str]
    partitions: list[str] | None


class Version(BaseModel):
    """The storage ids of a split's latest events, or None where it had none."""

    materialization: int | None
    observation: int | None


class StoredDecision(BaseModel):
    """A result's `Decision` in plain text, so that a later release's kinds still open."""

    setting: str
    column: str
    day: str
    kind: str | None = None


class Diagnosis(BaseModel):
    """What kind of trouble a comparison found, and on what terms it judged.

    It is of the whole comparison, so each of a gate's checks holds the same one.

    Attributes:
        defects: The kind of each column's defect, the worst first.
        broken_load: Whether the load had a fault, which is a defect that has no column.
        decisions: Those in force.
        not_compared: The columns that were left out, other than by a waiver.
        settings: A digest of each other setting that is not at its default.
        has_history: Whether test was judged against past periods, in which drift can become usual.
    """

    defects: dict[str, str] = {}
    broken_load: bool = False
    decisions: list[StoredDecision] = []
    not_compared: list[str] = []
    settings: dict[str, str] = {}
    has_history: bool = False

    @property
    def has_defect(self) -> bool:
        return self.broken_load or bool(self.defects)

    @classmethod
    def of(cls, result: Result) -> "Diagnosis":
        """Long lists lose their tails, so that the record can be stored."""
        defects = [one for one in result.culprits if one.is_failing_defect]
        waived = {one.column for one in result.waivers if not one.expired}
        left_out = [one.column for one in result.set_aside if one.column not in waived]
        ignored = list(dict.fromkeys([*reversed(result.settings["ignore"]), *left_out]))
        decisions = sorted(result.decisions, key=lambda one: one.day, reverse=True)[:MAX_DECISIONS]
        decided = storable_names([one.column for one in decisions])
        defaults = Settings().model_dump(mode="json")
        return cls(
            defects={
                name: one.kind
                for name, one in zip(
                    storable_names([one.column for one in defects]), defects, strict=False
                )
            },
            broken_load=any(
                check.name == LOAD_CHECK and check.verdict == "fail" for check in result.checks
            ),
            decisions=[
                StoredDecision(setting=one.setting, column=name, day=str(one.day), kind=one.kind)
                for name, one in zip(decided, decisions, strict=False)
            ],
            not_compared=storable_names(ignored),
            settings={
                name: hashlib.sha256(repr(value).encode()).hexdigest()[:8]
                for name, value in result.settings.items()
                if value != defaults.get(name) and name not in NOT_DIGESTED
            },
            has_history=bool(result.periods and result.periods.train_periods),
        )


class Record(BaseModel):
    """Stored with a check's evaluation.

    Attributes:
        text: The description, before it was made Markdown.
        columns: Those that the check blames, the worst first.
        evaluated: False if the gate reached no verdict.
        started: When the gate's step started, before it loaded anything.
        read: The splits.
        versions: Those of `read` at `started`. Where they are absent, that time finds them.
        also_blocking: The other checks of the gate that can stop a run.
        diagnosis: None if the check is not one of a comparison's, or release 0.2.0 stored it.
    """

    format: Literal[1] = 1
    text: str = ""
    columns: list[str] = []
    evaluated: bool = True
    started: float = 0
    read: list[Reading] = []
    versions: list[Version] = []
    also_blocking: list[str] = []
    diagnosis: Diagnosis | None = None

    @classmethod
    def of(cls, check: dg.AssetCheckEvaluation | dg.AssetCheckResult) -> "Record":
        if MARK not in check.metadata:  # someone reported on the check by hand
            return cls(text=check.description or "")
        return cls.model_validate(check.metadata[MARK].value)


def is_failure(check: dg.AssetCheckEvaluation | dg.AssetCheckResult) -> bool:
    """Worse than a warning."""
    return not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
