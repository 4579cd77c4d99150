"""Read what each gate found in a finished run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import dagster as dg
from pydantic import BaseModel

from advval_dagster.alerts import Level
from advval_dagster.pipeline.evaluation import MARK, Record
from advval_dagster.result.wording import quoted

EVENTS = {
    dg.DagsterEventType.ASSET_CHECK_EVALUATION,
    dg.DagsterEventType.STEP_FAILURE,
    dg.DagsterEventType.STEP_START,
}
MAX_TEXT = 3000


class Outcome(BaseModel):
    gate: str
    partition: str | None
    backfill: str | None
    run_id: str
    time: float
    level: Level | Literal["pass"]
    signature: list[str]  # what is wrong, without the figures that vary from run to run
    gist: str
    text: str


def gates_by_step(repository: dg.RepositoryDefinition) -> dict[str, tuple[str, bool]]:
    """For each gate's step in this code location, its name and whether it is partitioned."""
    found = {}
    for definition in {
        *repository.asset_checks_defs_by_key.values(),
        *repository.assets_defs_by_key.values(),
    }:
        for spec in definition.check_specs:
            if spec.metadata.get(MARK) == spec.name:
                name = (
                    spec.asset_key.to_user_string()
                    if definition.keys
                    else spec.key.to_user_string()
                )
                found[definition.node_def.name] = name, spec.partitions_def is not None
    return found


def outcomes(
    instance: dg.DagsterInstance, finished: dg.EventLogRecord, gates: dict[str, tuple[str, bool]]
) -> Iterator[Outcome]:
    steps: dict[str, list[dg.DagsterEvent]] = defaultdict(list)
    for record in instance.get_records_for_run(finished.run_id, of_type=EVENTS).records:
        event = record.event_log_entry.get_dagster_event()
        if event.step_key in gates:
            steps[event.step_key].append(event)
    run = instance.get_run_by_id(finished.run_id) if steps else None
    tags = run.tags if run else {}
    for step, events in steps.items():
        checks = {
            data.check_name: data  # of several attempts, the last counts
            for data in (event.event_specific_data for event in events)
            if isinstance(data, dg.AssetCheckEvaluation)
        }
        if not checks and finished.event_type != dg.DagsterEventType.RUN_FAILURE:
            continue  # cancelled
        name, partitioned = gates[step]
        level, signature, text = _summed_up(list(checks.values()))
        yield Outcome(
            gate=name,
            partition=tags.get("dagster/partition") if partitioned else None,
            backfill=tags.get("dagster/backfill"),
            run_id=finished.run_id,
            time=finished.timestamp,
            level=level,
            signature=signature,
            gist=_gist(list(checks.values())),
            text=text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…",
        )


def _summed_up(
    checks: list[dg.AssetCheckEvaluation],
) -> tuple[Level | Literal["pass"], list[str], str]:
    if not checks:
        return (
            "failure",
            ["crashed"],
            "Could not evaluate: the step failed first; see the run's log.",
        )
    failed = [check for check in checks if not check.passed]
    signature = []
    for check in failed:
        record = Record.of(check)
        problem = sorted(record.columns) if record.evaluated else "not evaluated"
        signature.append(f"{check.check_name} {check.severity.value} {problem}")
    # A broken contract is quoted in the main check already.
    rest = [check for check in failed if Record.of(check).text not in Record.of(checks[0]).text]
    shown = [checks[0], *rest]
    text = "\n".join(Record.of(check).text for check in shown)
    if any(check.severity == dg.AssetCheckSeverity.ERROR for check in failed):
        return "failure", signature, text
    return "warning" if failed else "pass", signature, text


def _gist(checks: list[dg.AssetCheckEvaluation]) -> str:
    """A few words, for a line of a digest."""
    if not checks or "auc" not in checks[0].metadata:
        return Record.of(checks[0]).text[:100] if checks else "could not evaluate"
    columns = [name for check in checks for name in Record.of(check).columns]
    return (
        f"AUC {checks[0].metadata['auc'].value:.3f} {quoted(list(dict.fromkeys(columns)), 3)}"
    ).strip()
