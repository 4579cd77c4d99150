"""The definitions that a user adds to their own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.pipeline.config import OP_SCHEMA, settings_at_load, with_settings
from advval_dagster.pipeline.gate import MAIN_CHECK, Gate
from advval_dagster.pipeline.metadata import column_frame, for_asset
from advval_dagster.pipeline.partitions import partition_metadata, with_partition
from advval_dagster.pipeline.schedules import scheduled
from advval_dagster.pipeline.splits import AssetLike, Split, Splits
from advval_dagster.report.words import weights_description

WEIGHTS_CHECK = "weights_close_the_gap"
WEIGHTS_RULE = "After weighting, the AUC is below the threshold and enough rows stay effective."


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
    **settings: Any,
) -> dg.Definitions:
    """Add the asset `name`, whose check `auc_below_threshold` fails if the splits do not match.

    Args:
        train, test: The splits, as assets or asset keys.
        blocking: False reports failures and stops nothing.
        blocking_checks: Those of `no_shared_rows`, `no_new_gaps` and `no_target_leak` that should
            stop the run. The others warn.
        expectations: A Great Expectations suite that both splits must meet first, a function
            that gives one, or True to derive a modest one from train.
        lookback: With one partitioned asset as both splits, compare each partition with this
            many before it.
        partitions_def: Needed only where partitioned splits are given by key.
        cron_schedule: Adds a running schedule, and the job `job_name` over `selection`: by
            default the gate and what it needs.
        settings: Fields of `Settings`. The remaining parameters are Dagster's own.
    """
    splits = Splits.of(train, test, partitions_def, lookback)
    gate = Gate(
        splits,
        settings_at_load(settings),
        _key(key_prefix, name),
        MAIN_CHECK,
        blocking,
        blocking_checks,
        expectations,
    )

    def compute(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        result, metadata, checks = yield from gate.evaluate(context, inputs)
        frame = with_partition(column_frame(result), splits.partitions_def, context)
        yield dg.Output(frame, metadata=for_asset(metadata))
        yield from checks

    asset = _frame_asset(
        gate,
        compute,
        gate.check_specs(),
        io_manager_key,
        op_tags,
        description="Whether a classifier can tell the splits apart, with a row for each column.",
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
    name: str = MAIN_CHECK,
    blocking: bool = True,
    blocking_checks: Sequence[str] = (),
    expectations: Any = None,
    lookback: int | None = None,
    partitions_def: dg.PartitionsDefinition | None = None,
    automation_condition: dg.AutomationCondition | None = None,
    op_tags: Mapping[str, Any] | None = None,
    **settings: Any,
) -> dg.AssetChecksDefinition:
    """Put the gate, as the check `name`, on an existing asset, and so before all that uses it.

    `on` is `train` by default, or `test` where only that is partitioned. The other parameters
    are those of `build_adversarial_validation`.
    """
    splits = Splits.of(train, test, partitions_def, lookback)
    serving = splits.partitions_def is not None and splits.train.partitions_def is None
    host = Split.of(on, "on") if on is not None else splits.test if serving else splits.train
    for role, split in (("train", splits.train), ("test", splits.test)):
        if blocking and host.key in split.parents and host.key != split.key:
            raise dg.DagsterInvalidDefinitionError(
                f"That is a cycle: {split.key.to_user_string()} would wait for a check on "
                f"{host.key.to_user_string()} that needs it. Pass on={role}, or use "
                "build_adversarial_validation."
            )
    gate = Gate(
        splits, settings_at_load(settings), host.key, name, blocking, blocking_checks, expectations
    )
    others = [dep for dep in splits.deps if dep.asset_key != host.key]
    specs = gate.check_specs(additional_deps=others, automation_condition=automation_condition)

    @dg.multi_asset_check(
        name="__".join([*host.key.path, name]).replace("-", "_").replace(".", "_"),
        specs=specs,
        ins=splits.ins,
        config_schema=OP_SCHEMA,
        op_tags=op_tags,
    )
    def checks(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[dg.AssetCheckResult]:
        *_, outcomes = yield from gate.evaluate(context, inputs)
        yield from outcomes

    return dg.AssetChecksDefinition.create(
        node_def=with_settings(checks.op, gate.settings),
        keys_by_input_name=checks.node_keys_by_input_name,
        check_specs_by_output_name=checks.check_specs_by_output_name,
        can_subset=False,
    )


def build_reweighting(
    *,
    train: AssetLike,
    test: AssetLike,
    name: str = "training_weights",
    blocking: bool = True,
    partitions_def: dg.PartitionsDefinition | None = None,
    automation_condition: dg.AutomationCondition | None = None,
    key_prefix: str | Sequence[str] | None = None,
    group_name: str | None = None,
    owners: Sequence[str] | None = None,
    tags: Mapping[str, str] | None = None,
    io_manager_key: str | None = None,
    op_tags: Mapping[str, Any] | None = None,
    **settings: Any,
) -> dg.Definitions:
    """Add the asset `name`: `weight` and `test_probability` for each training row, in order.

    Its check `weights_close_the_gap` fails if the weighted splits still differ, or too few rows
    stay effective. The parameters are those of `build_adversarial_validation`.
    """
    splits = Splits.of(train, test, partitions_def, None)
    gate = Gate(splits, settings_at_load(settings), _key(key_prefix, name), WEIGHTS_CHECK, blocking)

    def compute(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        from advval_dagster.api import reweight

        fit, record = yield from gate.attempt(context, inputs, reweight)
        figures = {
            "auc_before": fit.result.auc,
            "auc_after": fit.auc_after,
            "effective_rows": fit.effective_rows,
        }
        frame = fit.weights.to_frame().assign(test_probability=fit.test_probability.to_numpy())
        yield dg.Output(with_partition(frame, splits.partitions_def, context), metadata=figures)
        yield gate.outcome(WEIGHTS_CHECK, fit.verdict, weights_description(fit), record, figures)

    asset = _frame_asset(
        gate,
        compute,
        [gate.spec(WEIGHTS_CHECK, WEIGHTS_RULE, True)],
        io_manager_key,
        op_tags,
        description="Weights that make the training rows resemble the test rows.",
        automation_condition=automation_condition,
        group_name=group_name,
        owners=owners,
        tags=tags,
    )
    return dg.Definitions(assets=[asset])


def _key(prefix: str | Sequence[str] | None, name: str) -> dg.AssetKey:
    return dg.AssetKey(name).with_prefix(prefix or [])


def _frame_asset(
    gate: Gate,
    compute: Callable[..., Iterator[Any]],
    check_specs: list[dg.AssetCheckSpec],
    io_manager_key: str | None,
    op_tags: Mapping[str, Any] | None,
    **attributes: Any,
) -> dg.AssetsDefinition:
    splits = gate.splits
    plain: Any = dg.asset(
        key=gate.asset,
        ins=splits.ins,
        config_schema=OP_SCHEMA,
        deps=None if splits.ins else splits.deps,
        dagster_type=pd.DataFrame,
        partitions_def=splits.partitions_def,
        metadata=partition_metadata(splits.partitions_def),
        check_specs=check_specs,
        io_manager_key=io_manager_key,
        op_tags=op_tags,
        **attributes,
    )(compute)
    return dg.AssetsDefinition(
        node_def=with_settings(plain.op, gate.settings),
        specs=list(plain.specs),
        keys_by_input_name=plain.node_keys_by_input_name,
        keys_by_output_name=plain.node_keys_by_output_name,
        check_specs_by_output_name=plain.check_specs_by_output_name,
    )
