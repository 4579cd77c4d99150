"""Keep what a gate stores within what Dagster's storage takes. Sizes are in bytes of JSON."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import dagster as dg

from advval_dagster.pipeline.texts import paragraphs
from advval_dagster.result import Decision

# On MySQL a check's evaluation is a TEXT of 65,535 bytes. The rest is for Dagster's own fields.
MAX_EVALUATION = 60_000
MAX_ASSET_METADATA = 75_000  # Dagster stores it twice, and a run should stay under 300 KB
LEAST_RESULT = 20_000  # holds ten culprits; a table or a chart goes before the JSON gets less
COLUMNS = "per_column"  # a check sorts its metadata by name, and this long table should come late
# What the classifier saw says least about what is wrong.
FIRST_TO_GO = ("probability_chart", "importance_chart", "importances")
MAX_TEXT = 5_000  # an evaluation holds its text three times
LEAST_COLUMNS = 4_000  # twenty rows; beyond them, the JSON comes first
NOTE_ROOM = 300  # for a note that something is shortened, and Dagster's wrapping
MAX_PARAGRAPH = 1_500  # so that one long name leaves room for other culprits
MAX_NAMES = 3_000  # fifty culprits with long names
MAX_KEYS = 15_000  # a month of hours
MAX_DECISIONS = 6_000  # forty of them


def storable_keys(keys: list[str] | None) -> list[str] | None:
    """Too many partitions to list become the whole asset, which only makes the guard stricter."""
    return keys if _size(keys) <= MAX_KEYS else None


def storable_names(names: Sequence[str]) -> list[str]:
    cut = [_cut(name, MAX_PARAGRAPH) for name in names]
    totals = accumulate(map(_size, cut))
    return [name for name, total in zip(cut, totals, strict=True) if total <= MAX_NAMES]


def storable_decisions(decisions: Sequence[Decision]) -> list[Decision]:
    totals = accumulate(_size(one.model_dump(mode="json")) for one in decisions)
    return [one for one, total in zip(decisions, totals, strict=True) if total <= MAX_DECISIONS]


def storable_text(text: str) -> str:
    if _size(text) <= MAX_TEXT:
        return text
    kept: list[str] = []
    for paragraph in paragraphs(text):
        shown = paragraph if "\n" in paragraph else _cut(paragraph, MAX_PARAGRAPH)  # YAML is whole
        if _size([*kept, shown]) <= MAX_TEXT:
            kept.append(shown)
    return "\n".join([*kept, "This is shortened. The run's log has all of it."])


def for_check(
    metadata: Mapping[str, Any], description: str, records: Mapping[str, dg.JsonMetadataValue]
) -> dict[str, Any]:
    """`records` are kept whole. The event's message repeats the description."""
    room = MAX_EVALUATION - 2 * _size(description) - _size(records)
    return _fitted(metadata, room) | dict(records)


def for_asset(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return _fitted(metadata, MAX_ASSET_METADATA)


def _fitted(metadata: Mapping[str, Any], room: int) -> dict[str, Any]:
    fitted = dict(metadata)
    if COLUMNS in fitted:
        others = {name: value for name, value in fitted.items() if name != COLUMNS}
        fitted |= _first_rows(fitted[COLUMNS], max(room - _size(others), LEAST_COLUMNS))
    if "result" in fitted:
        others = {name: value for name, value in fitted.items() if name != "result"}
        fitted |= _shortened(fitted["result"].value, max(room - _size(others), LEAST_RESULT))
    sizes = {name: _size(value) for name, value in fitted.items()}
    if sizes.get("result", 0) <= min(LEAST_RESULT, room):
        sizes["result"] = 0
    left_out = []
    while fitted and _size(fitted) > room:
        left_out.append(max(fitted, key=lambda name: (name in FIRST_TO_GO, sizes[name])))
        del fitted[left_out[-1]]
    return fitted | (
        {"left_out": f"Too large to store: {', '.join(left_out)}."} if left_out else {}
    )


def _first_rows(table: dg.TableMetadataValue, room: int) -> dict[str, Any]:
    totals = accumulate(_size(row) + len(", ") for row in table.records)
    fitting = max(sum(total <= room - _size(table.schema) - NOTE_ROOM for total in totals), 1)
    if fitting == len(table.records):
        return {}
    note = f"The table shows the first {fitting:,} of {len(table.records):,} columns, worst first."
    return {COLUMNS: dg.MetadataValue.table(table.records[:fitting]), f"{COLUMNS}_shortened": note}


def _shortened(result: Mapping[str, Any], room: int) -> dict[str, Any]:
    """The result's JSON. Its longest lists lose their tails, the culprits last, and it says so.

    Its columns go first, since the other lists name them too.
    """
    stored = dict(result)
    lists = [name for name, value in stored.items() if value and isinstance(value, list)]
    lists = [name for name in lists if isinstance(stored[name][0], dict) and name != "checks"]
    while _size(stored) > room - NOTE_ROOM:
        if not (long := [name for name in lists if len(stored[name]) > 1]):
            break
        longest = max(
            long, key=lambda name: (name == "columns", name != "culprits", _size(stored[name]))
        )
        stored[longest] = stored[longest][: len(stored[longest]) * 3 // 4]
    cuts = [
        f"{len(stored[name]):,} of {len(result[name]):,} {name}"
        for name in lists
        if len(stored[name]) < len(result[name])
    ]
    note = {"result_shortened": f"The JSON holds the first {' and '.join(cuts)}."} if cuts else {}
    return {"result": dg.MetadataValue.json(stored), **note}


def _cut(text: str, room: int) -> str:
    if _size(text) <= room:
        return text
    totals = accumulate(len(json.dumps(letter)) - len('""') for letter in text[:room])
    return f"{text[: sum(total < room for total in totals)]}…"


def _size(value: Any) -> int:
    return len(dg.serialize_value(value))
