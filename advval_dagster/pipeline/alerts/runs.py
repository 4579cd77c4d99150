"""Read what each gate found in a finished run."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import dagster as dg
from pydantic import BaseModel

from advval_dagster.engine.checks import AUC_CHECK, CHECKS
from advval_dagster.pipeline.alerts.endings import Grounds
from advval_dagster.pipeline.evaluation import MARK, Record, is_failure
from advval_dagster.pipeline.unloadable import load_problem

Level = Literal["failure", "warning"]

BACKFILL_TAG = "dagster/backfill"
EVENTS = {
    dg.DagsterEventType.ASSET_CHECK_EVALUATION,
    dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED,
    dg.DagsterEventType.STEP_FAILURE,
    dg.DagsterEventType.STEP_START,
}
# Outside quotes, a word with a digit is a count, a date or a path, and varies from run to run.
FIGURES = re.compile(r"""((?<!\w)(?:'[^']*'|"[^"]*"))|[^\s'"]*\d[^\s'"]*""")


class GateResult(BaseModel):
    """Of one gate, in one run, for one partition.

    Attributes:
        causes: Digests of what is wrong, without the figures.
        signature: A digest of all of it, by which a cursor of format 1 knows a problem.
        text: What the checks of its `level` say.
        culprit: The column that they blame first.
        check: The first of them, unless the check that names the gate is among them.
        grounds: None in a cursor of release 0.2.0.
    """

    gate: str
    partition: str | None
    backfill: str | None
    run_id: str
    time: float
    level: Level | Literal["pass"]
    causes: list[str] = []
    signature: str = ""
    text: str
    culprit: str | None = None
    check: str | None = None
    grounds: Grounds | None = None


@dataclass(frozen=True)
class WatchedGate:
    """`name` is its asset's key, or `asset:check` if it has no asset of its own."""

    name: str
    main_check: str
    partitions_def: dg.PartitionsDefinition | None
    inputs: Mapping[str, dg.AssetKey]


def gates_by_step(repository: dg.RepositoryDefinition) -> dict[str, WatchedGate]:
    found = {}
    for definition in {
        *repository.asset_checks_defs_by_key.values(),
        *repository.assets_defs_by_key.values(),
    }:
        for spec in definition.check_specs:
            if spec.metadata.get(MARK) == spec.name:
                name = (spec.asset_key if definition.keys else spec.key).to_user_string()
                inputs = definition.node_keys_by_input_name
                found[definition.node_def.name] = WatchedGate(
                    name, spec.name, spec.partitions_def, inputs
                )
    return found


def results_of(
    instance: dg.DagsterInstance, ending: dg.EventLogRecord, gates: Mapping[str, WatchedGate]
) -> Iterator[tuple[WatchedGate, GateResult]]:
    steps: dict[str, list[dg.DagsterEvent]] = defaultdict(list)
    for record in instance.get_records_for_run(ending.run_id, of_type=EVENTS).records:
        event = record.event_log_entry.get_dagster_event()
        if event.step_key and event.step_key in gates:
            steps[event.step_key].append(event)
    run = instance.get_run_by_id(ending.run_id) if steps else None
    tags = run.tags if run else {}
    for step, events in steps.items():
        gate = gates[step]
        checks: dict[str | None, dict[str, dg.AssetCheckEvaluation]] = defaultdict(dict)
        for data in (event.event_specific_data for event in events):
            if isinstance(data, dg.AssetCheckEvaluation):
                checks[data.partition][data.check_name] = data  # of several attempts, the last
        findings = {
            partition: _finding(gate, list(own.values())) for partition, own in checks.items()
        }
        ran = any(event.is_step_start or event.is_step_failure for event in events)
        if ran and ending.event_type == dg.DagsterEventType.RUN_FAILURE:
            died = _death(gate, events)
            findings = dict.fromkeys(_planned(gate, events, tags), died) | findings
        for partition, finding in findings.items():
            yield (
                gate,
                GateResult(
                    gate=gate.name,
                    partition=partition,
                    backfill=tags.get(BACKFILL_TAG),
                    run_id=ending.run_id,
                    time=ending.timestamp,
                    **finding,
                ),
            )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _finding(gate: WatchedGate, checks: list[dg.AssetCheckEvaluation]) -> dict[str, Any]:
    unmet = [check for check in checks if not check.passed]
    failures = list(filter(is_failure, unmet))
    worst = failures or unmet
    causes, columns, text = [], [], ""
    for check in worst:
        record = Record.of(check)
        reasons = record.columns if record.evaluated else [FIGURES.sub(r"\1", record.text)]
        causes += [digest(f"{_subject(check)} {reason}") for reason in reasons or [""]]
        columns += record.columns
    # The checks that name a column go first, and a broken contract is quoted only once.
    ordered = sorted(unmet, key=lambda check: (check not in worst, not Record.of(check).columns))
    for own in (Record.of(check).text for check in ordered or checks[:1]):
        if own not in text and not (text and text.strip() in own):
            text += f"{own}\n"
    records = list(map(Record.of, checks))
    grounds = Grounds(
        columns=list(dict.fromkeys(columns)),
        is_difference=any(_subject(check) == gate.main_check for check in worst),
        evaluated=all(record.evaluated for record in records),
        diagnosis=next((record.diagnosis for record in records if record.diagnosis), None),
    )
    names = [check.check_name for check in ordered if check in worst]
    return {
        "level": "failure" if failures else "warning" if unmet else "pass",
        "causes": list(dict.fromkeys(causes)),
        "signature": digest(repr(list(dict.fromkeys(map(_problem, unmet))))),
        "text": text.rstrip(),
        "culprit": columns[0] if columns else None,
        "check": names[0] if names and gate.main_check not in names else None,
        "grounds": grounds,
    }


def _subject(check: dg.AssetCheckEvaluation) -> str:
    """The checks that make the verdict speak as one: a column that trips both is one cause."""
    for name in (one.name for one in CHECKS if one.decides and one.name != AUC_CHECK):
        if check.check_name.endswith(name):
            return check.check_name.removesuffix(name).removesuffix("_") or AUC_CHECK
    return check.check_name


def _problem(check: dg.AssetCheckEvaluation) -> str:
    record = Record.of(check)
    blamed = sorted(record.columns) if record.evaluated else "not evaluated"
    return f"{_subject(check)} {check.severity.value} {blamed}"


def _death(gate: WatchedGate, events: list[dg.DagsterEvent]) -> dict[str, Any]:
    """Of a step that ended without its checks. An error's message may hold a user's data."""
    failure = next((event for event in reversed(events) if event.is_step_failure), None)
    error = failure.step_failure_data.error if failure else None
    cause = f" on {(error.cause or error).cls_name}" if error else ""
    text = (failure and load_problem(failure, gate.inputs)) or (
        f"Could not evaluate: the step died{cause}; see the run's log."
    )
    grounds = Grounds(evaluated=False)
    return {"level": "failure", "causes": [digest(text)], "text": text, "grounds": grounds}


def _planned(
    gate: WatchedGate, events: list[dg.DagsterEvent], tags: Mapping[str, str]
) -> list[str | None]:
    if gate.partitions_def is None:
        return [None]
    for event in events:
        if subset := getattr(event.event_specific_data, "partitions_subset", None):
            return list(subset.get_partition_keys())
    return [tags.get("dagster/partition")]
