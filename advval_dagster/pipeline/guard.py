"""A blocking check stops only its own run. The guard stops every other way round."""

from typing import NoReturn

import dagster as dg

from advval_dagster.engine.checks import AUC_CHECK
from advval_dagster.pipeline.attempts import latest_attempt
from advval_dagster.pipeline.decisions import has_expired, subject
from advval_dagster.pipeline.evaluation import Record, is_failure
from advval_dagster.pipeline.ledger import DecisionRecord, Ledger
from advval_dagster.pipeline.splits import AssetLike, Split
from advval_dagster.pipeline.versions import has_changed, version_at
from advval_dagster.result import Decision

# A step that is ahead of its gate waits about an hour at most: 1, 2, 4 ... 30, 30 seconds.
MAX_WAITS = 120
LONGEST_WAIT_SECONDS = 30
NEVER_RUN = "it has never run. Run it first."
DECIDED_SINCE = "\nA decision has been made since. Run the gate again, so that it applies."
NO_VERDICT = {
    "died": "its latest attempt, in run {}, ended without a verdict. Run it again.",
    "due": "it has not run yet in this run. Make this asset depend on a blocking gate.",
    "planned": "it has no verdict yet, because run {} has not reached it. Run it first.",
}


def require_matching_splits(
    context: dg.AssetExecutionContext, gate: AssetLike = "adversarial_check", check: str = AUC_CHECK
) -> None:
    """Fail the calling step unless the gate passed or warned, and no split has changed since.

    A verdict holds only while the decisions that it rested on have neither expired nor been
    withdrawn.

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
        _refuse(key, None, "it has never run, as it has no partition that this step could use.")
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
    evaluation, run_id = _evaluated(context, check, partition)
    record = Record.of(evaluation)
    instance, started = context.instance, record.started
    rested_on = DecisionRecord.of(evaluation) or DecisionRecord(gate=check.name)
    remembered = Ledger(instance, dg.AssetCheckKey(check.asset_key, rested_on.gate)).read()
    for name in (check.name, *record.also_blocking):
        key = dg.AssetCheckKey(check.asset_key, name)
        found = evaluation if key == check else _evaluated(context, key, partition)[0]
        if is_failure(found):
            is_outdated = any(one not in rested_on.decisions for one in remembered)
            _refuse(key, partition, Record.of(found).text + (DECIDED_SINCE if is_outdated else ""))
    for decision in rested_on.decisions:
        if lapse := _lapse(decision, remembered):
            about = f"the {decision.setting} of {decision.column!r}"
            _refuse(check, partition, f"its verdict rested on {about}, {lapse}. Run it again.")
    versions = record.versions or [
        version_at(instance, one, started, run_id) for one in record.read
    ]
    for reading, version in zip(record.read, versions, strict=True):
        if has_changed(instance, reading, version, started):
            split = "/".join(reading.asset)
            _refuse(check, partition, f"{split} has changed since it ran. Run it again.")


def _lapse(decision: Decision, remembered: list[Decision]) -> str | None:
    """Why a decision no longer holds. A waiver that was extended does, as does a new first day."""
    if any(
        subject(one) == subject(decision) and decision.kind in (None, one.kind)
        for one in remembered
    ):
        return None
    if has_expired(decision):
        return f"which ended on {decision.day}"
    return "which has been withdrawn" if decision.run_id else None


def _evaluated(
    context: dg.AssetExecutionContext, check: dg.AssetCheckKey, partition: str | None
) -> tuple[dg.AssetCheckEvaluation, str]:
    """The evaluation and the run of the check's latest attempt, which must have reached one."""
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
    return attempt.evaluation, attempt.run_id


def _refuse(check: dg.AssetCheckKey, partition: str | None, reason: str) -> NoReturn:
    raise _refusal(check, partition, reason)


def _refusal(check: dg.AssetCheckKey, partition: str | None, reason: str) -> dg.Failure:
    where = "" if partition is None else f" for partition {partition}"
    return dg.Failure(f"Stopped by {check.to_user_string()}{where}: {reason}", allow_retries=False)
