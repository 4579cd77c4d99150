"""What a gate found before this run, for the grid of columns by periods."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import dropwhile, takewhile
from typing import Any

import dagster as dg
from pydantic import ValidationError

from advval_dagster.errors import InputError
from advval_dagster.pipeline.attempts import latest_attempt
from advval_dagster.pipeline.splits import SplitAssets
from advval_dagster.pipeline.unexported import partition_filter
from advval_dagster.report.grid import EarlierResult, Grid, grid_of
from advval_dagster.result import Result

MOST_EARLIER = 13  # with this one, two weeks of days; each partition costs a query
MINUTE = "%Y-%m-%d %H:%M"


@dataclass(frozen=True)
class RecentResults:
    """Reads the results that are stored with the gate's first `check`."""

    context: dg.OpExecutionContext
    check: dg.AssetCheckKey
    splits: SplitAssets
    _known: dict[str | None, Result | None] = field(default_factory=dict)

    def grid(self, partition: str | None, result: Result) -> Grid:
        """With the time partitions before this one; or, if nothing else gives periods, the runs."""
        self._known[partition] = result  # a run of several partitions stores none until its end
        if partition and (periods := self._periods_until(partition)):
            *before, (_, name, _) = periods
            found = (EarlierResult(own, self._of(key), start) for key, own, start in before)
            return grid_of(result, name, list(dropwhile(lambda one: not one.result, found)))
        if result.periods and result.periods.recent:
            return grid_of(result)
        return grid_of(result, "this run", self._runs(partition))

    def _periods_until(self, partition: str) -> list[tuple[str, str, str]]:
        """Each one's key, name and start. A second dimension stays as it is."""
        partitions = windows = self.splits.partitions_def
        own, dimension, others = partition, None, {}
        if (
            isinstance(partitions, dg.MultiPartitionsDefinition)
            and partitions.has_time_window_dimension
        ):
            time = partitions.time_window_dimension
            dimension, windows = time.name, time.partitions_def
            others = dict(partitions.get_partition_key_from_str(partition).keys_by_dimension)
            own = others[dimension]
        if not isinstance(windows, dg.TimeWindowPartitionsDefinition):
            return []
        before = list(takewhile(lambda name: name != own, windows.get_partition_keys()))
        return [
            (
                dg.MultiPartitionKey(others | {dimension: name}) if dimension else name,
                name,
                f"{windows.time_window_for_partition_key(name).start:{MINUTE}}",
            )
            for name in (*before[-MOST_EARLIER:], own)
        ]

    def _of(self, partition: str) -> Result | None:
        if partition not in self._known:
            context = self.context
            attempt = latest_attempt(context.instance, self.check, partition, context.run_id)
            self._known[partition] = _result(attempt and attempt.evaluation)
        return self._known[partition]

    def _runs(self, partition: str | None) -> list[EarlierResult]:
        try:
            records = self.context.instance.event_log_storage.get_asset_check_execution_history(
                self.check, MOST_EARLIER + 1, partition_filter=partition_filter(partition)
            )
        except NotImplementedError:  # Dagster+ has no history
            return []
        return [
            EarlierResult(f"{datetime.fromtimestamp(event.timestamp, UTC):{MINUTE}} UTC", result)
            for event in (record.event for record in reversed(records))
            if event and (result := _result(event.get_dagster_event().event_specific_data))
        ]


def _result(evaluation: Any) -> Result | None:
    if isinstance(evaluation, dg.AssetCheckEvaluation) and "result" in evaluation.metadata:
        stored: Any = evaluation.metadata["result"].value
        # One that a later release stored is left blank: a picture is no reason to stop a run.
        with suppress(InputError, ValidationError):
            return Result.from_dict(stored)
    return None
