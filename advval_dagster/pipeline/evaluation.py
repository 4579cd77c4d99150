"""What each check of a gate records about itself, for the guard and the alert sensor to read."""

from typing import Literal

import dagster as dg
from pydantic import BaseModel

# On a check's spec, it marks the check as ours; on an evaluation, it holds a `Record`.
MARK = "advval"


class Reading(BaseModel):
    asset: list[str]
    partitions: list[str] | None


class Record(BaseModel):
    format: Literal[1] = 1
    text: str = ""  # the description, before it was made Markdown
    columns: list[str] = []  # those that the check blames
    evaluated: bool = True
    started: float = 0
    read: list[Reading] = []
    also_blocking: list[str] = []  # the other checks of the gate that can stop a run

    @classmethod
    def of(cls, check: dg.AssetCheckEvaluation | dg.AssetCheckResult) -> "Record":
        if MARK not in check.metadata:  # someone reported on the check by hand
            return cls(text=check.description or "")
        return cls.model_validate(check.metadata[MARK].value)
