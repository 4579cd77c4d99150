"""Which version of a split a gate read, and whether it is still the current one."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from advval_dagster.pipeline.evaluation import Reading, Version

DATA_VERSION_TAG = "dagster/data_version"
PAGE = 100  # events in one query


def version_at(
    instance: dg.DagsterInstance, reading: Reading, moment: float, run_id: str
) -> Version:
    """The version at `moment`, when a step of the run `run_id` started.

    That run's own events came before the step, whatever the clock of their machine said.
    """

    def latest(fetch: Callable[..., Any]) -> int | None:
        found = fetch(_filter(reading), limit=1).records
        if found and found[0].timestamp > moment and found[0].run_id != run_id:
            found = fetch(_filter(reading, before_timestamp=moment), limit=1).records
        return found[0].storage_id if found else None

    return Version(
        materialization=latest(instance.fetch_materializations),
        observation=latest(instance.fetch_observations),
    )


def has_changed(
    instance: dg.DagsterInstance, reading: Reading, version: Version, since: float
) -> bool:
    """Whether the split was materialized, wiped, or observed with another data version."""
    latest = instance.fetch_materializations(_filter(reading), limit=1).records
    if (latest[0].storage_id if latest else None) != version.materialization:
        return True
    # A wipe hides events. That shows above, unless there were none or it spared the latest.
    hidden = version.materialization is None or len(reading.partitions or ()) > 1
    if hidden and _was_wiped(instance, reading, since):
        return True
    later = _filter(reading, after_storage_id=version.observation)
    known: dict[str | None, str | None] = {}
    for record in _records(instance.fetch_observations, later):
        if observed := _data_version(record):
            partition = record.partition_key
            if partition not in known:
                known[partition] = _data_version_read(instance, reading, partition, version)
            if observed != known[partition]:
                return True
    return False


def _data_version_read(
    instance: dg.DagsterInstance, reading: Reading, partition: str | None, version: Version
) -> str | None:
    part = Reading(asset=reading.asset, partitions=None if partition is None else [partition])
    found = []
    for fetch, last in (
        (instance.fetch_materializations, version.materialization),
        (instance.fetch_observations, version.observation),
    ):
        earlier = _records(fetch, _filter(part, before_storage_id=last + 1)) if last else iter(())
        if versioned := next(filter(_data_version, earlier), None):
            found.append(versioned)
    return _data_version(max(found, key=lambda record: record.storage_id)) if found else None


def _data_version(record: dg.EventLogRecord) -> str | None:
    event = record.asset_materialization or record.asset_observation
    return (event.tags or {}).get(DATA_VERSION_TAG) if event else None


def _was_wiped(instance: dg.DagsterInstance, reading: Reading, since: float) -> bool:
    wipes = dg.EventRecordsFilter(
        dg.DagsterEventType.ASSET_WIPED,
        after_timestamp=since,
        # SQLite has a file for each run, and would open them all.
        after_cursor=dg.RunShardedEventsCursor(0, datetime.fromtimestamp(since, UTC)),
    )
    for record in instance.event_log_storage.get_event_records(wipes):
        wipe: Any = record.event_log_entry.get_dagster_event().event_specific_data
        whole = not wipe.partition_keys or reading.partitions is None
        if wipe.asset_key == dg.AssetKey(reading.asset) and (
            whole or set(wipe.partition_keys) & set(reading.partitions or ())
        ):
            return True
    return False


def _filter(reading: Reading, **bounds: Any) -> dg.AssetRecordsFilter:
    return dg.AssetRecordsFilter(dg.AssetKey(reading.asset), reading.partitions, **bounds)


def _records(
    fetch: Callable[..., Any], wanted: dg.AssetRecordsFilter
) -> Iterator[dg.EventLogRecord]:
    """Newest first."""
    page = fetch(wanted, limit=PAGE)
    yield from page.records
    while page.has_more:
        page = fetch(wanted, limit=PAGE, cursor=page.cursor)
        yield from page.records
