"""The asset that says what score to expect."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import dagster as dg

from advval_dagster.pipeline.assessing import Assessing
from advval_dagster.pipeline.config import settings_at_load
from advval_dagster.pipeline.factories.assets import asset_key, frame_asset
from advval_dagster.pipeline.gate import Gate
from advval_dagster.pipeline.loading import Load
from advval_dagster.pipeline.pooling import PooledSplits
from advval_dagster.pipeline.splits import AssetLike, SplitAssets
from advval_dagster.settings import Options


def build_assessment(
    *,
    train: AssetLike,
    test: AssetLike,
    name: str = "expected_score",
    model: Any = None,
    pool: int | None = None,
    lookback: int | None = None,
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
    """Add the asset `name`: the score to expect on test, with a row for each remedy.

    Its scores are numbers in its metadata, which Dagster plots over time. It has two checks,
    which warn and stop nothing: `expected_score_is_known` where there is no estimate, and
    `score_as_expected` where the real score is lower than expected, or the expected one has fallen
    by more than `max_score_drop`.

    Args:
        train: The training split, as an asset, a spec or a key.
        test: The test split, likewise. It may lack the target.
        name: The new asset's.
        model: As in `assess`. For a model that is deployed, set `prediction` instead.
        pool: How many of test's latest time partitions to take together, the judged one included.
            With `lookback`, train is the partitions before those.
        lookback, partitions_def, load, required_resource_keys:
            As in `build_adversarial_validation`.
        automation_condition, key_prefix, group_name, owners, tags, io_manager_key, op_tags:
            As in `dagster.asset`.
        **settings: Fields of `Settings`, among them `target`. Run config can override each.

    Returns:
        The asset with its check, to merge into your definitions.

    Example:
        .. code-block:: python

            score = build_assessment(train=train_split, test=test_split, target="late")
            defs = dg.Definitions.merge(dg.Definitions(assets=[train_split, test_split]), score)
    """
    splits = SplitAssets.of(train, test, partitions_def, lookback, load)
    splits = splits if pool is None else PooledSplits.pooling(splits, pool)
    chosen = settings_at_load(settings)
    if chosen.target is None:
        raise dg.DagsterInvalidDefinitionError("build_assessment needs target=.")
    gate = Gate(splits, chosen, asset_key(key_prefix, name), Assessing(model), blocking=False)
    asset = frame_asset(
        gate,
        io_manager_key=io_manager_key,
        op_tags=op_tags,
        required_resource_keys=required_resource_keys,
        description="The score to expect of a model on test, as it is and with each remedy.",
        automation_condition=automation_condition,
        group_name=group_name,
        owners=owners,
        tags=tags,
    )
    return dg.Definitions(assets=[asset])
