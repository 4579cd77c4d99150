"""Which earlier partitions one is compared with. A fault must not become its own baseline.

| A partition that | Counts toward `lookback` | Is loaded |
| --- | --- | --- |
| passed, warned or was never checked | yes | yes |
| has a defect that the settings now cover | yes | yes |
| drifted, or has no verdict | no | if it is among the latest `lookback` |
| has a defect | no | no |
"""

from collections.abc import Mapping, Sequence
from datetime import date

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.pipeline.decisions import is_within, today
from advval_dagster.pipeline.evaluation import Record
from advval_dagster.pipeline.splits import SplitAssets
from advval_dagster.pipeline.verdicts import PastVerdict, PastVerdicts
from advval_dagster.settings import WHOLE_TABLE, Settings

# So many times `lookback` partitions are looked at one by one. Beyond them, the latest stop leads
# to the sound ones that it was compared with, so the queries do not grow as a fault lasts.
REACH = 2


def earlier_partitions(
    instance: dg.DagsterInstance,
    splits: SplitAssets,
    partition: str,
    settings: Settings,
    checks: Sequence[dg.AssetCheckKey],
    unstored: Mapping[str, PastVerdict],
) -> list[str]:
    """In order, and at most twice `lookback`. `checks` and `unstored` are as in `PastVerdicts`."""
    assert splits.partitions_def is not None
    assert splits.lookback is not None
    keys = list(splits.partitions_def.get_partition_keys())
    stored = instance.get_materialized_partitions(splits.train.key)
    is_external = partition not in stored and not splits.has_baseline
    earlier = [key for key in keys[: keys.index(partition)] if is_external or key in stored]
    recent, near = set(earlier[-splits.lookback :]), earlier[-REACH * splits.lookback :]
    if not (checks and earlier):
        return earlier[-splits.lookback :]

    verdicts, within_reach = PastVerdicts(instance, checks, near, unstored), set(near)
    sound: list[str] = []
    doubtful: list[str] = []
    broken: list[str] = []
    compared: set[str] = set()  # what the latest stop was compared with
    for key in reversed(earlier):
        if len(sound) == splits.lookback:
            break
        if key not in within_reach and key not in compared:
            continue
        verdict = verdicts.of(key)
        if verdict is None:
            # Nothing says that an external asset has rows so far back.
            if not is_external or key in recent or key in compared:
                sound.append(key)
            continue
        if verdict.stops and not compared:
            compared = {one for split in verdict.stops[0].read for one in split.partitions or ()}
        defects = [stop for stop in verdict.stops if _is_for_a_defect(stop)]
        if not all(_is_covered(stop, splits.start(key).date(), settings) for stop in defects):
            broken.append(key)
        elif defects or not (verdict.stops or verdict.is_open):
            sound.append(key)
        elif key in recent:
            doubtful.append(key)
    if broken and not sound:
        raise InputError(
            f"No sound partition before {partition} is there to compare it with: the gate stopped "
            f"{broken[0]} for a defect. Mend and rerun that one. If it is right as it is, set "
            f"new_normal={ {WHOLE_TABLE: str(splits.start(broken[-1]).date())} }."
        )
    chosen = {*sound, *doubtful}
    return [key for key in earlier if key in chosen]


def _is_for_a_defect(stop: Record) -> bool:
    """A broken contract has no diagnosis, and nor has a record of release 0.2.0."""
    return stop.diagnosis is None or stop.diagnosis.has_defect


def _is_covered(stop: Record, day: date, settings: Settings) -> bool:
    """Whether `settings` allow every defect for which the partition of `day` was stopped."""
    # What was stopped although a new normal was in force is another defect than the one it allows.
    made = stop.diagnosis.decisions if stop.diagnosis else []
    known = {(one.column, one.day) for one in made if one.setting == "new_normal"}
    anew = [
        column
        for column, start in settings.new_normal.items()
        if start <= day and (column, str(start)) not in known
    ]
    if WHOLE_TABLE in anew:
        return True
    if stop.diagnosis and stop.diagnosis.broken_load:  # even one that is waived is no baseline
        return False
    waivers = {name: one for name, one in settings.acceptances.items() if one.until >= today()}

    def is_allowed(column: str, kind: str | None) -> bool:
        waived = [name for name, waiver in waivers.items() if kind and waiver.kind == kind]
        return any(is_within(column, name) for name in (*anew, *waived, *settings.ignore))

    defects = stop.diagnosis.defects if stop.diagnosis else dict.fromkeys(stop.columns)
    return bool(defects) and all(is_allowed(*defect) for defect in defects.items())
