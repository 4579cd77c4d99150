"""A gate's checks: what they are, and what they report when its step runs."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.pipeline.evaluation import MARK, Reading, Record
from advval_dagster.pipeline.metadata import result_metadata
from advval_dagster.pipeline.splits import Splits
from advval_dagster.report import side_checks, words
from advval_dagster.result import Result, Verdict
from advval_dagster.settings import Settings

Answer = TypeVar("Answer")

MAIN_CHECK = "auc_below_threshold"
MAIN_RULE = "A classifier cannot tell train rows from test rows better than the threshold allows."


@dataclass(frozen=True)
class Gate:
    splits: Splits
    settings: Settings
    asset: dg.AssetKey  # the one that the checks are on
    check_name: str
    blocking: bool
    blocking_checks: Sequence[str] = ()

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
        return [self.spec(self.check_name, MAIN_RULE, True, **common), *side_specs]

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

        result, record = yield from self.attempt(context, inputs, validate)
        metadata = result_metadata(result)
        record.columns = [culprit.column for culprit in result.culprits]
        record.also_blocking = [self.side_name(name) for name in self.blocking_checks]
        main = self.outcome(
            self.check_name,
            result.verdict,
            words.description(result),
            metadata | record.as_metadata(),
        )
        context.log.log("INFO" if result.verdict == "pass" else "WARNING", words.summary(result))
        return result, metadata, [main, *self._side_outcomes(result)]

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
            return work(
                *self.splits.load(context, inputs), self.settings, **context.op_config
            ), record
        except Exception as error:
            # Only our own messages are known to hold no user data.
            ours = isinstance(error, InputError)
            reason = str(error) if ours else f"{type(error).__name__}; see the run's log."
            record.evaluated = False
            yield self.outcome(
                self.check_name, "fail", f"Could not evaluate: {reason}", record.as_metadata()
            )
            if ours:
                raise dg.Failure(reason, allow_retries=False) from None
            raise

    def outcome(
        self, name: str, verdict: Verdict, description: str, metadata: dict[str, Any]
    ) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(
            asset_key=self.asset,
            check_name=name,
            passed=verdict == "pass",
            severity=dg.AssetCheckSeverity.WARN
            if verdict == "warn"
            else dg.AssetCheckSeverity.ERROR,
            description=description,
            metadata=metadata,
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
            metadata: dict[str, Any] = Record(columns=list(check.columns[:20])).as_metadata()
            if name == side_checks.SHARED_ROWS:
                metadata |= result.shared_rows.model_dump(include={"share", "expected"})
            yield self.outcome(
                self.side_name(name),
                "pass" if check.passed else failure,
                check.description,
                metadata,
            )
