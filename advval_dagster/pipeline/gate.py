"""A gate's step: judge each partition by itself, report every check, and end on the diagnosis."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.errors import InputError, ReadError
from advval_dagster.pipeline import sizes
from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.evaluation import MARK, Reading, Record
from advval_dagster.pipeline.findings import CheckAnswer, Judge, Value
from advval_dagster.pipeline.joining import joined
from advval_dagster.pipeline.ledger import DecisionRecord, Ledger
from advval_dagster.pipeline.lookback import earlier_partitions
from advval_dagster.pipeline.metadata import decision_metadata, grid_metadata, with_grid
from advval_dagster.pipeline.partitions import with_partition
from advval_dagster.pipeline.recent import RecentResults
from advval_dagster.pipeline.splits import PARTITION_TIME, SplitAssets
from advval_dagster.pipeline.texts import as_markdown, for_chat, for_step
from advval_dagster.pipeline.unexported import checked_materialization, plan_again
from advval_dagster.pipeline.verdicts import PastVerdict
from advval_dagster.pipeline.versions import version_at
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Settings
from advval_dagster.tables.warehouses.connections import sharing_connections

STARTS = {dg.DagsterEventType.STEP_START, dg.DagsterEventType.STEP_RESTARTED}


@dataclass(frozen=True)
class Judgement:
    """Of one partition, or of the whole asset. `error` is what kept the gate from a verdict."""

    partition: str | None
    terms: Terms
    record: Record
    findings: Sequence[CheckAnswer]
    value: Value | None
    error: Exception | None

    @property
    def text(self) -> str:
        """What did not pass, the worst first; or else what the first check says."""
        unmet = [one for worst in ("fail", "warn") for one in self.findings if one.verdict == worst]
        text = ""
        for finding in unmet or self.findings[:1]:
            if finding.text not in text:  # a broken contract is quoted as a reason
                text += f"{finding.text}\n"
        where = "" if self.partition is None else f"Partition {self.partition}: "
        return where + text.rstrip()

    def with_grid(self, recent: RecentResults) -> "Judgement":
        """A judge sees one partition, and the grid shows those before it too."""
        result = next((one.result for one in self.findings if one.result), None)
        if result is None:
            return self
        grid = grid_metadata(recent.grid(self.partition, result))
        findings = [replace(one, metadata=with_grid(one.metadata, grid)) for one in self.findings]
        value = self.value and replace(self.value, metadata=with_grid(self.value.metadata, grid))
        return replace(self, findings=findings, value=value)


@dataclass(frozen=True)
class Gate:
    splits: SplitAssets
    settings: Settings
    asset: dg.AssetKey  # the one that the checks are on
    judge: Judge
    blocking: bool

    @property
    def name(self) -> str:
        return self.judge.rules[0].name

    @property
    def _blocking_rules(self) -> list[str]:
        return [rule.name for rule in self.judge.rules if rule.blocks]

    def check_specs(self, **common: Any) -> list[dg.AssetCheckSpec]:
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            return [
                dg.AssetCheckSpec(
                    rule.name,
                    asset=self.asset,
                    description=rule.description,
                    blocking=rule.blocks and self.blocking,
                    metadata={MARK: self.name},
                    partitions_def=self.splits.partitions_def,
                    **common,
                )
                for rule in self.judge.rules
            ]

    def run(self, context: dg.OpExecutionContext, inputs: dict[str, Any]) -> Iterator[Any]:
        started = _step_start(context)
        judgements = []
        unstored: dict[str, PastVerdict] = {}
        recent = RecentResults(context, dg.AssetCheckKey(self.asset, self.name), self.splits)
        for partition in self.splits.partitions(context):
            judgement = self._judged(context, inputs, partition, started, unstored)
            judgements.append(judgement.with_grid(recent))
            if self.splits.lookback and partition is not None and not context.has_partition_key:
                checks = self._checks(context, judgements[-1])
                blocking = [one for one in checks if one.check_name in self._blocking_rules]
                unstored[partition] = PastVerdict.of(blocking, partition)
        # The value goes first, so that no check passes if it cannot be stored.
        if context.assets_def.keys:
            yield from self._asset_events(context, judgements)
        if judgements[0].partition is None or context.has_partition_key:
            yield from self._checks(context, judgements[0])
        else:
            yield from self._range_checks(context, judgements)
        self._conclude(context, judgements)

    def _judged(
        self,
        context: dg.OpExecutionContext,
        inputs: dict[str, Any],
        partition: str | None,
        started: float,
        unstored: Mapping[str, PastVerdict],
    ) -> Judgement:
        """An error fails the check before it fails the step, so that no earlier pass stands."""
        record, terms = Record(started=started), Terms(self.settings, {})
        ledger = Ledger(context.instance, dg.AssetCheckKey(self.asset, self.name))
        found: list[CheckAnswer | Value] = []
        error = None
        try:
            terms = Terms.of(self.settings, context.op_config, context.run_id)
            terms = replace(terms, remembered=ledger.read())
            earlier = self._earlier(context, partition, terms.settings, unstored)
            for key, keys in self.splits.read(context, partition, earlier).items():
                reading = Reading(asset=list(key.path), partitions=sizes.storable_keys(keys))
                record.read.append(reading)
                record.versions.append(
                    version_at(context.instance, reading, started, context.run_id)
                )
            with sharing_connections():
                train, test = self.splits.load(context, inputs, partition, earlier, terms.given)
                given = self.splits.with_period(terms.given, partition)
                terms = self._judge_into(found, train, test, replace(terms, given=given))
            # Only now, for a misspelt column would otherwise stop every later run.
            ledger.enter(terms)
        except Exception as raised:
            error = raised.with_traceback(None) if isinstance(raised, InputError) else raised
            # Only our own messages are known to hold no user data.
            reason = (
                error
                if isinstance(error, InputError)
                else f"{type(error).__name__} was raised; see the run's log."
            )
            found = [one for one in found if isinstance(one, CheckAnswer)]
            found.append(
                CheckAnswer(self.name, "fail", f"Could not evaluate: {reason}", evaluated=False)
            )
        by_name = {one.name: one for one in found if isinstance(one, CheckAnswer)}
        findings = [by_name[rule.name] for rule in self.judge.rules if rule.name in by_name]
        value = next((one for one in found if isinstance(one, Value)), None)
        return Judgement(partition, terms, record, findings, value, error)

    def _earlier(
        self,
        context: dg.OpExecutionContext,
        partition: str | None,
        settings: Settings,
        unstored: Mapping[str, PastVerdict],
    ) -> list[str]:
        if self.splits.lookback is None or partition is None:
            return []
        checks = [dg.AssetCheckKey(self.asset, name) for name in self._blocking_rules]
        return earlier_partitions(
            context.instance, self.splits, partition, settings, checks, unstored
        )

    def _judge_into(
        self, found: list[CheckAnswer | Value], train: Any, test: Any, terms: Terms
    ) -> Terms:
        """Gives the terms that it judged by.

        A column may be dropped long after a decision about it. The comparison then refuses that
        decision by its column's name, and goes on without it.
        """
        is_timed = isinstance(test, pd.DataFrame) and PARTITION_TIME in test
        given = self.splits.implied(terms.given) if is_timed else terms.given
        try:
            for item in self.judge(train, test, replace(terms, given=given)):
                found.append(item)
        except InputError as error:
            if not (refused := terms.refused_by(error)):
                raise
            found.clear()
            return self._judge_into(found, train, test, terms.without(refused))
        return terms

    def _stops(self, judgement: Judgement) -> bool:
        failed = {one.name for one in judgement.findings if one.verdict == "fail"}
        return bool(judgement.error or (self.blocking and failed & set(self._blocking_rules)))

    def _asset_events(
        self, context: dg.OpExecutionContext, judgements: list[Judgement]
    ) -> Iterator[dg.Output | dg.AssetObservation]:
        """Dagster shows a partition as failed only if its run ends without materializing it.

        So a stopped partition is not materialized, and its figures go in an observation.
        """
        stopped = [one.partition for one in judgements if one.partition and self._stops(one)]
        by_asset: dict[dg.AssetKey, list[tuple[Judgement, Value]]] = defaultdict(list)
        for one in judgements:
            if one.value:
                for key, value in {self.asset: one.value, **one.value.beside}.items():
                    by_asset[key].append((one, value))
        for key, values in by_asset.items():
            is_stored = any(one.partition not in stopped for one, _ in values)
            for one, value in values:
                own = sizes.for_asset({**value.metadata, **decision_metadata(one.terms.in_force)})
                if is_stored:
                    dg.AssetExecutionContext.get().add_asset_metadata(own, key, one.partition)
                else:
                    yield dg.AssetObservation(key, partition=one.partition, metadata=own)
            if is_stored:
                frames = [self._frame(value, one.partition, stopped) for one, value in values]
                name = context.assets_def.get_output_name_for_asset_key(key)
                yield dg.Output(joined(key, frames), name)
                # A run of several partitions materializes all of them or none.
                for partition in stopped:
                    plan_again(context, key, partition)

    def _frame(self, value: Value, partition: str | None, stopped: Sequence[str]) -> Any:
        if not value.is_rows:
            return with_partition(value.frame, self.splits.partitions_def, partition)
        return value.frame[:0] if partition in stopped else value.frame

    def _checks(
        self, context: dg.OpExecutionContext, judgement: Judgement
    ) -> Iterator[dg.AssetCheckResult]:
        settings, decisions = judgement.terms.settings, judgement.terms.in_force
        rested_on = DecisionRecord(gate=self.name, decisions=sizes.storable_decisions(decisions))
        for finding in judgement.findings:
            own = {
                "text": sizes.storable_text(for_chat(context, finding.text, settings)),
                "columns": sizes.storable_names(finding.columns),
                "evaluated": finding.evaluated,
                "also_blocking": [name for name in self._blocking_rules if name != finding.name],
                "diagnosis": finding.diagnosis,
            }
            record = judgement.record.model_copy(update=own)
            records = {MARK: dg.MetadataValue.json(record.model_dump())}
            metadata = dict(finding.metadata)
            if decisions and finding.name in (self.name, *self._blocking_rules):
                records |= rested_on.metadata
                metadata |= decision_metadata(decisions)
            text = sizes.storable_text(for_step(context, finding.text, settings))
            description = as_markdown(text)
            # Dagster marks a check that any partition missed with the severity of its latest run.
            may_stop = finding.verdict == "pass" and finding.name in self._blocking_rules
            severity = "ERROR" if finding.verdict == "fail" or may_stop else "WARN"
            yield dg.AssetCheckResult(
                asset_key=self.asset,
                check_name=finding.name,
                passed=finding.verdict == "pass",
                severity=dg.AssetCheckSeverity(severity),
                description=description,
                metadata=sizes.for_check(metadata, description, records),
            )

    def _range_checks(
        self, context: dg.OpExecutionContext, judgements: list[Judgement]
    ) -> Iterator[dg.AssetCheckEvaluation | dg.Output]:
        """Dagster takes one result for each check of a step, and files it under no partition."""
        for judgement in judgements:
            assert judgement.partition is not None
            only = dg.AssetRecordsFilter(self.asset, [judgement.partition])
            stored = context.instance.fetch_materializations(only, limit=1).records
            target = checked_materialization(stored[0]) if stored else None
            for check in self._checks(context, judgement):
                assert check.check_name is not None
                yield dg.AssetCheckEvaluation(
                    asset_key=self.asset,
                    check_name=check.check_name,
                    passed=check.passed,
                    metadata=check.metadata,
                    target_materialization_data=target,
                    severity=check.severity,
                    description=check.description,
                    blocking=self.blocking and check.check_name in self._blocking_rules,
                    partition=judgement.partition,
                )
        for output_name in context.assets_def.check_specs_by_output_name:
            yield dg.Output(None, output_name)

    def _conclude(self, context: dg.OpExecutionContext, judgements: list[Judgement]) -> None:
        """Log what was found. A step that must fail does so on the diagnosis itself."""
        stopping = []
        for judgement in judgements:
            if self._stops(judgement):
                stopping.append(judgement)
            else:
                unmet = any(one.verdict != "pass" for one in judgement.findings)
                text = for_step(context, judgement.text, judgement.terms.settings)
                context.log.log("WARNING" if unmet else "INFO", text)
        if not stopping:
            return
        diagnosis = for_step(context, stopping[0].text, stopping[0].terms.settings)
        if others := [str(one.partition) for one in stopping[1:]]:
            diagnosis += (
                f"\nThese partitions failed too, as their checks explain: {quoted(others)}."
            )
        # A red partition's page links to this failure, and shows no metadata itself.
        failed = (one for one in stopping[0].findings if one.verdict == "fail" and one.metadata)
        if check := next(failed, None):
            diagnosis += (
                f"\nFor the figures, open the Checks tab of {self.asset.to_user_string()} and "
                f"choose {check.name}."
            )
        context.log.error(diagnosis)
        errors = [one.error for one in stopping if one.error]
        for error in errors:
            if not isinstance(error, InputError):
                raise error
        may_pass = len(errors) == len(stopping) and all(isinstance(e, ReadError) for e in errors)
        raise dg.Failure(diagnosis, allow_retries=may_pass)


def _step_start(context: dg.OpExecutionContext) -> float:
    """Dagster loads a step's inputs before it calls the step's code."""
    starts = context.instance.get_records_for_run(context.run_id, of_type=STARTS).records
    step = str(context.op_handle)
    own = [start.timestamp for start in starts if start.event_log_entry.step_key == step]
    return max(own, default=time.time())
