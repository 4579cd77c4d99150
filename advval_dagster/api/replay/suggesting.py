"""Find settings that might spare alarms, and try each by judging the periods again."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any, Literal, get_args

import numpy as np

from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.api.replay.statistics import read_held
from advval_dagster.api.replay.walking import Replayer
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.sample.timeline import PANEL_SHARE
from advval_dagster.result import Verdict
from advval_dagster.result.replay import ReplayedPeriod, Suggestion, VerdictChange
from advval_dagster.settings import WHOLE_TABLE, Settings

MAX_TRIALS = 8  # each may take as long as the replay itself
LASTING = 3  # periods up to the latest, from which a change may be for good
RECURRING = 3  # separate times that a column drifts, from which that may be its way
NOISY = 0.05  # of the periods: to spare fewer alarms is not worth giving up a column

Walk = Sequence[ReplayedPeriod]


@dataclass(frozen=True)
class Trial:
    """It is worth suggesting if it spares at least `fewest` alarms more than it adds."""

    setting: Literal["group", "ignore", "new_normal"]
    value: Any
    columns: tuple[str, ...]
    fewest: int = 1

    def may_spare(self, period: ReplayedPeriod) -> bool:
        if self.setting != "ignore":
            return period.verdict != "pass"
        decisive = [one.column for one in period.culprits if one.verdict == period.verdict]
        return decisive == list(self.columns)


def suggest(replayer: Replayer, walk: Walk, settings: Settings) -> Iterator[Suggestion]:
    """Each is tried on top of those before it, since one lasting change may hide the next."""
    if all(period.verdict == "pass" for period in walk):
        return
    tried: list[Trial] = []
    entity = _entity(replayer.held, settings)
    while len(tried) < MAX_TRIALS:
        trials = (
            *_groups(walk, entity, settings),
            *_new_normals(replayer, walk, settings),
            *_ignores(walk, settings),
        )
        promising = (one for one in trials if sum(map(one.may_spare, walk)) >= one.fewest)
        if (trial := next((one for one in promising if one not in tried), None)) is None:
            return
        tried.append(trial)
        changed = settings.updated(**{str(trial.setting): trial.value})
        after = _walk_with(trial, replayer, walk, changed)
        spared, added = _changes(walk, after)
        if len(spared) - len(added) >= trial.fewest:
            yield Suggestion(
                setting=trial.setting,
                value=trial.value,
                columns=trial.columns,
                spared=spared,
                added=added,
            )
            walk, settings = after, changed


def _walk_with(trial: Trial, replayer: Replayer, walk: Walk, settings: Settings) -> Walk:
    """First the alarms that it may spare are judged again. If it does spare some, and it changes
    how the gate sees the remaining columns, the other periods are too."""
    purpose = f"Trying {trial.setting}"
    kept = {place: period for place, period in enumerate(walk) if not trial.may_spare(period)}
    after = replayer.walk(settings, purpose, kept)
    if trial.setting == "ignore" or not _changes(walk, after)[0]:
        return after
    return replayer.walk(settings, purpose, kept={})


def _changes(before: Walk, after: Walk) -> tuple[tuple[VerdictChange, ...], ...]:
    """Those to a milder verdict, and those to a graver one."""
    gravity = get_args(Verdict).index
    changes = [
        VerdictChange(start=old.start, before=old.verdict, after=new.verdict)
        for old, new in zip(before, after, strict=True)
    ]
    return (
        tuple(one for one in changes if gravity(one.after) < gravity(one.before)),
        tuple(one for one in changes if gravity(one.after) > gravity(one.before)),
    )


def _groups(walk: Walk, entity: str | None, settings: Settings) -> Iterator[Trial]:
    """The column that names a panel's entities, or one whose values each keep to one period."""
    if settings.group is not None:
        return
    recommended = Counter(one.recommended_group for one in walk if one.verdict != "pass")
    common = [name for name, count in recommended.most_common() if name and count >= RECURRING]
    for name in (entity, *common[:1]):
        if name is not None and name not in settings.keep:
            yield Trial("group", name, (name,))


def _entity(held: HeldPeriods, settings: Settings) -> str | None:
    """The column whose values best have one row each in both of the latest periods."""
    if settings.group is not None:
        return None
    earlier, latest = held.places[-2:]
    names = [name for name in held.columns if name not in settings.role_columns]
    scores = {}
    for column in read_held(held, np.append(earlier, latest), names):
        is_whole = column.kind is NUMBER and (column.numbers == np.floor(column.numbers)).all()
        if is_whole or (column.kind is LABEL and column.contents is None):
            sides = np.split(column.codes, [len(earlier)])
            is_once = np.all([np.bincount(own, minlength=column.levels) == 1 for own in sides], 0)
            is_once[MISSING] = False
            scores[column.name] = is_once.sum() / min(map(len, sides)), column.kind is LABEL
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best][0] >= PANEL_SHARE else None


def _new_normals(replayer: Replayer, walk: Walk, settings: Settings) -> Iterator[Trial]:
    """For the earliest change that still lasts; then for it and the next, and so on."""
    if replayer.held.period is None:
        return
    last = walk[-1]
    subjects = [culprit.column for culprit in last.culprits] + [WHOLE_TABLE] * last.has_broken_load
    changes = sorted(
        (*began, name) for name in subjects if (began := _lasting_change(replayer, walk, name))
    )
    days: dict[str, str] = {}
    for _, together in groupby(changes, lambda change: change[0]):
        days |= {
            name: str(day)
            for _, day, name in together
            if day > settings.new_normal.get(name, date.min)
        }
        if days:
            decided = {name: str(day) for name, day in settings.new_normal.items()}
            yield Trial("new_normal", decided | days, tuple(days))


def _lasting_change(replayer: Replayer, walk: Walk, name: str) -> tuple[int, date] | None:
    """The place in the walk of its first alarm, and the day on which it began."""
    alarms: list[tuple[int, date | None]] = []
    for place, period in reversed(list(enumerate(walk))):
        if name == WHOLE_TABLE:
            # Lost times, and a period that came again, are no change for a history to start from.
            days = [one.since for one in period.load_faults if one.kind not in ("times", "stale")]
        else:
            days = [one.since for one in period.culprits if one.column == name]
        if days:
            alarms.append((place, days[0]))
        elif name == WHOLE_TABLE or period.verdict_of(name) == "pass":
            break
    if len(alarms) < LASTING:
        return None
    place, since = alarms[-1]
    day = replayer.day(replayer.first + place)
    # Only before the first verdict can a change have begun without an alarm.
    return place, min(since or day, day) if place == 0 else day


def _ignores(walk: Walk, settings: Settings) -> Iterator[Trial]:
    """Columns that drift time and again. One with defects is what a gate is for."""
    onsets: Counter[str] = Counter()
    before: list[str] = []
    for period in walk:
        drifted = [culprit.column for culprit in period.culprits if not culprit.defect]
        onsets.update(name for name in drifted if name not in before)
        before = drifted
    needed = {*settings.keep, *settings.role_columns}
    fewest = max(RECURRING, math.ceil(NOISY * len(walk)))
    for name, count in onsets.most_common():
        if count >= RECURRING and name not in needed:
            yield Trial("ignore", [*settings.ignore, name], (name,), fewest)
