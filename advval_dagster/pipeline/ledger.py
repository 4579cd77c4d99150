"""Where a gate's decisions outlast their run: in observations in Dagster's own event log.

They are of a key of their own. On the gate's asset they would count as news of that asset, for
its automation conditions and its data version.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import dagster as dg
from pydantic import BaseModel, ValidationError

from advval_dagster.errors import InputError
from advval_dagster.pipeline.decisions import Terms, unexpired
from advval_dagster.pipeline.metadata import decision_metadata
from advval_dagster.result import Decision

# The first part of a ledger's key, and the entry of the metadata that holds a `DecisionRecord`.
DECISIONS = "advval_decisions"


class DecisionRecord(BaseModel):
    """On an observation, all that runs have decided. On a check, what its verdict rested on.

    Attributes:
        gate: The name of the gate's first check.
    """

    format: Literal[1] = 1
    gate: str
    decisions: list[Decision] = []

    @classmethod
    def of(cls, event: dg.AssetObservation | dg.AssetCheckEvaluation) -> "DecisionRecord | None":
        if DECISIONS not in event.metadata:
            return None
        try:
            return cls.model_validate(event.metadata[DECISIONS].value)
        except ValidationError:
            raise InputError(
                f"The decisions stored on {event.asset_key.to_user_string()} are in a format that "
                "this release cannot read. Upgrade advval-dagster."
            ) from None

    @property
    def metadata(self) -> dict[str, Any]:
        return {DECISIONS: dg.MetadataValue.json(self.model_dump(mode="json"))}


@dataclass(frozen=True)
class Ledger:
    """Of the gate whose first check is `check`. Each observation holds all of it."""

    instance: dg.DagsterInstance
    check: dg.AssetCheckKey

    @property
    def key(self) -> dg.AssetKey:
        return dg.AssetKey([DECISIONS, *self.check.asset_key.path, self.check.name])

    def read(self) -> list[Decision]:
        """The decisions that have neither expired nor been withdrawn."""
        latest = self.instance.fetch_observations(self.key, limit=1).records
        observation = latest[0].asset_observation if latest else None
        record = DecisionRecord.of(observation) if observation else None
        return unexpired(record.decisions) if record else []

    def enter(self, terms: Terms) -> None:
        """It is read anew, so that what another run decided in the meantime is kept."""
        if terms.changes and (after := terms.applied_to(before := self.read())) != before:
            self._write(after)

    def _write(self, decisions: Sequence[Decision]) -> None:
        record = DecisionRecord(gate=self.check.name, decisions=list(decisions))
        # An event of the run would be deleted with it.
        self.instance.report_runless_asset_event(
            dg.AssetObservation(
                self.key,
                description="The decisions that this gate remembers from run config.",
                metadata=decision_metadata(decisions) | record.metadata,
            )
        )
