"""A blocking check stops only its own run. The guard stops every other way round."""

from types import SimpleNamespace
from typing import Any, NoReturn, cast

import dagster as dg

from advval_dagster.pipeline.evaluation import Reading, Record
from advval_dagster.pipeline.gate import MAIN_CHECK
from advval_dagster.pipeline.splits import AssetLike, Split

# Runs that were queued or stopped early leave records with no evaluation in them.
RECORDS_READ = 25


def require_matching_splits(
    context: dg.AssetExecutionContext,
    gate: AssetLike = "adversarial_check",
    check: str = MAIN_CHECK,
) -> None:
    """Fail the calling step unless the gate passed or warned, and no split has changed since.

    `gate` is the asset that the check is on: the gate's own, or `on=` of a check-only gate.
    A partitioned gate is looked up for each partition that the calling step depends on.
    """
    key = Split.of(gate, "gate").key
    graph = context.job_def.asset_layer.asset_graph
    partitions: list[str | None] = [None]
    if graph.has(key) and graph.get(key).partitions_def is not None:
        partitions = list(_needed_partitions(context, key))
    elif not graph.has(key) and _is_partitioned(context):
        # An indirect dependency: only its history says whether the gate is partitioned.
        whole = _latest(context.instance, dg.AssetCheckKey(key, check), None)
        partitions = [None] if whole else list(context.partition_keys)
    for partition in partitions:
        _require(context.instance, dg.AssetCheckKey(key, check), partition)


def _is_partitioned(context: dg.AssetExecutionContext) -> bool:
    return context.has_partition_key or context.has_partition_key_range


def _needed_partitions(context: dg.AssetExecutionContext, key: dg.AssetKey) -> list[str]:
    inputs = context.assets_def.node_keys_by_input_name
    if name := next((name for name, source in inputs.items() if source == key), None):
        return list(context.asset_partition_keys_for_input(name))
    if not _is_partitioned(context):
        raise dg.Failure(
            f"{key.to_user_string()} is partitioned. Add it to this asset's deps.",
            allow_retries=False,
        )
    return list(context.partition_keys)


def _require(instance: dg.DagsterInstance, check: dg.AssetCheckKey, partition: str | None) -> None:
    def refuse(reason: str) -> NoReturn:
        where = "" if partition is None else f" for partition {partition}"
        raise dg.Failure(
            f"Stopped by {check.to_user_string()}{where}: {reason}", allow_retries=False
        )

    evaluation = _latest(instance, check, partition)
    if evaluation is None:
        refuse("it has never run. Run it first.")
    record = Record.of(evaluation)
    if not evaluation.passed and evaluation.severity == dg.AssetCheckSeverity.ERROR:
        refuse(record.text)
    for reading in record.read:
        if _changed_since(instance, reading, record.started):
            refuse(f"{'/'.join(reading.asset)} has changed since it ran. Run it again.")
    for name in record.also_blocking:
        _require(instance, dg.AssetCheckKey(check.asset_key, name), partition)


def _latest(
    instance: dg.DagsterInstance, check: dg.AssetCheckKey, partition: str | None
) -> dg.AssetCheckEvaluation | None:
    # Dagster exports no type for the filter; storage reads only its key.
    only = cast(Any, SimpleNamespace(key=partition))
    history = instance.event_log_storage.get_asset_check_execution_history(
        check, RECORDS_READ, partition_filter=only
    )
    events = sorted(
        (record.event for record in history if record.event), key=lambda event: event.timestamp
    )
    found = [event.get_dagster_event().event_specific_data for event in events]
    return next(
        (data for data in reversed(found) if isinstance(data, dg.AssetCheckEvaluation)), None
    )


def _changed_since(instance: dg.DagsterInstance, reading: Reading, moment: float) -> bool:
    since = dg.AssetRecordsFilter(dg.AssetKey(reading.asset), reading.partitions)
    return any(
        record.timestamp > moment
        for record in instance.fetch_materializations(since, limit=1).records
    )
