"""What the factories share: the asset that runs a gate and stores its frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.pipeline.config import config_schema
from advval_dagster.pipeline.gate import Gate
from advval_dagster.pipeline.partitions import partition_metadata
from advval_dagster.pipeline.unloadable import explaining_hook


def asset_key(prefix: str | Sequence[str] | None, name: str) -> dg.AssetKey:
    return dg.AssetKey(name).with_prefix(prefix or [])


def frame_asset(gate: Gate, **attributes: Any) -> dg.AssetsDefinition:
    splits = gate.splits
    loaded = [one.key for one in splits.ins.values()]

    @dg.asset(
        key=gate.asset,
        ins=splits.ins,
        config_schema=config_schema(gate.settings),
        deps=[dep for dep in splits.deps if dep.asset_key not in loaded],
        dagster_type=pd.DataFrame,
        partitions_def=splits.partitions_def,
        metadata=partition_metadata(splits.partitions_def),
        check_specs=gate.check_specs(),
        **attributes,
    )
    def asset(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        yield from gate.run(context, inputs)

    return asset.with_hooks({explaining_hook(asset.keys_by_input_name)})
