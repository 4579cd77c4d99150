"""A result as Dagster metadata, and as the gate asset's stored value."""

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import dagster as dg
import pandas as pd

from advval_dagster.pipeline.splits import PARTITION_TIME
from advval_dagster.pipeline.texts import as_markdown
from advval_dagster.report import scores, words
from advval_dagster.report.advice import for_yaml
from advval_dagster.report.ranking import ranking
from advval_dagster.result import Culprit, Decision, Result, WeightsSummary
from advval_dagster.result.assessment import Assessment

if TYPE_CHECKING:
    from advval_dagster.report.charts import Chart

# More is not read in a dialog, and the asset's value has it all.
MAX_TABLE_ROWS = 40
MAX_CULPRIT_ROWS = 10
MAX_CELL = 200
DECIMALS = 4  # one more than in the text, so that a close call shows which side it is on
DIGITS = 5


def result_metadata(result: Result) -> dict[str, Any]:
    figures: dict[str, Any] = {"verdict": result.verdict}
    if result.has_auc:
        figures |= {
            "auc": result.auc,
            "auc_interval": "{:.3f} to {:.3f}".format(*result.auc_interval),
            "threshold": result.threshold,
            "p_value": result.p_value,
        }
    if (relation := result.target_relation) and relation.expected is not None:
        figures |= {"expected_skill": relation.expected, "observed_skill": relation.observed}
    return rounded(figures) | _evidence(result, with_remedies=True)


def culprit_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a result's that shows its culprits."""
    wanted = "load_faults", "culprits", "culprit_chart", "history_chart"
    return {name: metadata[name] for name in wanted if name in metadata}


def decision_metadata(decisions: Iterable[Decision]) -> dict[str, Any]:
    rows = [
        {
            "setting": one.setting,
            "column": one.column,
            "holds": f"{'until' if one.setting == 'accept' else 'from'} {one.day}",
            "kind": one.kind or "",
            "made_by": f"run {one.run_id}" if one.run_id else "the gate's definition",
        }
        for one in decisions
    ]
    return {"decisions": table(rows)} if rows else {}


def weights_metadata(fit: WeightsSummary) -> dict[str, Any]:
    """The tables, charts and JSON are of the splits before weighting."""
    figures = {
        "verdict": fit.verdict,
        "auc_before": fit.result.auc,
        "auc_after": fit.auc_after,
        "effective_rows": float(round(fit.effective_rows)),
        "remedy": words.weights_remedy(fit),
    }
    # A culprit's own remedy would be to reweight.
    return rounded(figures) | _evidence(fit.result, with_remedies=False)


def assessment_metadata(found: Assessment) -> dict[str, Any]:
    """Each score is a number, so that Dagster plots it. One that is not known is left out."""
    from advval_dagster.report import charts  # matplotlib is too slow to import at load

    low, high = found.expected_interval or (None, None)
    best = found.best_remedy
    figures = {
        "validation_score": found.validation_score,
        "expected_score": found.expected_score,
        "expected_score_low": low,
        "expected_score_high": high,
        "test_score": found.test_score,
        "best_remedy_score": best and best.expected_score,
    }
    remedies = (
        {"remedy": scores.remedy_name(one), "expected_score": scores.remedy_score(one)}
        for one in found.remedies
    )
    return {
        # By digits and not by decimals, since an error has the target's unit.
        **{name: float(f"{one:.{DIGITS}g}") for name, one in figures.items() if one is not None},
        "scoring": found.scoring,
        **({"best_remedy": _cell(scores.remedy_name(best))} if best else {}),
        "remedies": table(remedies),
        "score_chart": _picture("score_chart", charts.score_chart(found)),
    }


def remedy_frame(found: Assessment) -> pd.DataFrame:
    """A row for each remedy. No cell is None, as in `column_frame`."""
    rows = [
        {
            "action": one.action,
            "columns": json.dumps(one.columns),
            "expected_score": one.expected_score,
            "best": one.best,
            "cannot_know": one.cannot_know or "",
        }
        for one in found.remedies
    ]
    frame = pd.DataFrame(rows).assign(
        validation_score=found.validation_score, test_score=found.test_score, scoring=found.scoring
    )
    return frame.astype({"expected_score": float, "test_score": float})


