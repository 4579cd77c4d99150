"""What each check of a gate records about itself, for the guard and the alert sensor to read."""

from typing import Literal

import dagster as dg
from pydantic import BaseModel

# On a check's spec, it marks the check as ours; on an evaluation, it holds a `Record`.
MARK = "advval"


class Reading(BaseModel):
    """A split that a gate read. `partitions` is None for the whole asset."""

    asset: list[str]
    partitions: list[str] | None


class Version(BaseModel):
    """The storage ids of a split's latest events, or None where it had none."""

    materialization: int | None
    observation: int | None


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
    """

    format: Literal[1] = 1
    text: str = ""
    columns: list[str] = []
    evaluated: bool = True
    started: float = 0
    read: list[Reading] = []
    versions: list[Version] = []
    also_blocking: list[str] = []

    @classmethod
    def of(cls, check: dg.AssetCheckEvaluation | dg.AssetCheckResult) -> "Record":
        if MARK not in check.metadata:  # someone reported on the check by hand
            return cls(text=check.description or "")
        return cls.model_validate(check.metadata[MARK].value)


def is_failure(check: dg.AssetCheckEvaluation | dg.AssetCheckResult) -> bool:
    """Worse than a warning."""
    return not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
