"""The asset that holds a baseline of another."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import dagster as dg
import pandas as pd

from advval_dagster.errors import InputError, ReadError
from advval_dagster.pipeline.config import settings_at_load
from advval_dagster.pipeline.factories.assets import asset_key
from advval_dagster.pipeline.loading import Load
from advval_dagster.pipeline.partitions import partition_metadata, with_partition
from advval_dagster.pipeline.splits import IS_BASELINE, AssetLike, Split, SplitAssets
from advval_dagster.settings import Options
from advval_dagster.tables.baselines import WEIGHT

PARTITION_COLUMN = "advval_partition"


def build_baseline(
    asset: AssetLike,
    *,
    name: str | None = None,
    partitions_def: dg.PartitionsDefinition | None = None,
    load: Load | None = None,
    required_resource_keys: set[str] | None = None,
    automation_condition: dg.AutomationCondition | None = None,
    key_prefix: str | Sequence[str] | None = None,
    group_name: str | None = None,
    owners: Sequence[str] | None = None,
    tags: Mapping[str, str] | None = None,
    io_manager_key: str | None = None,
    op_tags: Mapping[str, Any] | None = None,
    **settings: Unpack[Options],
) -> dg.Definitions:
    """Add an asset that holds the `baseline` of `asset`, with the same partitions.

    Pass it to a gate as train. With `lookback`, that gate then reads only one whole partition. It
    holds sampled rows, so guard it as you guard `asset`.

    Args:
        asset: What to make a baseline of, as an asset, a spec or a key.
        name: The new asset's. By default, that of `asset` followed by `_baseline`.
        partitions_def: Needed only where a partitioned asset is given by key.
        load, required_resource_keys: As in `build_adversarial_validation`.
        automation_condition, key_prefix, group_name, owners, tags, io_manager_key, op_tags:
            As in `dagster.asset`.
        **settings: As in `baseline`.

    Returns:
        The asset, to merge into your definitions and to pass as `train`.

    Example:
        .. code-block:: python

            past = build_baseline(orders)
            gate = build_adversarial_validation(train=past, test=orders, lookback=56)
            defs = dg.Definitions.merge(dg.Definitions(assets=[orders]), past, gate)
    """
    source, chosen = Split.of(asset, "asset"), settings_at_load(settings)
    partitions = partitions_def or source.partitions_def
    splits = SplitAssets(source, source, partitions, None, load)

    @dg.asset(
        key=asset_key(key_prefix, name or f"{source.key.path[-1]}_baseline"),
        ins=None if load else {"train": splits.ins["train"]},
        deps=[source.key] if load else None,
        dagster_type=pd.DataFrame,
        description="A sample and a summary of each partition, which stand in for its rows.",
        partitions_def=partitions,
        metadata={IS_BASELINE: True, **partition_metadata(partitions, PARTITION_COLUMN)},
        required_resource_keys=required_resource_keys,
        automation_condition=automation_condition,
        group_name=group_name,
        owners=owners,
        tags=tags,
        io_manager_key=io_manager_key,
        op_tags=op_tags,
    )
    def summarized(context: dg.OpExecutionContext, **inputs: Any) -> dg.Output:
        from advval_dagster.api.baselines import baseline  # too slow to import at load

        frames = []
        for key in splits.partitions(context):
            try:
                rows = splits.load_one(context, inputs, key)
                frame = baseline(rows, splits.with_period(chosen, key))
            except InputError as error:
                raise dg.Failure(str(error), allow_retries=isinstance(error, ReadError)) from None
            frames.append(with_partition(frame, partitions, key, PARTITION_COLUMN))
        held = pd.concat(frames, ignore_index=True)
        counts = {"dagster/row_count": len(held), "stands_for_rows": round(held[WEIGHT].sum())}
        return dg.Output(held, metadata=counts)

    return dg.Definitions(assets=[summarized])
