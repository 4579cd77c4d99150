"""A check's latest attempt, as Dagster's storage has it.

A run plans its checks when it is created, so the newest record may be of a run that is still
queued, or was stopped before the gate. That is no attempt. A gate that started and died is one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import dagster as dg

from advval_dagster.pipeline.unexported import partition_filter

RECORDS_READ = 25  # after so many runs in a row that never reached the gate, it must run again
STEP_EVENTS = {
    dg.DagsterEventType.STEP_START,
    dg.DagsterEventType.STEP_FAILURE,
    dg.DagsterEventType.STEP_SKIPPED,
}
STOPPED = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


@dataclass(frozen=True)
class Attempt:
    """`evaluation` is there only if `state` is "evaluated".

    "due" means later in the run that asks. "planned" means that earlier ones cannot be read.
    """

    state: Literal["evaluated", "died", "due", "planned"]
    run_id: str
    evaluation: dg.AssetCheckEvaluation | None = None


def latest_attempt(
    instance: dg.DagsterInstance, check: dg.AssetCheckKey, partition: str | None, run_id: str
) -> Attempt | None:
    """None if the check has never been planned. `run_id` is the run that asks."""
    only = partition_filter(partition)
    try:
        history = instance.event_log_storage.get_asset_check_execution_history(
            check, RECORDS_READ, partition_filter=only
        )
        entries = [record.event for record in history if record.event]
    except NotImplementedError:
        entries = list(_entries_without_history(instance, check, partition, run_id))
    # Runs may evaluate in another order than they were planned in.
    evaluated = max(filter(_evaluation, entries), key=lambda entry: entry.timestamp, default=None)
    for planned in (entry for entry in entries if not _evaluation(entry)):
        if state := _state(instance, planned, run_id, evaluated.timestamp if evaluated else 0):
            return Attempt(state, planned.run_id)
    if evaluated:
        return Attempt("evaluated", evaluated.run_id, _evaluation(evaluated))
    return Attempt("planned", entries[0].run_id) if entries else None


def _state(
    instance: dg.DagsterInstance, planned: dg.EventLogEntry, run_id: str, after: float
) -> Literal["died", "due"] | None:
    """None if the step has not ended yet in another run, never started, or died before `after`."""
    events = instance.get_records_for_run(planned.run_id, of_type=STEP_EVENTS).records
    own = {
        record.event_type: record.timestamp
        for record in events
        if record.event_log_entry.step_key == planned.step_key
    }
    failed = own.get(dg.DagsterEventType.STEP_FAILURE)
    started = own.get(dg.DagsterEventType.STEP_START)
    if planned.run_id == run_id and not failed:
        # After a failure, a step that has not started may never start.
        intact = all(record.event_type != dg.DagsterEventType.STEP_FAILURE for record in events)
        return "due" if started or (intact and not own) else None
    if started and not failed:  # a process that is killed reports no failure
        run = instance.get_run_by_id(planned.run_id)
        failed = started if run is None or run.is_finished else None
    return "died" if failed and failed > after else None


def _entries_without_history(
    instance: dg.DagsterInstance, check: dg.AssetCheckKey, partition: str | None, run_id: str
) -> Iterator[dg.EventLogEntry]:
    """Dagster+ gives only the latest record, and the last evaluation of any partition."""
    storage = instance.event_log_storage
    only = partition_filter(partition)
    latest = storage.get_latest_asset_check_execution_by_key([check], only).get(check)
    if latest is None or latest.event is None:
        return
    yield latest.event
    if _evaluation(latest.event):
        return
    summary = storage.get_asset_check_summary_records([check]).get(check)
    completed = summary.last_completed_check_execution_record if summary else None
    if own := _entry_in_run(instance, run_id, check, partition):
        yield own
    elif completed and completed.event and _concerns(completed.event, check, partition):
        yield completed.event
        # The latest record may hide an attempt that died in between.
        since = datetime.fromtimestamp(completed.event.timestamp, UTC)
        for run in instance.get_run_ids(dg.RunsFilter(statuses=STOPPED, updated_after=since)):
            if entry := _entry_in_run(instance, run, check, partition):
                yield entry


def _entry_in_run(
    instance: dg.DagsterInstance, run_id: str, check: dg.AssetCheckKey, partition: str | None
) -> dg.EventLogEntry | None:
    """The run's evaluation of the check, or else its plan to evaluate it."""
    kinds = {
        dg.DagsterEventType.ASSET_CHECK_EVALUATION,
        dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED,
    }
    records = instance.get_records_for_run(run_id, of_type=kinds).records
    entries = (record.event_log_entry for record in reversed(records))
    return next((entry for entry in entries if _concerns(entry, check, partition)), None)


def _concerns(entry: dg.EventLogEntry, check: dg.AssetCheckKey, partition: str | None) -> bool:
    data: Any = entry.get_dagster_event().event_specific_data
    if data.asset_check_key != check:
        return False
    if isinstance(data, dg.AssetCheckEvaluation):
        return data.partition == partition
    return (
        partition is None or data.partitions_subset is None or partition in data.partitions_subset
    )


def _evaluation(entry: dg.EventLogEntry) -> dg.AssetCheckEvaluation | None:
    data = entry.get_dagster_event().event_specific_data
    return data if isinstance(data, dg.AssetCheckEvaluation) else None
