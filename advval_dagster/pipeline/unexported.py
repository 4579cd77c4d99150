"""The classes that Dagster asks for and does not export.

No public call does their work. They are imported only here, and `pyproject.toml` allows only the
minor release of Dagster that the tests run on.
"""

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.event_api import PartitionKeyFilter
from dagster._core.events import AssetMaterializationPlannedData


def partition_filter(partition: str | None) -> PartitionKeyFilter:
    """Selects one partition's check records, or with None the unpartitioned ones."""
    return PartitionKeyFilter(key=partition)


def plan_again(context: dg.OpExecutionContext, asset: dg.AssetKey, partition: str) -> None:
    """Makes the partition outstanding in this run, so that it shows as failed if the run fails."""
    event = dg.DagsterEvent.build_asset_materialization_planned_event(
        context.job_name, str(context.op_handle), AssetMaterializationPlannedData(asset, partition)
    )
    context.instance.report_dagster_event(event, context.run_id)


def checked_materialization(record: dg.EventLogRecord) -> Target:
    """Tells Dagster which materialization an evaluation is about."""
    return Target(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp)
