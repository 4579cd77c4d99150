"""The asset that weighs the training rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import dagster as dg

from advval_dagster.pipeline.config import settings_at_load
from advval_dagster.pipeline.factories.assets import asset_key, frame_asset
from advval_dagster.pipeline.gate import Gate
from advval_dagster.pipeline.loading import Load
from advval_dagster.pipeline.splits import AssetLike, SplitAssets
from advval_dagster.pipeline.weighting import Weighting
from advval_dagster.settings import Options


def build_reweighting(
    *,
    train: AssetLike,
    test: AssetLike,
    name: str = "training_weights",
    blocking: bool = True,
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
    """Add the asset `name`: `weight` and `test_probability` for each training row, in order.

    Its check `weights_close_the_gap` fails if the weighted splits still differ, or too few rows
    stay effective.

    Args:
        train: The training split, as an asset, a spec or a key.
        test: The test split, likewise.
        name: The new asset's.
        blocking, partitions_def, load, required_resource_keys:
            As in `build_adversarial_validation`. Train must be a frame or a file.
        automation_condition, key_prefix, group_name, owners, tags, io_manager_key, op_tags:
            As in `dagster.asset`.
        **settings: Fields of `Settings`. Run config can override each.

    Returns:
        The asset with its check, to merge into your definitions.

    Example:
        .. code-block:: python

            weights = build_reweighting(train="train_split", test="test_split", target="late")

            @dg.asset
            def model(train_split: pd.DataFrame, training_weights: pd.DataFrame):
                return fit(train_split, sample_weight=training_weights["weight"])
    """
    splits = SplitAssets.of(train, test, partitions_def, None, load)
    gate = Gate(
        splits, settings_at_load(settings), asset_key(key_prefix, name), Weighting(), blocking
    )
    asset = frame_asset(
        gate,
        io_manager_key=io_manager_key,
        op_tags=op_tags,
        required_resource_keys=required_resource_keys,
        description="Weights that make the training rows resemble the test rows.",
        automation_condition=automation_condition,
        group_name=group_name,
        owners=owners,
        tags=tags,
    )
    return dg.Definitions(assets=[asset])