def rounded(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Dagster shows every digit of a float."""
    return {
        name: round(value, DECIMALS) + 0.0 if isinstance(value, float) else value
        for name, value in figures.items()
    }


def _evidence(result: Result, with_remedies: bool) -> dict[str, Any]:
    from advval_dagster.report import charts  # matplotlib is too slow to import at load

    pictures = {}
    if result.importances:
        pictures["probability_chart"] = charts.probability_chart(result)
        pictures["importance_chart"] = charts.importance_chart(result)
    if shown := result.culprits[: charts.TOP_CULPRITS]:
        pictures["culprit_chart"] = charts.culprit_chart(shown)
    if timed := [culprit for culprit in shown if culprit.history]:
        pictures["history_chart"] = charts.history_chart(timed)
    tables = {
        "load_faults": [
            fault.model_dump(include={"kind", "explanation"}) | {"remedy": for_yaml(fault.remedy)}
            for fault in result.load_faults
        ],
        # With more columns, it would push the check's description off a laptop's screen.
        "culprits": [
            culprit.model_dump(include={"column", "kind", "defect", "explanation"})
            | ({"remedy": for_yaml(culprit.remedy)} if with_remedies else {})
            | (_auc_without(culprit, place) if result.has_auc else {})
            for place, culprit in enumerate(result.culprits[:MAX_CULPRIT_ROWS], 1)
        ],
        "importances": [
            {"column": one.column, "importance": one.importance, "error": one.error}
            | {"measured": "without the culprits above" if one.removed_first else "on all columns"}
            for one in ranking(result)
        ],
        "set_aside": [entry.model_dump() for entry in result.set_aside],
    }
    return {
        **{f"rows_{name}": count for name, count in result.rows if count},
        **{name: table(rows) for name, rows in tables.items() if rows},
        **{name: _picture(name, chart) for name, chart in pictures.items()},
        "result": dg.MetadataValue.json(result.to_dict()),
    }


def _auc_without(culprit: Culprit, place: int) -> dict[str, Any]:
    return {"without": words.removed_so_far(place), "auc_without": culprit.auc_without}


def _picture(name: str, chart: "Chart") -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(
        "\n\n".join([f"![{name}]({chart.uri})", *map(as_markdown, chart.key)])
    )


def table(rows: Iterable[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Dagster shows a table's cells as plain text."""
    return dg.MetadataValue.table(
        [
            dg.TableRecord({name: _cell(value) for name, value in rounded(row).items()})
            for row in islice(rows, MAX_TABLE_ROWS)
        ]
    )


def _cell(value: Any) -> Any:
    is_long = isinstance(value, str) and len(value) > MAX_CELL
    return f"{value[:MAX_CELL]}…" if is_long else value


def column_frame(result: Result) -> pd.DataFrame:
    """A row for each column. No cell is None, so that a database can tell every column's type."""
    blank = {
        "status": "compared",
        "importance": float("nan"),
        "error": float("nan"),
        "kind": "",
        "explanation": "",
        "remedy": "",
        "auc_without": float("nan"),
    }
    rows = {
        one.column: {"column": one.column}
        | blank
        | {"importance": one.importance, "error": float("nan") if one.error is None else one.error}
        for one in ranking(result)
    }
    for name in result.periods.moving_columns if result.periods else ():
        rows.setdefault(name, {"column": name} | blank)
    for aside in (one for one in result.set_aside if one.column != PARTITION_TIME):
        rows[aside.column] = (
            {"column": aside.column} | blank | {"status": "set aside", "explanation": aside.reason}
        )
    for culprit in result.culprits:
        found = culprit.model_dump(include={"kind", "explanation", "auc_without"})
        rows[culprit.column] |= found | {"status": "culprit", "remedy": for_yaml(culprit.remedy)}
    frame = pd.DataFrame(rows.values()).assign(auc=result.auc, verdict=result.verdict)
    return frame if result.has_auc else frame.assign(auc=float("nan"), auc_without=float("nan"))
