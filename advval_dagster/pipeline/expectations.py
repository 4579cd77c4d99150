"""Run a Great Expectations suite on both splits, and report it without any cell's value."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation import BatchExpectation, Expectation

from advval_dagster.api.frames import read_frame
from advval_dagster.engine.columns.dtypes import type_family
from advval_dagster.errors import InputError
from advval_dagster.result import Verdict
from advval_dagster.result.wording import percent, quoted
from advval_dagster.settings import Settings
from advval_dagster.tables.opening import open_splits

SAMPLE_ROWS = 100_000  # of a split that is not a pandas frame
# These observe a count, a type or an average. Others, such as a maximum, observe a cell.
SAFE_TO_SHOW = ("table_", "_type", "_kinds", "_mean_", "_stdev_", "_count_", "proportion_")


@dataclass(frozen=True)
class Observation:
    expectation: str
    column: str
    verdict: Verdict
    observed: str


@dataclass(frozen=True)
class ContractResult:
    side: str
    observations: list[Observation]  # the unmet ones first
    sampled: bool

    @property
    def verdict(self) -> Verdict:
        return self.observations[0].verdict if self.observations else "pass"

    @property
    def description(self) -> str:
        unmet = [one for one in self.observations if one.verdict != "pass"]
        rows = f"A sample of {self.side}" if self.sampled else self.side
        if not unmet:
            return f"{rows} meets all {len(self.observations)} expectations."
        listed = (
            f"{one.expectation}{f' on {one.column!r}' if one.column else ''}: {one.observed}"
            for one in unmet[:5]
        )
        return (
            f"{rows} breaks {len(unmet)} of {len(self.observations)} expectations. "
            f"{'; '.join(listed)}."
        )


class ExpectTableColumnKindsToBe(BatchExpectation):
    """Each column is a number, date, duration or text as given, in whichever exact type."""

    kinds: dict[str, str]
    success_keys: ClassVar[tuple[str, ...]] = ("kinds",)

    def _validate(
        self, metrics: Any, runtime_configuration: Any = None, execution_engine: Any = None
    ) -> dict[str, Any]:
        found = _kinds(execution_engine.get_domain_records({"batch_id": self.batch_id}))
        wrong = [
            f"{name!r} is {found[name]}, not {kind}"
            for name, kind in self.kinds.items()
            if found.get(name, kind) != kind
        ]
        return {
            "success": not wrong,
            "result": {"observed_value": ", ".join(wrong[:10]) or "as in train"},
        }


def check_contract(
    train: Any, test: Any, expectations: Any, settings: Settings
) -> Iterator[ContractResult]:
    """`expectations` is a suite, a list of expectations, a function that gives either, or True."""
    tables = open_splits(train, test, settings)
    frames = [
        source.rename(columns=str)
        if isinstance(source, pd.DataFrame)
        else read_frame(table, table.side, SAMPLE_ROWS)
        for source, table in zip((train, test), tables, strict=True)
    ]
    typed = not any(table.is_text for table in tables)
    suite = _derived(frames[0], settings, typed) if expectations is True else _given(expectations)
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    asset = (
        gx.get_context(config, mode="ephemeral")
        .data_sources.add_pandas("splits")
        .add_dataframe_asset("split")
    )
    batches = asset.add_batch_definition_whole_dataframe("whole")
    for table, frame in zip(tables, frames, strict=True):
        excused = {settings.target, *settings.ignore} - set(frame)  # serving data has no label
        own = [
            one.copy(update={"id": None})
            for one in suite
            if getattr(one, "column", "") not in excused
        ]
        outcome = batches.get_batch({"dataframe": frame}).validate(
            gx.ExpectationSuite("contract", own), result_format="BASIC"
        )
        observations = [_observation(result, frame) for result in outcome.results]
        observations.sort(key=lambda one: ("fail", "warn", "pass").index(one.verdict))
        yield ContractResult(table.side, observations, frame.attrs.get("is_sample", False))


def _given(expectations: Any) -> list[Expectation]:
    suite = expectations() if callable(expectations) else expectations
    listed = getattr(suite, "expectations", suite)
    if (
        not isinstance(listed, list | tuple)
        or not listed
        or not all(isinstance(one, Expectation) for one in listed)
    ):
        raise InputError(
            "expectations= holds no expectations. Pass an ExpectationSuite that has some, or "
            "True to derive one."
        )
    return list(listed)


def _derived(train: pd.DataFrame, settings: Settings, typed: bool) -> list[Expectation]:
    optional = {settings.target, *settings.ignore}
    names = [
        name for name in train if name not in optional and name in (settings.features or [name])
    ]
    kinds = _kinds(train.loc[:, train.columns.isin(names)]) if typed else {}
    suite: list[Expectation] = [gx.expectations.ExpectTableRowCountToBeBetween(min_value=1)]
    if names:  # with none, the comparison says which setting is wrong
        suite += [gx.expectations.ExpectTableColumnsToMatchSet(column_set=names, exact_match=False)]
    return [*suite, *([ExpectTableColumnKindsToBe(kinds=kinds)] if kinds else [])]


def _kinds(frame: pd.DataFrame) -> dict[str, str]:
    """Of the columns that have one. An empty or mixed column may be either in an honest split."""
    families = {name: type_family(series) for name, series in frame.items()}
    return {
        name: "number" if kind == "flag" else kind
        for name, kind in families.items()
        if kind and kind != "mixed"
    }


def _observation(result: Any, frame: pd.DataFrame) -> Observation:
    configuration, facts = result.expectation_config, result.result or {}
    column = str(configuration.kwargs.get("column", ""))
    if column and column not in frame:
        observed = "the column is absent"
    elif "unexpected_count" in facts:
        share = percent((facts.get("unexpected_percent") or 0) / 100)
        observed = f"{facts['unexpected_count']:,} unexpected values ({share})"
    elif missing := facts.get("details", {}).get("mismatched", None):
        absent = isinstance(missing, dict) and missing.get("missing")
        observed = f"it lacks {quoted(absent)}" if absent else f"{len(frame.columns)} columns"
    elif "observed_value" not in facts:
        observed = "met" if result.success else "it could not be evaluated"
    elif any(word in configuration.type for word in SAFE_TO_SHOW):
        value = facts["observed_value"]
        observed = f"{len(value)} columns" if isinstance(value, list) else str(value)
    else:
        observed = "met" if result.success else "not met (the values are withheld)"
    severe = str(getattr(configuration.severity, "value", configuration.severity)) == "critical"
    return Observation(
        configuration.type,
        column,
        "pass" if result.success else "fail" if severe else "warn",
        observed,
    )
