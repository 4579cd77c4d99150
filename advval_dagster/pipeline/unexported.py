"""Two classes that Dagster asks for and does not export.

No public call does their work. They are imported only here, and `pyproject.toml` allows only the
minor release of Dagster that the tests run on.
"""

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.event_api import PartitionKeyFilter


def partition_filter(partition: str | None) -> PartitionKeyFilter:
    """Selects one partition's check records, or with None the unpartitioned ones."""
    return PartitionKeyFilter(key=partition)


def checked_materialization(record: dg.EventLogRecord) -> Target:
    """Tells Dagster which materialization an evaluation is about."""
    return Target(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp)
