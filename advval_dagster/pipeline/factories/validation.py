"""The gate, as an asset of its own or as checks on an existing one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import dagster as dg

from advval_dagster.engine.checks import AUC_CHECK
from advval_dagster.pipeline.comparison import ComparisonJudge
from advval_dagster.pipeline.config import config_schema, settings_at_load
from advval_dagster.pipeline.factories.assets import asset_key, frame_asset
from advval_dagster.pipeline.gate import Gate
from advval_dagster.pipeline.loading import Load
from advval_dagster.pipeline.schedules import scheduled
from advval_dagster.pipeline.splits import AssetLike, Split, SplitAssets
from advval_dagster.pipeline.unloadable import explaining_hook
from advval_dagster.settings import Options


def build_adversarial_validation(
    *,
    train: AssetLike,
    test: AssetLike,
    name: str = "adversarial_check",
    blocking: bool = True,
    blocking_checks: Sequence[str] = (),
    expectations: Any = None,
    lookback: int | None = None,
    partitions_def: dg.PartitionsDefinition | None = None,
    load: Load | None = None,
    required_resource_keys: set[str] | None = None,
    cron_schedule: str | None = None,
    execution_timezone: str | None = None,
    job_name: str | None = None,
    selection: dg.AssetSelection | str | None = None,
    automation_condition: dg.AutomationCondition | None = None,
    key_prefix: str | Sequence[str] | None = None,
    group_name: str | None = None,
    owners: Sequence[str] | None = None,
    tags: Mapping[str, str] | None = None,
    io_manager_key: str | None = None,
    op_tags: Mapping[str, Any] | None = None,
    **settings: Unpack[Options],
) -> dg.Definitions:
    """Add the asset `name`, whose checks fail if the splits do not match or a column is broken.

    Args:
        train: The training split, as an asset, a spec or a key.
        test: The test split, likewise.
        name: The new asset's.
        blocking: False reports failures and stops nothing.
        blocking_checks: The warning checks, such as `no_shared_rows`, that should stop the run.
        expectations: A Great Expectations suite that both splits must meet first, a function
            that gives one, or True to derive a modest one from train.
        lookback: With one partitioned asset as both splits, compare each partition with this
            many before it, which are its history. Those that the gate stopped do not count. Train
            may also be what `build_baseline` makes of test.
        partitions_def: Needed only where partitioned splits are given by key.
        load: For assets that store no value, such as dbt models: a function of the context and
            an asset's key that gives its table. The context's partitions are those to load, and
            its `side` is "train" or "test".
        required_resource_keys: The resources that `load` takes from the context.
        cron_schedule: Adds a job and a running schedule.
        execution_timezone: The schedule's. By default, that of the partitions.
        job_name: The scheduled job's.
        selection: The scheduled job's assets. By default, the gate and what it needs.
        automation_condition, key_prefix, group_name, owners, tags, io_manager_key, op_tags:
            As in `dagster.asset`.
        **settings: Fields of `Settings`. Run config can override each.

    Returns:
        The asset with its checks, and any job and schedule, to merge into your definitions.

    Example:
        .. code-block:: python

            gate = build_adversarial_validation(train=train_split, test=test_split, target="late")
            defs = dg.Definitions.merge(dg.Definitions(assets=[train_split, test_split]), gate)
    """
    splits = SplitAssets.of(train, test, partitions_def, lookback, load)
    chosen = settings_at_load(settings)
    judge = ComparisonJudge(
        AUC_CHECK,
        splits.implied(chosen),
        blocking,
        blocking_checks,
        expectations,
        splits.has_baseline,
    )
    gate = Gate(splits, chosen, asset_key(key_prefix, name), judge, blocking)
    asset = frame_asset(
        gate,
        io_manager_key=io_manager_key,
        op_tags=op_tags,
        required_resource_keys=required_resource_keys,
        description="Whether train and test match. Its value has a row for each column.",
        automation_condition=automation_condition,
        group_name=group_name,
        owners=owners,
        tags=tags,
    )
    definitions = dg.Definitions(assets=[asset])
    if cron_schedule is None:
        if job_name or selection or execution_timezone:
            raise dg.DagsterInvalidDefinitionError(
                "job_name=, selection= and execution_timezone= need cron_schedule=."
            )
        return definitions
    timetable = scheduled(
        gate.asset, splits, cron_schedule, job_name, selection, execution_timezone
    )
    return dg.Definitions.merge(definitions, timetable)


def build_adversarial_check(
    *,
    train: AssetLike,
    test: AssetLike,
    on: AssetLike | None = None,
    name: str = AUC_CHECK,
    blocking: bool = True,
    blocking_checks: Sequence[str] = (),
    expectations: Any = None,
    lookback: int | None = None,
    partitions_def: dg.PartitionsDefinition | None = None,
    load: Load | None = None,
    required_resource_keys: set[str] | None = None,
    automation_condition: dg.AutomationCondition | None = None,
    op_tags: Mapping[str, Any] | None = None,
    **settings: Unpack[Options],
) -> dg.AssetChecksDefinition:
    """Put the gate, as the check `name`, on an existing asset, and so before all that uses it.

    Args:
        train: The training split, as an asset, a spec or a key.
        test: The test split, likewise.
        on: The asset to check. By default `train`, or `test` where only that is partitioned.
        name: The check's. Another name than the default prefixes the gate's other checks too.
        blocking, blocking_checks, expectations, lookback, partitions_def, load,
        required_resource_keys:
            As in `build_adversarial_validation`.
        automation_condition, op_tags: As in `dagster.asset_check`.
        **settings: Fields of `Settings`. Run config can override each.

    Returns:
        The checks, for `asset_checks` of your definitions.

    Example:
        .. code-block:: python

            gate = build_adversarial_check(train="train_split", test="test_split", target="late")
            defs = dg.Definitions(assets=[train_split, test_split, model], asset_checks=[gate])
    """
    splits = SplitAssets.of(train, test, partitions_def, lookback, load)
    is_fixed = splits.partitions_def is not None and splits.train.partitions_def is None
    serving = is_fixed or splits.has_baseline
    host = Split.of(on, "on") if on is not None else splits.test if serving else splits.train
    for role, split in splits.by_role.items():
        if blocking and host.key in split.parents and host.key != split.key:
            raise dg.DagsterInvalidDefinitionError(
                f"That is a cycle: {split.key.to_user_string()} would wait for a check on "
                f"{host.key.to_user_string()} that needs it. Pass on={role}, or use "
                "build_adversarial_validation."
            )
    chosen = settings_at_load(settings)
    judge = ComparisonJudge(
        name, splits.implied(chosen), blocking, blocking_checks, expectations, splits.has_baseline
    )
    gate = Gate(splits, chosen, host.key, judge, blocking)
    others = [dep for dep in splits.deps if dep.asset_key != host.key]
    specs = gate.check_specs(additional_deps=others, automation_condition=automation_condition)

    @dg.multi_asset_check(
        name="__".join([*host.key.path, name]).replace("-", "_").replace(".", "_"),
        specs=specs,
        ins={role: dg.AssetIn(one.key) for role, one in splits.ins.items()},
        config_schema=config_schema(chosen),
        op_tags=op_tags,
        required_resource_keys=required_resource_keys,
    )
    def checks(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        yield from gate.run(context, inputs)

    # The decorator takes neither hooks nor the types that an IO manager may need of inputs, and
    # `with_hooks` would give a plain `AssetsDefinition`.
    typed = {role: dg.In(one.dagster_type) for role, one in splits.ins.items()}
    return dg.AssetChecksDefinition(
        node_def=checks.op.with_replaced_properties(checks.op.name, ins={**checks.op.ins, **typed}),
        keys_by_input_name=checks.node_keys_by_input_name,
        keys_by_output_name={},
        check_specs_by_output_name=checks.check_specs_by_output_name,
        hook_defs={explaining_hook(checks.keys_by_input_name)},
    )
