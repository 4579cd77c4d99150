"""The sensor that tells people when a gate fails, warns or recovers."""

import os
import time
from collections import defaultdict
from typing import Final, Literal

import dagster as dg
from pydantic import BaseModel

from advval_dagster import alerts
from advval_dagster.pipeline.news import News, Problems, message
from advval_dagster.pipeline.outcomes import gates_by_step, outcomes

ENDINGS: Final = (
    dg.DagsterEventType.RUN_SUCCESS,
    dg.DagsterEventType.RUN_FAILURE,
    dg.DagsterEventType.RUN_CANCELED,
)
RUNS_PER_TICK = 200
DIGEST_FROM = 4  # outcomes of one gate at once
BACKFILL_WAIT_SECONDS = 3600
WEBSERVER_URL = "ADVVAL_DAGSTER_URL"


class Cursor(BaseModel):
    format: Literal[1] = 1
    read_to: int  # the last run ending read, by storage id
    problems: Problems = Problems()
    held: list[News] = []  # until their backfill ends
    outbox: list[alerts.Message] = []


def build_alert_sensor(
    *,
    name: str = "adversarial_alerts",
    webserver_url: str | None = None,
    minimum_interval_seconds: int = 30,
    default_status: dg.DefaultSensorStatus = dg.DefaultSensorStatus.RUNNING,
) -> dg.SensorDefinition:
    """Alert the Apprise URLs in `ADVVAL_ALERT_URLS` about every gate in this code location.

    If `ADVVAL_WARNING_URLS` is set, warnings go there instead. Links to runs start with
    `webserver_url`, or `ADVVAL_DAGSTER_URL`, or http://localhost:3000.
    """

    @dg.sensor(
        name=name,
        minimum_interval_seconds=minimum_interval_seconds,
        default_status=default_status,
        description="Sends an alert when an adversarial validation gate fails, warns or recovers.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if context.cursor:
            cursor = Cursor.model_validate_json(context.cursor)
        elif context.last_sensor_start_time:  # runs may have ended since it was switched on
            cursor = Cursor(read_to=0)
        else:
            cursor = Cursor(read_to=_last_ending(context.instance))
        if any(alerts.addresses().values()):
            base = webserver_url or os.environ.get(WEBSERVER_URL) or "http://localhost:3000"
            report = _tick(context, cursor, base.rstrip("/"))
        else:
            cursor.read_to = _last_ending(context.instance)
            report = f"No alert can be sent: no address is set. Put Apprise URLs in {alerts.URLS}."
        context.update_cursor(cursor.model_dump_json())
        return dg.SkipReason(report)

    return sensor


def _tick(context: dg.SensorEvaluationContext, cursor: Cursor, webserver_url: str) -> str:
    caught_up = _read_runs(context, cursor)
    if caught_up and cursor.held:
        _post(context.instance, cursor, webserver_url)
    owed = len(cursor.outbox)
    problems = alerts.deliver(cursor.outbox)
    for problem in problems:
        context.log.warning(f"{problem} It will be tried again.")
    counts = (
        f"Sent {owed - len(cursor.outbox)} alerts; {len(cursor.outbox) + len(cursor.held)} waiting."
    )
    return " ".join([counts, *problems])


def _read_runs(context: dg.SensorEvaluationContext, cursor: Cursor) -> bool:
    """Note the news of runs that ended since the last tick. False if more remain to be read."""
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
        for outcome in outcomes(instance, ending, gates):
            if news := cursor.problems.news(outcome):
                cursor.held.append(news)
    caught_up = len(endings) <= RUNS_PER_TICK
    cursor.read_to = last if caught_up else endings[RUNS_PER_TICK - 1].storage_id
    return caught_up


def _post(instance: dg.DagsterInstance, cursor: Cursor, webserver_url: str) -> None:
    """Move held news to the outbox: one by one, or as a digest for a backfill or a burst."""
    batches: dict[tuple, list[News]] = defaultdict(list)
    for news in cursor.held:
        batches[news.outcome.gate, news.outcome.backfill, *news.levels].append(news)
    cursor.held, posted = [], []
    for (_, backfill, *_), items in batches.items():
        fresh = time.time() - items[0].outcome.time < BACKFILL_WAIT_SECONDS
        if backfill and fresh and _is_running(instance, backfill):
            cursor.held += items
        elif backfill or len(items) >= DIGEST_FROM:
            posted.append(items)
        else:
            posted += [[item] for item in items]
    posted.sort(key=lambda items: items[-1].outcome.time)
    cursor.outbox += [message(items, webserver_url) for items in posted]


def _is_running(instance: dg.DagsterInstance, backfill_id: str) -> bool:
    backfill = instance.get_backfill(backfill_id)
    return backfill is not None and backfill.status.name == "REQUESTED"


def _last_ending(instance: dg.DagsterInstance) -> int:
    latest = (instance.fetch_run_status_changes(ending, limit=1).records for ending in ENDINGS)
    return max((record.storage_id for records in latest for record in records), default=0)
