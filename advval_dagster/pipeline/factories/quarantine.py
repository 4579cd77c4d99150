"""The assets that part test's sound rows from those with a defect."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import dagster as dg

from advval_dagster.engine.checks import AUC_CHECK
from advval_dagster.pipeline.comparison import ComparisonJudge
from advval_dagster.pipeline.config import config_schema, settings_at_load
from advval_dagster.pipeline.factories.assets import asset_key
from advval_dagster.pipeline.gate import Gate
from advval_dagster.pipeline.holding import Holding
from advval_dagster.pipeline.loading import Load
from advval_dagster.pipeline.splits import AssetLike, SplitAssets
from advval_dagster.pipeline.unloadable import explaining_hook
from advval_dagster.settings import Options


def build_quarantine(
    *,
    train: AssetLike,
    test: AssetLike,
    name: str = "sound_rows",
    held_name: str = "held_rows",
    max_held: float = 0.2,
    blocking: bool = True,
    blocking_checks: Sequence[str] = (),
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
    """Add two assets that together are `test`: its sound rows, and those that have a defect.

    The sound rows have the gate's checks, so what uses them goes on only if they match train. One
    more check, `no_held_rows`, warns if rows are held. Each held row has two more columns,
    `advval_column` and `advval_reason`.

    Args:
        train: The training split, as an asset, a spec or a key.
        test: The test split, likewise.
        name: The asset of the sound rows.
        held_name: The asset of the held rows.
        max_held: The share of test's rows that may be held. With more, the run stops.
        blocking, blocking_checks, lookback, partitions_def, load, required_resource_keys:
            As in `build_adversarial_validation`.
        automation_condition, key_prefix, group_name, owners, tags, io_manager_key, op_tags:
            As in `dagster.asset`, for both assets.
        **settings: Fields of `Settings`. Run config can override each.

    Returns:
        Both assets with the checks, to merge into your definitions.

    Example:
        .. code-block:: python

            quarantine = build_quarantine(train=past, test=today, time_column="day")

            @dg.asset(partitions_def=days)
            def scores(context: dg.AssetExecutionContext, sound_rows: pd.DataFrame):
                require_matching_splits(context, "sound_rows")
                return model.predict(sound_rows)
    """
    if not 0 <= max_held < 1:
        raise dg.DagsterInvalidDefinitionError(
            f"max_held={max_held} is no share of the rows. Pass one from 0 to under 1, such as 0.2."
        )
    splits, chosen = (
        SplitAssets.of(train, test, partitions_def, lookback, load),
        settings_at_load(settings),
    )
    sound, held = (asset_key(key_prefix, own) for own in (name, held_name))
    comparison = ComparisonJudge(
        AUC_CHECK, splits.implied(chosen), blocking, blocking_checks, None, splits.has_baseline
    )
    gate = Gate(splits, chosen, sound, Holding(comparison, held, max_held), blocking)
    # A database's IO manager then stores and finds these rows as it does test's.
    known = (splits.test.metadata or {}).get("partition_expr")
    common: dict[str, Any] = {
        "is_required": False,
        "metadata": {"partition_expr": known} if known else None,
        "automation_condition": automation_condition,
        "group_name": group_name,
        "owners": owners,
        "tags": tags,
        "io_manager_key": io_manager_key,
    }
    descriptions = {
        sound: "Test's rows that have no defect.",
        held: "Test's rows that have a defect, each with its reason.",
    }

    @dg.multi_asset(
        name=sound.to_python_identifier(),
        outs={
            key.to_python_identifier(): dg.AssetOut(key=key, description=description, **common)
            for key, description in descriptions.items()
        },
        ins=splits.ins,
        deps=None if splits.ins else splits.deps,
        config_schema=config_schema(chosen),
        partitions_def=splits.partitions_def,
        check_specs=gate.check_specs(),
        required_resource_keys=required_resource_keys,
        op_tags=op_tags,
    )
    def assets(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        yield from gate.run(context, inputs)

    return dg.Definitions(assets=[assets.with_hooks({explaining_hook(assets.keys_by_input_name)})])
