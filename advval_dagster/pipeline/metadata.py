"""A result as Dagster metadata, and as the gate asset's stored value."""

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.result import Result

# A run should stay under 300 KB. Dagster stores a check's metadata once, and an asset's twice.
MAX_CHECK_JSON = 100_000
MAX_ASSET_JSON = 25_000
MAX_TABLE_ROWS = 40
MAX_CELL = 200


def result_metadata(result: Result) -> dict[str, Any]:
    from advval_dagster.report import charts  # matplotlib is too slow to import at load

    pictures = {
        "probability_chart": charts.probability_chart(result),
        "importance_chart": charts.importance_chart(result),
    }
    if result.culprits:
        pictures["culprit_chart"] = charts.culprit_chart(result.culprits[: charts.TOP_CULPRITS])
    tables = {
        "culprits": [
            culprit.model_dump(include={"column", "kind", "explanation", "remedy", "auc_without"})
            for culprit in result.culprits[:10]
        ],
        "importances": [entry.model_dump() for entry in result.importances[:MAX_TABLE_ROWS]],
        "set_aside": [entry.model_dump() for entry in result.set_aside[:MAX_TABLE_ROWS]],
    }
    low, high = result.auc_interval
    return {
        "verdict": result.verdict,
        "auc": result.auc,
        "auc_interval": f"{low:.3f} to {high:.3f}",
        "threshold": result.threshold,
        "p_value": result.p_value,
        **{f"rows_{name}": count for name, count in result.rows if count},
        **{name: table(rows) for name, rows in tables.items() if rows},
        **{
            name: dg.MetadataValue.md(f"![{name}]({chart.uri})") for name, chart in pictures.items()
        },
        **_stored_result(result),
    }


def for_asset(metadata: dict[str, Any]) -> dict[str, Any]:
    """A wide table's JSON stays on the check alone."""
    if len(json.dumps(metadata["result"].value)) <= MAX_ASSET_JSON:
        return metadata
    return {name: value for name, value in metadata.items() if not name.startswith("result")}


def table(rows: Iterable[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Dagster shows a table's cells as plain text."""
    return dg.MetadataValue.table(
        [
            dg.TableRecord({name: _cell(value) for name, value in row.items()})
            for row in islice(rows, MAX_TABLE_ROWS)
        ]
    )


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value if len(value) <= MAX_CELL else f"{value[:MAX_CELL]}…"
    return round(value, 4) if isinstance(value, float) else value


def _stored_result(result: Result) -> dict[str, Any]:
    """The result as JSON. A wide table's longest lists lose their tails, and it says so."""
    stored = result.to_dict()
    lists = {
        name: len(value)
        for name, value in stored.items()
        if isinstance(value, list) and name != "auc_interval"
    }
    while len(json.dumps(stored)) > MAX_CHECK_JSON:
        longest = max(
            lists, key=lambda name: len(json.dumps(stored[name])) * (len(stored[name]) > 1)
        )
        if len(stored[longest]) <= 1:
            break
        stored[longest] = stored[longest][: len(stored[longest]) * 3 // 4]
    cuts = [
        f"{len(stored[name]):,} of {count:,} {name}"
        for name, count in lists.items()
        if len(stored[name]) < count
    ]
    note = {"result_shortened": f"The JSON holds the first {' and '.join(cuts)}."} if cuts else {}
    return {"result": dg.MetadataValue.json(stored), **note}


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
        entry.column: {"column": entry.column} | blank | entry.model_dump()
        for entry in result.importances
    }
    for culprit in result.culprits:
        found = culprit.model_dump(include={"kind", "explanation", "remedy", "auc_without"})
        rows[culprit.column] |= found | {"status": "culprit"}
    for aside in result.set_aside:
        rows[aside.column] = (
            {"column": aside.column} | blank | {"status": "set aside", "explanation": aside.reason}
        )
    return pd.DataFrame(rows.values()).assign(auc=result.auc, verdict=result.verdict)
