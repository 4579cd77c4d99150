"""A gate's checks: what they are, and what they report when its step runs."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dagster as dg

from advval_dagster.errors import InputError, ReadError
from advval_dagster.pipeline.evaluation import MARK, Reading, Record
from advval_dagster.pipeline.markdown import as_markdown
from advval_dagster.pipeline.metadata import result_metadata, table
from advval_dagster.pipeline.splits import Splits
from advval_dagster.report import side_checks, words
from advval_dagster.result import Result, Verdict
from advval_dagster.settings import Settings

Answer = TypeVar("Answer")

MAIN_CHECK = "auc_below_threshold"
CONTRACT_RULE = "The split meets a Great Expectations suite."
MAIN_RULE = "A classifier cannot tell train rows from test rows better than the threshold allows."


@dataclass(frozen=True)
class Gate:
    splits: Splits
    settings: Settings
    asset: dg.AssetKey  # the one that the checks are on
    check_name: str
    blocking: bool
    blocking_checks: Sequence[str] = ()
    expectations: Any = None

    def __post_init__(self) -> None:
        if unknown := set(self.blocking_checks) - set(self.side_rules):
            raise dg.DagsterInvalidDefinitionError(
                f"blocking_checks= has {sorted(unknown)}. Choose among {list(self.side_rules)}; "
                f"{side_checks.TARGET_LEAK} needs target=."
            )

    @property
    def side_rules(self) -> dict[str, str]:
        rules = dict(side_checks.RULES)
        if self.settings.target is None:
            del rules[side_checks.TARGET_LEAK]
        return rules

    def check_specs(self, **common: Any) -> list[dg.AssetCheckSpec]:
        side_specs = [
            self.spec(self.side_name(name), rule, name in self.blocking_checks, **common)
            for name, rule in self.side_rules.items()
        ]
        contract_specs = [
            self.spec(name, CONTRACT_RULE, True, **common) for name in self._contract_names
        ]
        return [self.spec(self.check_name, MAIN_RULE, True, **common), *contract_specs, *side_specs]

    def spec(self, name: str, rule: str, blocks: bool, **common: Any) -> dg.AssetCheckSpec:
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            return dg.AssetCheckSpec(
                name,
                asset=self.asset,
                description=rule,
                blocking=blocks and self.blocking,
                metadata={MARK: self.check_name},
                partitions_def=self.splits.partitions_def,
                **common,
            )

    def side_name(self, name: str) -> str:
        """Several gates may stand on one asset."""
        return name if self.check_name == MAIN_CHECK else f"{self.check_name}_{name}"

    def evaluate(
        self, context: dg.OpExecutionContext, inputs: dict[str, Any]
    ) -> Generator[
        dg.AssetCheckResult, None, tuple[Result, dict[str, Any], list[dg.AssetCheckResult]]
    ]:
        """The result, its metadata and the checks. Yields only if there is no result."""
        from advval_dagster.api import validate  # XGBoost is too slow to import at load

        contract: list[dg.AssetCheckResult] = []

        def judged(train: Any, test: Any, settings: Settings) -> Result:
            contract.extend(self._contract_outcomes(train, test, settings))
            broken = [
                check for check in contract if not check.passed and check.severity.name == "ERROR"
            ]
            if broken and self.blocking:
                raise InputError(*(Record.of(check).text for check in broken))
            return validate(train, test, settings)

        try:
            result, record = yield from self.attempt(context, inputs, judged)
        except Exception:
            yield from contract
            raise
        metadata = result_metadata(result)
        record.columns = [culprit.column for culprit in result.culprits]
        record.also_blocking = [self.side_name(name) for name in self.blocking_checks]
        main = self.outcome(
            self.check_name, result.verdict, words.description(result), record, metadata
        )
        context.log.log("INFO" if result.verdict == "pass" else "WARNING", words.summary(result))
        return result, metadata, [main, *contract, *self._side_outcomes(result)]

    def attempt(
        self, context: dg.OpExecutionContext, inputs: dict[str, Any], work: Callable[..., Answer]
    ) -> Generator[dg.AssetCheckResult, None, tuple[Answer, Record]]:
        """What `work` makes of the splits. If it raises, the check fails before the step does,
        so that no earlier pass stands as the latest word."""
        read = self.splits.read(context).items()
        record = Record(
            started=time.time(),
            read=[Reading(asset=list(key.path), partitions=keys) for key, keys in read],
        )
        try:
            settings = self.settings.updated(**context.op_config["changes"])
            return work(*self.splits.load(context, inputs), settings), record
        except Exception as error:
            # Only our own messages are known to hold no user data.
            ours = isinstance(error, InputError)
            reason = str(error) if ours else f"{type(error).__name__}; see the run's log."
            record.evaluated = False
            yield self.outcome(self.check_name, "fail", f"Could not evaluate: {reason}", record)
            if ours:
                raise dg.Failure(reason, allow_retries=isinstance(error, ReadError)) from None
            raise

    def outcome(
        self,
        name: str,
        verdict: Verdict,
        text: str,
        record: Record,
        metadata: dict[str, Any] | None = None,
    ) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(
            asset_key=self.asset,
            check_name=name,
            passed=verdict == "pass",
            severity=dg.AssetCheckSeverity("WARN" if verdict == "warn" else "ERROR"),
            description=as_markdown(text),
            metadata={
                **(metadata or {}),
                MARK: dg.MetadataValue.json(record.model_dump() | {"text": text}),
            },
        )

    @property
    def _contract_names(self) -> list[str]:
        sides = () if self.expectations in (None, False) else ("train", "test")
        return [self.side_name(f"{side}_meets_expectations") for side in sides]

    def _contract_outcomes(
        self, train: Any, test: Any, settings: Settings
    ) -> Iterator[dg.AssetCheckResult]:
        if not self._contract_names:
            return
        # Great Expectations takes seconds to import.
        from advval_dagster.pipeline.expectations import check_contract

        for name, found in zip(
            self._contract_names,
            check_contract(train, test, self.expectations, settings),
            strict=True,
        ):
            blamed = [
                one.column or one.expectation for one in found.observations if one.verdict != "pass"
            ]
            metadata = {"expectations": table(map(vars, found.observations))}
            yield self.outcome(
                name, found.verdict, found.description, Record(columns=blamed[:20]), metadata
            )

    def _side_outcomes(self, result: Result) -> Iterator[dg.AssetCheckResult]:
        # The Launchpad may have unset the target; its check must still answer.
        found = {
            check.name: check
            for check in (*side_checks.side_checks(result), side_checks.target_leak(result))
        }
        for name in self.side_rules:
            check = found[name]
            failure: Verdict = "fail" if name in self.blocking_checks else "warn"
            verdict = "pass" if check.passed else failure
            record, metadata = Record(columns=list(check.columns[:20])), {}
            if name == side_checks.SHARED_ROWS:
                metadata = result.shared_rows.model_dump(include={"share", "expected"})
            yield self.outcome(self.side_name(name), verdict, check.description, record, metadata)
