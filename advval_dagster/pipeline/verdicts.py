"""The latest verdicts of a gate's earlier partitions, in as few queries as the storage allows."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import dagster as dg

from advval_dagster.pipeline.attempts import RECORDS_READ
from advval_dagster.pipeline.evaluation import HELD_CHECK, Record, is_failure
from advval_dagster.pipeline.unexported import partition_filter


@dataclass(frozen=True)
class PastVerdict:
    """What the checks that can stop a run last said of a partition.

    Attributes:
        stops: The records of those that failed on its rows, or held some back for a defect.
        is_open: Whether the gate was to judge it, and has reached no verdict.
    """

    stops: Sequence[Record] = ()
    is_open: bool = False

    @classmethod
    def of(
        cls, checks: Sequence[dg.AssetCheckEvaluation | dg.AssetCheckResult], partition: str
    ) -> "PastVerdict":
        records = list(map(Record.of, checks))
        stops = [
            record
            for check, record in zip(checks, records, strict=True)
            if record.evaluated and (is_failure(check) or _held_a_defect(check, record))
        ]
        # The first partition has nothing to be compared with, and every history starts from it.
        is_first = any(one.partitions == [partition] for record in records for one in record.read)
        is_judged = bool(records) and all(record.evaluated for record in records)
        return cls(stops, is_open=not (stops or is_judged or is_first))


@dataclass(frozen=True)
class PastVerdicts:
    """Of the partitions `expected`, and of any other at the cost of one more query.

    Attributes:
        checks: Those that can stop a run.
        unstored: The verdicts that this step has reached, and not yet reported.
    """

    instance: dg.DagsterInstance
    checks: Sequence[dg.AssetCheckKey]
    expected: Sequence[str]
    unstored: Mapping[str, PastVerdict] = field(default_factory=dict)

    def of(self, partition: str) -> PastVerdict | None:
        """None if the gate was never run for it."""
        if partition in self.unstored:
            return self.unstored[partition]
        if self._statuses is not None and partition in self.expected:
            if partition not in self._statuses:
                return None
            if self._statuses[partition] == {"SUCCEEDED"}:
                return PastVerdict()
        only = partition_filter(partition)
        storage = self.instance.event_log_storage
        latest = storage.get_latest_asset_check_execution_by_key(self.checks, only)
        if not latest:
            return None
        found = (self._evaluation(check, record, only) for check, record in latest.items())
        return PastVerdict.of([one for one in found if one], partition)

    @cached_property
    def _statuses(self) -> dict[str | None, set[str]] | None:
        """One query shows which passed, so that their records need not be read. Not on Dagster+."""
        try:
            infos = self.instance.event_log_storage.get_asset_check_partition_info(
                self.checks, partition_keys=self.expected
            )
        except NotImplementedError:
            return None
        statuses: dict[str | None, set[str]] = {}
        for info in infos:
            statuses.setdefault(info.partition_key, set()).add(info.latest_execution_status.name)
        return statuses

    def _evaluation(
        self, check: dg.AssetCheckKey, latest: Any, only: Any
    ) -> dg.AssetCheckEvaluation | None:
        """A run that is queued, died or could not evaluate leaves the verdict before it."""
        found = _evaluations([latest])
        if not (found and Record.of(found[0]).evaluated):
            with suppress(NotImplementedError):  # Dagster+ has no history
                found = _evaluations(
                    self.instance.event_log_storage.get_asset_check_execution_history(
                        check, RECORDS_READ, partition_filter=only
                    )
                )
        return next((one for one in found if Record.of(one).evaluated), next(iter(found), None))


def _held_a_defect(check: dg.AssetCheckEvaluation | dg.AssetCheckResult, record: Record) -> bool:
    """The partition itself still has those rows, and must not make them normal."""
    is_holding = check.check_name == HELD_CHECK and not check.passed
    return is_holding and record.diagnosis is not None and record.diagnosis.has_defect


def _evaluations(records: Iterable[Any]) -> list[dg.AssetCheckEvaluation]:
    events = (one.event.get_dagster_event().event_specific_data for one in records if one.event)
    return [event for event in events if isinstance(event, dg.AssetCheckEvaluation)]
