"""Follow each gate's trouble from its start to its end, whichever partitions it touches."""

from functools import lru_cache
from typing import NamedTuple

import dagster as dg
from pydantic import BaseModel

from advval_dagster.pipeline.alerts.endings import Grounds, ending
from advval_dagster.pipeline.alerts.runs import GateResult, Level

REMINDER_SECONDS = 20 * 3600  # so that a failure that blocks the next day's run is told again
MAX_CAUSES = 100  # twice the most culprits of one run
ENDED_BY: dict[str, tuple[Level, ...]] = {
    "failure": (),
    "warning": ("failure",),
    "pass": ("failure", "warning"),
}


class Change(NamedTuple):
    is_new: bool  # the result's trouble is worth a message
    resolves: list[Level]
    ending: str  # how the worst of those incidents ended
    ended_check: str | None  # and its `check`


class Period(NamedTuple):
    """Where a partition lies. Partitions of one series follow each other in time."""

    series: str
    start: float


class Incident(BaseModel):
    """One gate's failure, or its warning, for as long as it lasts.

    Attributes:
        causes: Those that people have been told.
        told: When they were last told.
        broken: The latest broken partition of each series, and the backfill or run that found it.
            An unpartitioned gate has the partition "".
        check, grounds: Those of the latest broken partition's result.
    """

    causes: list[str] = []
    told: float = 0
    broken: dict[str, str] = {}
    check: str | None = None
    grounds: Grounds | None = None


class GateState(BaseModel):
    """What is wrong with one gate.

    Attributes:
        to_backfill: The partitions whose latest result is a failure. They outlast their incident.
        more_to_backfill: Whether the cursor lacked the room for some.
    """

    incidents: dict[Level, Incident] = {}
    to_backfill: list[str] = []
    more_to_backfill: bool = False

    def record(self, result: GateResult, partitions: dg.PartitionsDefinition | None) -> Change:
        before = dict(self.incidents)
        is_rerun = any(result.partition in one.broken for one in before.values())
        resolves = [
            level for level in ENDED_BY[result.level] if self._ends(level, result, partitions)
        ]
        is_new = result.level != "pass" and self._is_new(result.level, result, partitions)
        if result.partition in self.to_backfill:
            self.to_backfill.remove(result.partition)
        if result.level == "failure" and result.partition is not None:
            self.to_backfill.append(result.partition)
        ended = before[resolves[0]] if resolves else Incident()
        return Change(
            is_new, resolves, ending(ended.grounds, result.grounds, is_rerun), ended.check
        )

    def _ends(
        self, level: Level, result: GateResult, partitions: dg.PartitionsDefinition | None
    ) -> bool:
        """A series is mended when its broken partition passes, or a later one in a later launch."""
        if (incident := self.incidents.get(level)) is None:
            return False
        own = _period(partitions, result.partition or "")
        for key, launch in list(incident.broken.items()):
            other = _period(partitions, key)
            is_later = own.series == other.series and own.start > other.start
            if other == own or (is_later and launch != _launch(result)):
                del incident.broken[key]
        if not incident.broken:
            del self.incidents[level]
        return not incident.broken

    def _is_new(
        self, level: Level, result: GateResult, partitions: dg.PartitionsDefinition | None
    ) -> bool:
        incident = self.incidents.setdefault(level, Incident())
        key = result.partition or ""
        own = _period(partitions, key)
        periods = {other: _period(partitions, other) for other in [*incident.broken, key]}
        series = [other for other, period in periods.items() if period.series == own.series]
        latest = max(series, key=lambda other: periods[other].start)
        spreads = latest == key and len(series) > 1 and key not in incident.broken
        launch = _launch(result) if latest == key else incident.broken[latest]
        incident.broken = {k: v for k, v in incident.broken.items() if k not in series}
        incident.broken[latest] = launch
        if latest == key:
            incident.check, incident.grounds = result.check, result.grounds

        unknown = [cause for cause in result.causes if cause not in incident.causes]
        is_known = not unknown or result.signature in incident.causes
        # One more day of the same trouble is no reason to be reminded of it.
        is_due = (
            level == "failure" and not spreads and result.time - incident.told > REMINDER_SECONDS
        )
        incident.causes = [*incident.causes, *unknown][-MAX_CAUSES:]
        if is_known and not is_due:
            return False
        incident.told = result.time
        return True


def _launch(result: GateResult) -> str:
    return result.backfill or result.run_id


@lru_cache(maxsize=4096)  # each result asks again for every broken partition
def _window_start(partitions: dg.TimeWindowPartitionsDefinition, key: str) -> float:
    return partitions.time_window_for_partition_key(key).start.timestamp()


def _period(partitions: dg.PartitionsDefinition | None, key: str) -> Period:
    try:
        if isinstance(partitions, dg.TimeWindowPartitionsDefinition):
            return Period("", _window_start(partitions, key))
        if isinstance(partitions, dg.MultiPartitionsDefinition):
            keys = dict(zip(partitions.partition_dimension_names, key.split("|"), strict=True))
            for dimension in partitions.partitions_defs:
                if isinstance(dimension.partitions_def, dg.TimeWindowPartitionsDefinition):
                    start = _window_start(dimension.partitions_def, keys.pop(dimension.name))
                    return Period("|".join(keys.values()), start)
    except ValueError:  # a key from before the gate's partitions were changed
        return Period("", 0)
    return Period(key if partitions else "", 0)
