"""The job and schedule that `cron_schedule=` asks for."""

from collections.abc import Iterator

import dagster as dg

from advval_dagster.pipeline.splits import SplitAssets


def scheduled(
    gate: dg.AssetKey,
    splits: SplitAssets,
    cron_schedule: str,
    job_name: str | None,
    selection: dg.AssetSelection | str | None,
    execution_timezone: str | None,
) -> dg.Definitions:
    partitions = splits.partitions_def
    job = dg.define_asset_job(
        job_name or f"{'__'.join(gate.path)}_job", selection or _usual_selection(gate, splits)
    )

    def due(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
        if partitions is None:
            yield dg.RunRequest()
            return
        with dg.partition_loading_context(context.scheduled_execution_time, context.instance):
            keys = partitions.get_partition_keys()
        for key in _newest(partitions, list(keys)):
            yield dg.RunRequest(run_key=key, partition_key=key)

    schedule = dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        cron_schedule=cron_schedule,
        execution_fn=due,
        execution_timezone=execution_timezone or getattr(partitions, "timezone", None),
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(jobs=[job], schedules=[schedule])


def _usual_selection(gate: dg.AssetKey, splits: SplitAssets) -> dg.AssetSelection:
    """The gate and what it needs. Each partition's run leaves a fixed training set alone."""
    needed: dg.AssetSelection = dg.AssetSelection.assets(gate).upstream()
    if splits.partitions_def is not None:
        both = splits.train, splits.test
        partitioned = [split.key for split in both if split.partitions_def == splits.partitions_def]
        needed = dg.AssetSelection.assets(gate, *partitioned or [splits.test.key])
    return needed.materializable().required_multi_asset_neighbors()


def _newest(partitions: dg.PartitionsDefinition, keys: list[str]) -> list[str]:
    """The partitions of the last complete period, or all if they are not periods."""
    if isinstance(partitions, dg.TimeWindowPartitionsDefinition):
        return keys[-1:]
    if (
        keys
        and isinstance(partitions, dg.MultiPartitionsDefinition)
        and partitions.has_time_window_dimension
    ):
        name = partitions.time_window_dimension.name
        periods = [
            partitions.get_partition_key_from_str(key).keys_by_dimension[name] for key in keys
        ]
        return [key for key, period in zip(keys, periods, strict=True) if period == periods[-1]]
    return keys
