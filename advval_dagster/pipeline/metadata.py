"""A result as Dagster metadata, and as the gate asset's stored value."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

import dagster as dg
import pandas as pd

from advval_dagster.pipeline.sizes import COLUMNS
from advval_dagster.pipeline.splits import PARTITION_TIME
from advval_dagster.pipeline.texts import as_markdown
from advval_dagster.report import scores, words
from advval_dagster.report.advice import for_yaml
from advval_dagster.report.columns import ColumnRow, column_rows, compared
from advval_dagster.report.grid import Grid
from advval_dagster.report.ranking import ranking
from advval_dagster.result import Culprit, Decision, LoadFault, Result, WeightsSummary
from advval_dagster.result.assessment import Assessment

if TYPE_CHECKING:
    from advval_dagster.report.drawing import Chart

# More is not read in a dialog, and the asset's value has it all.
MAX_TABLE_ROWS = 40
MAX_CULPRIT_ROWS = 10
MAX_CELL = 400
DECIMALS = 4  # one more than in the text, so that a close call shows which side it is on
DIGITS = 5
# The parts of a result's metadata that show what failed, and how every column stands.
FAULTS = ("load_faults", "culprits", "history_chart", "culprit_chart")
OVERVIEW = ("failures", "warnings", COLUMNS)


def result_metadata(result: Result) -> dict[str, Any]:
    """What failed comes first, and what the classifier saw last."""
    figures: dict[str, Any] = {}
    if result.has_auc:
        figures |= {
            "auc": result.auc,
            "auc_interval": "{:.3f} to {:.3f}".format(*result.auc_interval),
            "threshold": result.threshold,
            "p_value": result.p_value,
        }
    if (relation := result.target_relation) and relation.expected is not None:
        figures |= {"expected_skill": relation.expected, "observed_skill": relation.observed}
    return {
        "verdict": result.verdict,
        **_faults(result, with_remedies=True),
        **_counts(result),
        COLUMNS: _column_table(result),
        **rounded(figures),
        **_background(result),
    }


def part_of(metadata: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: metadata[name] for name in names if name in metadata}


def with_grid(metadata: Mapping[str, Any], grid: dg.MetadataValue) -> dict[str, Any]:
    """The grid goes wherever the table of columns is, just above it."""
    above = takewhile(lambda name: name != COLUMNS, metadata)
    added = {"grid_chart": grid} if COLUMNS in metadata else {}
    return {**part_of(metadata, above), **added, **metadata}


def grid_metadata(grid: Grid) -> dg.MarkdownMetadataValue:
    from advval_dagster.report import period_charts  # matplotlib is too slow to import at load

    return _picture("grid_chart", period_charts.grid_chart(grid))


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
    return rounded(figures) | _faults(fit.result, with_remedies=False) | _background(fit.result)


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


def _counts(result: Result) -> dict[str, int]:
    """Dagster plots them, and they rise on any bad day. The AUC need not."""
    verdicts = Counter(one.verdict for one in compared(result))
    verdicts.update(fault.verdict for fault in result.load_faults)
    # The AUC may object though no one column is to blame.
    verdicts[result.verdict] = max(verdicts[result.verdict], 1)
    return {"failures": verdicts["fail"], "warnings": verdicts["warn"]}


def _faults(result: Result, with_remedies: bool) -> dict[str, Any]:
    from advval_dagster.report import charts, period_charts  # matplotlib is slow to import

    def told(fault: LoadFault | Culprit) -> str:
        return fault.explanation + f" {for_yaml(fault.remedy)}" * with_remedies

    # An asset's overview gives a table under 400 pixels of a laptop's screen: room for two columns.
    tables = {
        "load_faults": [{"kind": one.kind, "explanation": told(one)} for one in result.load_faults],
        "culprits": [{"column": one.column, "explanation": told(one)} for one in result.culprits],
    }
    found: dict[str, Any] = {
        name: table(rows, MAX_CULPRIT_ROWS) for name, rows in tables.items() if rows
    }
    shown = result.culprits[: charts.TOP_CULPRITS]
    faults_shown: list[LoadFault | Culprit] = [*result.load_faults, *shown]
    if timed := [one for one in faults_shown if one.history][: charts.TOP_CULPRITS]:
        found["history_chart"] = _picture("history_chart", period_charts.history_chart(timed))
    if shown:
        found["culprit_chart"] = _picture("culprit_chart", charts.culprit_chart(shown))
    return found


def _column_table(result: Result) -> dg.TableMetadataValue:
    rows = column_rows(result)
    has_history = any(row.statistic for row in rows)

    def figure(row: ColumnRow) -> dict[str, Any]:
        if not has_history:
            return {"importance": row.importance}
        return {"in_test": row.statistic and f"{row.statistic}: {row.in_test} (usual: {row.usual})"}

    return table(
        ({"column": row.column, "verdict": row.verdict} | figure(row) for row in rows), None
    )


def _background(result: Result) -> dict[str, Any]:
    from advval_dagster.report import charts  # matplotlib is too slow to import at load

    found: dict[str, Any] = {f"rows_{name}": count for name, count in result.rows if count}
    if result.set_aside:
        found["set_aside"] = table(entry.model_dump() for entry in result.set_aside)
    if charts.classifier_saw_something(result):
        found["importances"] = table(
            {"column": one.column, "importance": one.importance, "error": one.error}
            | {"measured": "without the culprits above" if one.removed_first else "on all columns"}
            for one in ranking(result)
        )
        for draw in (charts.probability_chart, charts.importance_chart):
            found[draw.__name__] = _picture(draw.__name__, draw(result))
    return found | {"result": dg.MetadataValue.json(result.to_dict())}


def _picture(name: str, chart: "Chart") -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(
        "\n\n".join([f"![{name}]({chart.uri})", *map(as_markdown, chart.key)])
    )


def table(
    rows: Iterable[Mapping[str, Any]], most: int | None = MAX_TABLE_ROWS
) -> dg.TableMetadataValue:
    """Dagster shows a table's cells as plain text."""
    return dg.MetadataValue.table(
        [
            dg.TableRecord({name: _cell(value) for name, value in rounded(row).items()})
            for row in islice(rows, most)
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
    for one in compared(result):
        rows.setdefault(one.column, {"column": one.column} | blank)
    for aside in (one for one in result.set_aside if one.column != PARTITION_TIME):
        rows[aside.column] = (
            {"column": aside.column} | blank | {"status": "set aside", "explanation": aside.reason}
        )
    for culprit in result.culprits:
        found = culprit.model_dump(include={"kind", "explanation", "auc_without"})
        rows[culprit.column] |= found | {"status": "culprit", "remedy": for_yaml(culprit.remedy)}
    frame = pd.DataFrame(rows.values()).assign(auc=result.auc, verdict=result.verdict)
    return frame if result.has_auc else frame.assign(auc=float("nan"), auc_without=float("nan"))
