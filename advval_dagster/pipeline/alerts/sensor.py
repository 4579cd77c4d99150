"""The sensor that tells people when a gate fails, warns or recovers."""

import os
from typing import Any, Final

import dagster as dg

from advval_dagster.pipeline.alerts.channels import URLS, any_address_is_set
from advval_dagster.pipeline.alerts.cursor import Cursor
from advval_dagster.pipeline.alerts.delivery import Parcel, deliver
from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.messages import message
from advval_dagster.pipeline.alerts.notices import hold, release
from advval_dagster.pipeline.alerts.runs import BACKFILL_TAG, gates_by_step, results_of

ENDINGS: tuple[Any, ...] = (
    dg.DagsterEventType.RUN_SUCCESS,
    dg.DagsterEventType.RUN_FAILURE,
    dg.DagsterEventType.RUN_CANCELED,
)
UNFINISHED: Final = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
RUNS_PER_TICK = 200  # as many as can be read in the half of a tick that sending leaves
WEBSERVER_URL = "ADVVAL_DAGSTER_URL"


def build_alert_sensor(
    *,
    name: str = "adversarial_alerts",
    webserver_url: str | None = None,
    minimum_interval_seconds: int = 30,
    default_status: dg.DefaultSensorStatus = dg.DefaultSensorStatus.RUNNING,
) -> dg.SensorDefinition:
    """Alert the Apprise URLs in `ADVVAL_ALERT_URLS` about every gate in this code location.

    If `ADVVAL_WARNING_URLS` is set, warnings go there instead.

    Args:
        name: The sensor's.
        webserver_url: The start of links to runs. By default `ADVVAL_DAGSTER_URL`, or else
            http://localhost:3000.
        minimum_interval_seconds, default_status: As in `dagster.sensor`.

    Returns:
        The sensor, for `sensors` of your definitions.

    Example:
        .. code-block:: python

            defs = dg.Definitions.merge(gate, dg.Definitions(sensors=[build_alert_sensor()]))
    """

    @dg.sensor(
        name=name,
        minimum_interval_seconds=minimum_interval_seconds,
        default_status=default_status,
        description="Sends an alert when an adversarial validation gate fails, warns or recovers.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if context.cursor:
            cursor = Cursor.loads(context.cursor)
        elif context.last_sensor_start_time:  # runs may have ended since it was switched on
            cursor = Cursor(read_to=0)
        else:
            cursor = Cursor(read_to=_last_ending(context.instance))
        if any_address_is_set():
            base = webserver_url or os.environ.get(WEBSERVER_URL) or "http://localhost:3000"
            report, problems = _tick(context, cursor, base.rstrip("/"))
        else:
            cursor.read_to = _last_ending(context.instance)
            report = f"No alert can be sent: no address is set. Put Apprise URLs in {URLS}."
            problems = []
        text, dropped = cursor.dumps()
        context.update_cursor(text)
        for problem in (*problems, *dropped):
            context.log.warning(problem)
        return dg.SkipReason(" ".join([report, *problems, *dropped]))

    return sensor


def _tick(
    context: dg.SensorEvaluationContext, cursor: Cursor, webserver_url: str
) -> tuple[str, list[str]]:
    def is_running(backfill: str) -> bool:
        # A run that ended a moment ago is still unread, and may be the backfill's last.
        instance = context.instance
        return _is_unfinished(instance, backfill) or _last_ending(instance) > cursor.read_to

    if _read_runs(context, cursor):
        for notice in release(cursor.held, cursor.gates, is_running):
            state = cursor.gates.get(notice.result.gate, GateState())
            cursor.outbox.append(Parcel(message=message(notice, state, webserver_url)))
    sent, problems = deliver(cursor.outbox, cursor.incident_prefix)
    return f"Sent {sent} alerts; {len(cursor.outbox) + len(cursor.held)} waiting.", problems


def _read_runs(context: dg.SensorEvaluationContext, cursor: Cursor) -> bool:
    """Note the results of runs that ended since the last tick. False if more remain to be read."""
    instance = context.instance
    # Fixed first, so that a run ending between the queries below is not stepped over.
    last = _last_ending(instance)
    if last <= cursor.read_to:
        return True
    endings = [
        record
        for ending in ENDINGS
        for record in instance.fetch_run_status_changes(
            dg.RunStatusChangeRecordsFilter(
                ending,
                after_storage_id=cursor.read_to,
                before_storage_id=last + 1,
                after_timestamp=context.last_sensor_start_time,  # switching on replays nothing
            ),
            limit=RUNS_PER_TICK + 1,
            ascending=True,
        ).records
    ]
    endings.sort(key=lambda record: record.storage_id)
    assert context.repository_def is not None
    gates = gates_by_step(context.repository_def)
    for ending in endings[:RUNS_PER_TICK]:
        for gate, result in results_of(instance, ending, gates):
            state = cursor.gates.setdefault(gate.name, GateState())
            hold(cursor.held, result, state.record(result, gate.partitions_def))
    caught_up = len(endings) <= RUNS_PER_TICK
    cursor.read_to = last if caught_up else endings[RUNS_PER_TICK - 1].storage_id
    return caught_up


def _is_unfinished(instance: dg.DagsterInstance, backfill_id: str) -> bool:
    """A backfill from the command line counts as complete once its runs are queued."""
    backfill = instance.get_backfill(backfill_id)
    if backfill is not None and backfill.status.name == "REQUESTED":
        return True
    unfinished = dg.RunsFilter(statuses=UNFINISHED, tags={BACKFILL_TAG: backfill_id})
    return bool(instance.get_run_ids(unfinished, limit=1))


def _last_ending(instance: dg.DagsterInstance) -> int:
    latest = (instance.fetch_run_status_changes(ending, limit=1).records for ending in ENDINGS)
    return max((record.storage_id for records in latest for record in records), default=0)
