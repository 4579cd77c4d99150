"""The checks of a gate that compares the splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.pipeline.findings import Finding, Rule, Value
from advval_dagster.pipeline.metadata import column_frame, result_metadata, rounded, table
from advval_dagster.report import side_checks, words
from advval_dagster.result import Result, Verdict
from advval_dagster.settings import Settings

MAIN_CHECK = "auc_below_threshold"
MAIN_RULE = "A classifier cannot tell train rows from test rows better than the threshold allows."
CONTRACT_RULE = "The split meets a Great Expectations suite."


@dataclass(frozen=True)
class Comparison:
    """A `Judge`. Its attributes are the factories' parameters, and `settings` those at load."""

    name: str
    settings: Settings
    blocking: bool
    blocking_checks: Sequence[str]
    expectations: Any

    def __post_init__(self) -> None:
        if unknown := set(self.blocking_checks) - set(self._side_rules):
            raise dg.DagsterInvalidDefinitionError(
                f"blocking_checks= has {sorted(unknown)}. Choose among {list(self._side_rules)}; "
                f"{side_checks.TARGET_LEAK} needs target=."
            )

    @property
    def rules(self) -> list[Rule]:
        return [
            Rule(self.name, MAIN_RULE, True),
            *(Rule(name, CONTRACT_RULE, True) for name in self._contract_names),
            *(
                Rule(self._prefixed(name), rule, name in self.blocking_checks)
                for name, rule in self._side_rules.items()
            ),
        ]

    def __call__(self, train: Any, test: Any, settings: Settings) -> Iterator[Finding | Value]:
        from advval_dagster.api import validate  # XGBoost is too slow to import at load

        contract = list(self._contract_findings(train, test, settings))
        yield from contract
        if self.blocking and (broken := [one.text for one in contract if one.verdict == "fail"]):
            raise InputError(*broken)
        result = validate(train, test, settings)
        metadata = result_metadata(result)
        culprits = [culprit.column for culprit in result.culprits]
        yield Finding(self.name, result.verdict, words.description(result), culprits, metadata)
        yield from self._side_findings(result)
        yield Value(column_frame(result), metadata)

    @property
    def _side_rules(self) -> dict[str, str]:
        rules = dict(side_checks.RULES)
        if self.settings.target is None:
            del rules[side_checks.TARGET_LEAK]
        return rules

    def _side_findings(self, result: Result) -> Iterator[Finding]:
        # The Launchpad may have unset the target; its check must still answer.
        found = {
            check.name: check
            for check in (*side_checks.side_checks(result), side_checks.target_leak(result))
        }
        shares = result.shared_rows.model_dump(include={"share", "expected"})
        figures = {side_checks.SHARED_ROWS: rounded(shares)}
        for name in self._side_rules:
            check = found[name]
            failure: Verdict = "fail" if name in self.blocking_checks else "warn"
            yield Finding(
                self._prefixed(name),
                "pass" if check.passed else failure,
                check.description,
                check.columns,
                figures.get(name, {}),
            )

    @property
    def _contract_names(self) -> list[str]:
        sides = () if self.expectations in (None, False) else ("train", "test")
        return [self._prefixed(f"{side}_meets_expectations") for side in sides]

    def _contract_findings(self, train: Any, test: Any, settings: Settings) -> Iterator[Finding]:
        if not self._contract_names:
            return
        # Great Expectations takes seconds to import.
        from advval_dagster.pipeline.expectations import check_contract

        contracts = check_contract(train, test, self.expectations, settings)
        for name, found in zip(self._contract_names, contracts, strict=True):
            blamed = [
                one.column or one.expectation for one in found.observations if one.verdict != "pass"
            ]
            metadata = {"expectations": table(map(vars, found.observations))}
            yield Finding(name, found.verdict, found.description, blamed, metadata)

    def _prefixed(self, name: str) -> str:
        """Several gates may stand on one asset."""
        return name if self.name == MAIN_CHECK else f"{self.name}_{name}"
