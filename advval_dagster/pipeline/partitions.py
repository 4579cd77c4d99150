"""What an IO manager for a database needs to keep an asset's partitions apart."""

from typing import Any

import dagster as dg
import pandas as pd

COLUMN = "partition_key"


def partition_metadata(
    partitions_def: dg.PartitionsDefinition | None, column: str = COLUMN
) -> dict[str, Any]:
    if isinstance(partitions_def, dg.MultiPartitionsDefinition):
        names = partitions_def.partition_dimension_names
        return {"partition_expr": {name: f"{column}_{name}" for name in names}}
    return {} if partitions_def is None else {"partition_expr": column}


def with_partition(
    frame: pd.DataFrame,
    partitions_def: dg.PartitionsDefinition | None,
    partition: str | None,
    column: str = COLUMN,
) -> pd.DataFrame:
    if partitions_def is None or partition is None:
        return frame
    if not isinstance(partitions_def, dg.MultiPartitionsDefinition):
        return frame.assign(**{column: _value(partitions_def, partition)})
    keys = partitions_def.get_partition_key_from_str(partition).keys_by_dimension
    return frame.assign(
        **{
            f"{column}_{one.name}": _value(one.partitions_def, keys[one.name])
            for one in partitions_def.partitions_defs
        }
    )


def _value(partitions_def: dg.PartitionsDefinition, key: str) -> object:
    if isinstance(partitions_def, dg.TimeWindowPartitionsDefinition):
        return partitions_def.time_window_for_partition_key(key).start.replace(tzinfo=None)
    return key
