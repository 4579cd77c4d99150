"""A replay in plain text: the same words in a terminal and on the page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from advval_dagster.report.words import MOST_NAMED, blame
from advval_dagster.result import Culprit, LoadFault
from advval_dagster.result.replay import (
    AlarmRun,
    Replay,
    ReplayedPeriod,
    Start,
    Suggestion,
    VerdictChange,
)
from advval_dagster.result.wording import percent, quoted
from advval_dagster.settings import PERIOD_SECONDS, WHOLE_TABLE

OUTCOMES = {"fail": "stopped", "warn": "warning", "pass": "passed", None: "not judged"}
MOST_LISTED = 6  # stretches of periods in one sentence
MOST_TOLD = 3  # causes of an incident, in a terminal


def summary(found: Replay) -> str:
    lines = [headline(found)]
    for place, incident in enumerate(found.incidents, 1):
        lines += ["", f"{place}. {incident_title(found, incident)}"]
        told = [_told(cause) for _, cause in causes(incident)]
        more = [f"The page has {len(told) - MOST_TOLD} more."] * (len(told) > MOST_TOLD)
        lines += [f"   {line}" for line in (*told[:MOST_TOLD], *more)]
    if found.suggestions:
        lines += ["", "Suggested settings:"]
        for one in found.suggestions:
            lines += [f"- {as_setting(one)}", f"  {reason(found, one)} {effect(found, one)}"]
        lines += [outlook(found)] * (len(found.suggestions) > 1)
    return "\n".join([*lines, "", *notes(found)]).rstrip()


def headline(found: Replay) -> str:
    def alarms(verdict: str) -> str:
        runs = [one for one in found.incidents if one.verdict == verdict]
        count = counted(found, sum(len(one.periods) for one in runs))
        return f"{count} ({_counted(len(runs), 'incident')})" if runs else count

    when = stretch(found, [period.start for period in found.periods])
    return (
        f"Over {counted(found, len(found.periods))} ({when}), the gate would have stopped "
        f"{alarms('fail')} and warned on {alarms('warn')}."
    )


def unit(found: Replay) -> str:
    """What to call one period."""
    return found.settings["period"] if found.settings["period"] in PERIOD_SECONDS else "period"


def counted(found: Replay, periods: int) -> str:
    return _counted(periods, unit(found)) if periods else f"no {unit(found)}"


def name(found: Replay, start: Start) -> str:
    if not isinstance(start, datetime):
        return str(start)
    has_clock = found.settings["period"].rstrip("s").endswith(("minute", "hour"))
    return f"{start:%Y-%m-%d %H:%M}" if has_clock else f"{start:%Y-%m-%d}"


def stretch(found: Replay, starts: Sequence[Start]) -> str:
    return " to ".join(dict.fromkeys(name(found, start) for start in (starts[0], starts[-1])))


def incident_title(found: Replay, incident: AlarmRun) -> str:
    when = stretch(found, [period.start for period in incident.periods])
    length = f" ({counted(found, len(incident.periods))})" * (len(incident.periods) > 1)
    return f"{'Stopped' if incident.verdict == 'fail' else 'Warned on'} {when}{length}"


def causes(incident: AlarmRun) -> list[tuple[list[ReplayedPeriod], Culprit | LoadFault | str]]:
    """Each cause as it was first told, after the periods that it hit. Text says why a period
    could not be evaluated, or that no one column is to blame."""
    first: dict[tuple[str, str], Culprit | LoadFault | str] = {}
    hit = defaultdict(list)
    for period in incident.periods:
        own: dict[tuple[str, str], Culprit | LoadFault | str] = {
            **{("load", fault.kind): fault for fault in period.load_faults},
            **{(f"column {one.kind}", one.column): one for one in period.culprits},
        }
        if period.problem:
            own["problem", ""] = f"The gate could not evaluate: {period.problem}"
        elif not own:
            own["auc", ""] = f"The AUC is {period.auc:.3f}, and no one column is to blame."
        for key, cause in own.items():
            first.setdefault(key, cause)
            hit[key].append(period)
    return [(hit[key], cause) for key, cause in first.items()]


def subjects(incident: AlarmRun) -> str:
    """What an incident is about, in a few words."""
    found = [cause for _, cause in causes(incident)]
    columns = list(dict.fromkeys(one.column for one in found if isinstance(one, Culprit)))
    parts = ["the load"] * any(isinstance(one, LoadFault) for one in found)
    parts += [quoted(columns, MOST_TOLD)] * bool(columns)
    parts += ["could not be evaluated"] * any(period.problem for period in incident.periods)
    return "; ".join(parts)


def lesser(incident: AlarmRun) -> str:
    """The columns that differed during an incident, and were never its culprits."""
    blamed = {one.column for period in incident.periods for one in period.culprits}
    names = (name for period in incident.periods for name in period.lesser if name not in blamed)
    return quoted(list(dict.fromkeys(names)), MOST_NAMED)


def as_setting(suggestion: Suggestion) -> str:
    return f"{suggestion.setting}={suggestion.value!r}"


def reason(found: Replay, suggestion: Suggestion) -> str:
    columns = [name for name in suggestion.columns if name != WHOLE_TABLE]
    named = quoted(columns, MOST_NAMED)
    if suggestion.setting == "group":
        return (
            f"{named} seems to name the entity that each row is about, such as a place or an "
            "order. Take this if it does."
        )
    if suggestion.setting == "ignore":
        return (
            f"{named} drifted time and again. Take this only if no model needs the column, "
            "because the gate will no longer see its defects either."
        )
    changed = " and ".join(
        ["The load"] * (WHOLE_TABLE in suggestion.columns) + [named] * bool(named)
    )
    return (
        f"{changed} changed, and had not changed back by the latest {unit(found)}. Take this only "
        "if the change is meant. If it is a fault, mend it instead."
    )


def effect(found: Replay, suggestion: Suggestion) -> str:
    kinds: dict[tuple[str, str], list[VerdictChange]] = defaultdict(list)
    for change in (*suggestion.spared, *suggestion.added):
        kinds[change.before, change.after].append(change)
    wordings = {
        ("fail", "pass"): ("spare {}", "stop"),
        ("warn", "pass"): ("spare {}", "warning"),
        ("fail", "warn"): ("lower {} to a warning", "stop"),
        ("pass", "fail"): ("add {}", "stop"),
        ("warn", "fail"): ("raise {} to a stop", "warning"),
        ("pass", "warn"): ("add {}", "warning"),
    }
    parts = [
        f"{phrase.format(_counted(len(kinds[kind]), noun))} ({_stretches(found, kinds[kind])})"
        for kind, (phrase, noun) in wordings.items()
        if kind in kinds
    ]
    subject = "It" if suggestion == found.suggestions[0] else "On top of the above, it"
    return f"{subject} would {', and '.join(parts)}."


def outlook(found: Replay) -> str:
    """What following every suggestion would do to the alarms."""
    changed = {
        change.start: change.after
        for suggestion in found.suggestions
        for change in (*suggestion.spared, *suggestion.added)
    }
    pairs = Counter((one.verdict, changed.get(one.start, one.verdict)) for one in found.periods)
    verdicts = Counter(period.verdict for period in found.periods)
    spared = (
        (pairs["fail", "pass"] + pairs["fail", "warn"], verdicts["fail"], "stop"),
        (pairs["warn", "pass"], verdicts["warn"], "warning"),
    )
    parts = [f"{count:,} of {_counted(total, noun)}" for count, total, noun in spared if count]
    added = pairs["pass", "warn"] + pairs["pass", "fail"] + pairs["warn", "fail"]
    subject = "That" if len(found.suggestions) == 1 else "Together, they"
    ending = f", and add {_counted(added, 'alarm')}" if added else ""
    return f"{subject} would spare {' and '.join(parts) or 'no alarm'}{ending}."


def notes(found: Replay) -> Iterator[str]:
    """What was not judged, and what else the gate would have said."""
    one = unit(found)
    if young := [period for period in found.periods if period.history < found.lookback]:
        yield (
            f"The table is too short to give {counted(found, len(young))} the full lookback of "
            f"{found.lookback}. The first was compared with only "
            f"{counted(found, young[0].history)}, and a short history gives more false alarms."
        )
    if cautioned := [period for period in found.periods if period.cautions]:
        checks = Counter(check.name for period in cautioned for check in period.cautions)
        named = " and ".join(f"{check} on {counted(found, n)}" for check, n in checks.items())
        yield f"Checks that do not count toward the verdict would also have warned: {named}."
    if found.empty:
        yield (
            f"The table has no rows for {counted(found, len(found.empty))}, most recently for "
            f"{name(found, found.empty[-1])}. The replay passes over an empty {one}, but a gate "
            "that is run for one stops it."
        )
    if found.unfinished is not None:
        yield f"The {one} of {name(found, found.unfinished)} was left out, since it was not over."
    if found.untimed_share:
        yield (
            f"In {percent(found.untimed_share)} of sampled rows, "
            f"{found.settings['time_column']!r} is missing or far from all other times. Such rows "
            f"belong to no {one}, and were not judged."
        )
    judged = {column.name for column in found.columns}
    for opening, is_judged in (("Not compared", False), (f"Not compared in some {one}s", True)):
        by_reason = defaultdict(list)
        for entry in found.set_aside:
            if (entry.column in judged) == is_judged:
                by_reason[entry.reason].append(entry.column)
        if listed := [f"{quoted(names, MOST_NAMED)} ({why})" for why, names in by_reason.items()]:
            yield f"{opening}: {'; '.join(listed)}."


def _told(cause: Culprit | LoadFault | str) -> str:
    if isinstance(cause, str):
        return cause
    return blame(cause) if isinstance(cause, Culprit) else cause.explanation


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _stretches(found: Replay, changes: Sequence[VerdictChange]) -> str:
    places = {period.start: place for place, period in enumerate(found.periods)}
    runs = defaultdict(list)
    for rank, change in enumerate(changes):
        runs[places[change.start] - rank].append(change.start)
    listed = [stretch(found, run) for run in runs.values()]
    rest = sum(map(len, list(runs.values())[MOST_LISTED:]))
    return ", ".join(listed[:MOST_LISTED]) + (f" and {rest:,} more" if rest else "")
