"""What is to be told. Notices wait for their backfill's end, and a burst becomes a digest."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from pydantic import BaseModel

from advval_dagster.pipeline.alerts.incidents import Change, GateState
from advval_dagster.pipeline.alerts.runs import GateResult, Level

DIGEST_FROM = 4  # notices of one gate at once; fewer are each worth reading
BACKFILL_WAIT_SECONDS = 3600  # a long backfill should not hide its failures until it ends
MOST_LISTED = 100  # more partitions than a message has room for
MOST_OTHERS = 5  # likewise, for other causes


class Notice(BaseModel):
    """One result that is worth telling, or several of one gate and level.

    Attributes:
        result: The one that is told in full.
        resolves: The incidents that have ended.
        ending: How they ended, in words.
        checks: The `check` of each result that it tells of, or of the incident that it ends.
        count: How many results of its level it tells of, the first `partitions` of them by name.
        others: Those of them with another cause.
    """

    result: GateResult
    resolves: list[Level] = []
    ending: str = ""
    checks: list[str | None] = [None]
    count: int = 1
    partitions: list[str] = []
    others: list[GateResult] = []

    @classmethod
    def of(cls, result: GateResult, change: Change) -> "Notice":
        partitions = [] if result.partition is None else [result.partition]
        return cls(
            result=result,
            resolves=change.resolves,
            ending=change.ending,
            checks=[change.ended_check if change.resolves else result.check],
            partitions=partitions,
        )

    def absorb(self, later: "Notice") -> None:
        fresh = [key for key in later.partitions if key not in self.partitions]
        self.count += later.count - (len(later.partitions) - len(fresh))
        self.partitions = [*self.partitions, *fresh][:MOST_LISTED]
        self.resolves = sorted({*self.resolves, *later.resolves})
        self.ending = later.ending if later.resolves else self.ending
        self.checks = list(dict.fromkeys([*self.checks, *later.checks]))
        for result in (later.result, *later.others):
            told = {cause for one in (self.result, *self.others) for cause in one.causes}
            if set(result.causes) - told and len(self.others) < MOST_OTHERS:
                self.others.append(result)
        if self.result.level == "pass":  # the latest pass is the one that still holds
            self.result = later.result


def hold(held: list[Notice], result: GateResult, change: Change) -> None:
    """Add `result` to the notices that are not posted yet, if it is worth telling."""
    notice = Notice.of(result, change)
    launched = [one for one in held if _batch(one) == _batch(notice)]
    last = launched[-1] if launched else None
    if last and last.result.level == result.level != "pass" and not change.resolves:
        in_one_launch = result.backfill or result.run_id == last.result.run_id
        if in_one_launch or (result.partition and not change.is_new):
            last.absorb(notice)
            return
    # Whoever starts a backfill wants to hear that it failed, even for a known cause.
    if change.is_new or change.resolves or (result.backfill and result.level == "failure"):
        held.append(notice)


def release(
    held: list[Notice], gates: Mapping[str, GateState], is_running: Callable[[str], bool]
) -> list[Notice]:
    """Take those that are due out of `held`, in the order in which to tell them."""
    batches = defaultdict(list)
    for notice in held:
        batches[_batch(notice)].append(notice)
    waiting = {
        (gate, backfill)
        for (gate, backfill), (first, *_) in batches.items()
        if backfill
        and time.time() - first.result.time < BACKFILL_WAIT_SECONDS
        and is_running(backfill)
    }
    # An all-clear must not overtake the failure that it ends.
    cleared = {one.result.gate for one in held if one.resolves and _batch(one) not in waiting}
    waiting = {(gate, backfill) for gate, backfill in waiting if gate not in cleared}
    due = []
    for (gate, backfill), notices in batches.items():
        if (gate, backfill) not in waiting:
            as_digest = backfill or len(notices) >= DIGEST_FROM
            due += _digest(notices, gates.get(gate, GateState())) if as_digest else _timed(notices)
    held[:] = [notice for notice in held if _batch(notice) in waiting]
    return [notice for _, notice in sorted(due, key=lambda entry: entry[0])]


def _batch(notice: Notice) -> tuple[str, str | None]:
    return notice.result.gate, notice.result.backfill


def _timed(notices: list[Notice]) -> list[tuple[float, Notice]]:
    return [(notice.result.time, notice) for notice in notices]


def _digest(notices: list[Notice], state: GateState) -> list[tuple[float, Notice]]:
    """One notice for each level, with the time of its last result."""
    merged: dict[str, tuple[float, Notice]] = {}
    for moment, notice in _timed(notices):
        if earlier := merged.pop(notice.result.level, None):
            earlier[1].absorb(notice)
        merged[notice.result.level] = moment, earlier[1] if earlier else notice
    for _, notice in merged.values():
        notice.resolves = [level for level in notice.resolves if level not in state.incidents]
    return [(at, one) for at, one in merged.values() if one.resolves or one.result.level != "pass"]
