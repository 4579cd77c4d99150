"""Two classes that Dagster asks for and does not export, taken from the signatures that ask."""

from collections.abc import Callable
from inspect import signature
from typing import Any, get_args

import dagster as dg


def partition_filter(instance: dg.DagsterInstance, partition: str | None) -> Any:
    """Selects one partition's check records, or with None the unpartitioned ones."""
    lookup = instance.event_log_storage.get_latest_asset_check_execution_by_key
    return _class_of(lookup, "partition_filter")(key=partition)


def checked_materialization(record: dg.EventLogRecord) -> Any:
    """Tells Dagster which materialization an evaluation is about."""
    target = _class_of(dg.AssetCheckEvaluation, "target_materialization_data")
    return target(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp)


def _class_of(function: Callable[..., Any], optional_parameter: str) -> Any:
    annotation = signature(function, eval_str=True).parameters[optional_parameter].annotation
    return get_args(annotation)[0]
