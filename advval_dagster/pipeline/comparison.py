"""The checks of a gate that compares the splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg

from advval_dagster.engine.checks import AUC_CHECK, CHECKS, Check
from advval_dagster.errors import InputError
from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.evaluation import Diagnosis
from advval_dagster.pipeline.findings import CheckAnswer, DeclaredCheck, Value
from advval_dagster.pipeline.metadata import (
    FAULTS,
    OVERVIEW,
    column_frame,
    part_of,
    result_metadata,
    rounded,
    table,
)
from advval_dagster.pipeline.splits import without_partition_time
from advval_dagster.report import words
from advval_dagster.result import CheckResult, Result, Verdict
from advval_dagster.settings import Settings

COLUMNS_CHECK, SHARED_CHECK = "no_broken_columns", "no_shared_rows"
CONTRACT_RULE = "The split meets a Great Expectations suite."


@dataclass(frozen=True)
class ComparisonJudge:
    """A `Judge`. Its attributes are the factories' parameters, and `settings` those at load.

    Where train `is_baseline`, a check that needs all of its rows is declared only if it must block.
    It would warn on every run that it was not evaluated.
    """

    name: str
    settings: Settings
    blocking: bool
    blocking_checks: Sequence[str]
    expectations: Any
    is_baseline: bool = False

    def __post_init__(self) -> None:
        optional = [check.name for check in self._checks if not check.decides]
        if unknown := set(self.blocking_checks) - {check.name for check in self._checks}:
            needs = (f" {c.name} needs {c.needs}=." for c in CHECKS if c.name in unknown)
            raise dg.DagsterInvalidDefinitionError(
                f"blocking_checks= has {sorted(unknown)}. Choose among {optional}.{''.join(needs)}"
            )

    @property
    def rules(self) -> list[DeclaredCheck]:
        main, *others = (
            DeclaredCheck(
                self._prefixed(check.name),
                check.rule,
                check.decides or check.name in self.blocking_checks,
            )
            for check in self._checks
        )
        return [
            main,
            *(DeclaredCheck(name, CONTRACT_RULE, True) for name in self._contract_names),
            *others,
        ]

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        from advval_dagster.api.validation import validate  # XGBoost is too slow to import at load

        settings = terms.settings
        contract = list(self._contract_findings(train, test, settings))
        yield from contract
        if self.blocking and (broken := [one.text for one in contract if one.verdict == "fail"]):
            raise InputError(*broken)
        yield from self.answers(terms.attributed(validate(train, test, settings)))

    def answers(self, result: Result) -> Iterator[CheckAnswer | Value]:
        metadata, diagnosis = result_metadata(result), Diagnosis.of(result)
        found = {check.name: check for check in result.checks}
        for check in self._checks:
            if check.name in found:
                finding = self._finding(found[check.name], result, metadata)
            else:  # run config has unset what it needs, and it must still answer
                verdict: Verdict = "fail" if check.name in self.blocking_checks else "warn"
                finding = CheckAnswer(
                    self._prefixed(check.name),
                    verdict,
                    f"This check did not run: it needs {check.needs}=.",
                )
            yield replace(finding, diagnosis=diagnosis, result=result)
        yield Value(column_frame(result), metadata)

    @property
    def _checks(self) -> list[Check]:
        """The AUC's first, since it names the gate."""
        is_left_out = self.is_baseline and SHARED_CHECK not in self.blocking_checks
        declared = (
            check
            for check in CHECKS
            if check.applies(self.settings) and not (is_left_out and check.name == SHARED_CHECK)
        )
        return sorted(declared, key=lambda check: check.name != AUC_CHECK)

    def _finding(self, check: CheckResult, result: Result, metadata: dict[str, Any]) -> CheckAnswer:
        own = metadata if check.name == AUC_CHECK else rounded(check.figures)
        if check.name == COLUMNS_CHECK:
            own = part_of(metadata, OVERVIEW) | own
        if check.decides and check.verdict != "pass":
            own = part_of(metadata, FAULTS) | own
        culprits = {culprit.column for culprit in result.culprits}
        columns = [name for name in check.columns if name in culprits or not check.decides]
        made_blocking = (
            check.verdict == "warn" and check.name in self.blocking_checks and not check.decides
        )
        verdict = "fail" if made_blocking else check.verdict
        return CheckAnswer(
            self._prefixed(check.name), verdict, words.of_check(check, result), columns, own
        )

    @property
    def _contract_names(self) -> list[str]:
        sides = () if self.expectations in (None, False) else ("train", "test")
        return [self._prefixed(f"{side}_meets_expectations") for side in sides]

    def _contract_findings(
        self, train: Any, test: Any, settings: Settings
    ) -> Iterator[CheckAnswer]:
        if not self._contract_names:
            return
        # Great Expectations takes seconds to import.
        from advval_dagster.pipeline.expectations import check_contract

        train, test = map(without_partition_time, (train, test))
        contracts = check_contract(train, test, self.expectations, settings)
        for name, found in zip(self._contract_names, contracts, strict=True):
            blamed = [
                one.column or one.expectation for one in found.observations if one.verdict != "pass"
            ]
            metadata = {"expectations": table(map(vars, found.observations))}
            yield CheckAnswer(name, found.verdict, found.description, blamed, metadata)

    def _prefixed(self, name: str) -> str:
        """Several gates may stand on one asset."""
        if name == AUC_CHECK:
            return self.name
        return name if self.name == AUC_CHECK else f"{self.name}_{name}"
