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
    columns: list[str] = []  # those that the check blames
    evaluated: bool = True
    started: float = 0
    read: list[Reading] = []
    also_blocking: list[str] = []  # the other checks of the gate that can stop a run

    def as_metadata(self) -> dict[str, dg.JsonMetadataValue]:
        return {MARK: dg.MetadataValue.json(self.model_dump())}

    @classmethod
    def of(cls, evaluation: dg.AssetCheckEvaluation) -> "Record | None":
        stored = evaluation.metadata.get(MARK)
        return None if stored is None else cls.model_validate(stored.value)
