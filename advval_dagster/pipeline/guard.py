"""A blocking check stops only its own run. The guard stops every other way round."""

from typing import NoReturn

import dagster as dg

from advval_dagster.engine.checks import AUC_CHECK
from advval_dagster.pipeline.attempts import latest_attempt
from advval_dagster.pipeline.evaluation import Record, is_failure
from advval_dagster.pipeline.splits import AssetLike, Split
from advval_dagster.pipeline.versions import has_changed, version_at

# A step that is ahead of its gate waits about an hour at most: 1, 2, 4 ... 30, 30 seconds.
MAX_WAITS = 120
LONGEST_WAIT_SECONDS = 30
NEVER_RUN = "it has never run. Run it first."
NO_VERDICT = {
    "died": "its latest attempt, in run {}, ended without a verdict. Run it again.",
    "due": "it has not run yet in this run. Make this asset depend on a blocking gate.",
    "planned": "it has no verdict, for its run {} has not reached it. Run it first.",
}


def require_matching_splits(
    context: dg.AssetExecutionContext, gate: AssetLike = "adversarial_check", check: str = AUC_CHECK
) -> None:
    """Fail the calling step unless the gate passed or warned, and no split has changed since.

    A partitioned gate is looked up for each partition that the calling step depends on. If the
    gate is still to run in the same run, the step is put back in the queue until it has.

    Args:
        context: The calling asset's.
        gate: The asset that the check is on: the gate's own, or `on=` of a check-only gate.
        check: The check's name. Every other blocking check of its gate is heeded too.

    Returns:
        Nothing, if the step may go on.

    Raises:
        dagster.Failure: With the reason, if it may not.

    Example:
        .. code-block:: python

            @dg.asset(deps=["adversarial_check"])
            def model(context: dg.AssetExecutionContext, train_split: pd.DataFrame):
                require_matching_splits(context)
                return fit(train_split)
    """
    key = dg.AssetCheckKey(Split.of(gate, "gate").key, check)
    partitions = _needed_partitions(context, key)
    if not partitions:
        _refuse(key, None, "it has never run, for it has no partition that this step could use.")
    for partition in partitions:
        _require(context, key, partition)


def _needed_partitions(
    context: dg.AssetExecutionContext, check: dg.AssetCheckKey
) -> list[str | None]:
    graph, key = context.job_def.asset_layer.asset_graph, check.asset_key
    is_partitioned = context.has_partition_key or context.has_partition_key_range
    if not graph.has(key):
        # An indirect dependency: only its history says whether the gate is partitioned.
        if is_partitioned and not latest_attempt(context.instance, check, None, context.run.run_id):
            return list(context.partition_keys)
        return [None]
    if graph.get(key).partitions_def is None:
        return [None]
    inputs = context.assets_def.node_keys_by_input_name
    if name := next((name for name, source in inputs.items() if source == key), None):
        return list(context.asset_partition_keys_for_input(name))
    if not is_partitioned:
        _refuse(check, None, f"{key.to_user_string()} is partitioned. Add it to this asset's deps.")
    return list(context.partition_keys)


def _require(
    context: dg.AssetExecutionContext, check: dg.AssetCheckKey, partition: str | None
) -> None:
    record, run_id = _passed(context, check, partition)
    for name in record.also_blocking:
        _passed(context, dg.AssetCheckKey(check.asset_key, name), partition)
    instance, started = context.instance, record.started
    versions = record.versions or [
        version_at(instance, one, started, run_id) for one in record.read
    ]
    for reading, version in zip(record.read, versions, strict=True):
        if has_changed(instance, reading, version, started):
            split = "/".join(reading.asset)
            _refuse(check, partition, f"{split} has changed since it ran. Run it again.")


def _passed(
    context: dg.AssetExecutionContext, check: dg.AssetCheckKey, partition: str | None
) -> tuple[Record, str]:
    """The record and the run of the check's latest attempt, which must have passed or warned."""
    attempt = latest_attempt(context.instance, check, partition, context.run.run_id)
    if attempt is None:
        _refuse(check, partition, NEVER_RUN)
    if attempt.evaluation is None:
        refusal = _refusal(check, partition, NO_VERDICT[attempt.state].format(attempt.run_id))
        if attempt.state == "due":
            # Sleeping here would keep the gate from a worker, which may be the only one.
            wait = min(2**context.retry_number, LONGEST_WAIT_SECONDS)
            raise dg.RetryRequested(MAX_WAITS, wait) from refusal
        raise refusal
    record = Record.of(attempt.evaluation)
    if is_failure(attempt.evaluation):
        _refuse(check, partition, record.text)
    return record, attempt.run_id


def _refuse(check: dg.AssetCheckKey, partition: str | None, reason: str) -> NoReturn:
    raise _refusal(check, partition, reason)


def _refusal(check: dg.AssetCheckKey, partition: str | None, reason: str) -> dg.Failure:
    where = "" if partition is None else f" for partition {partition}"
    return dg.Failure(f"Stopped by {check.to_user_string()}{where}: {reason}", allow_retries=False)
