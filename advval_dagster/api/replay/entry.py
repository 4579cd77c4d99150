"""How often a gate would have stopped, before anyone switches it on."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Unpack

from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.api.replay.judges import start_judges
from advval_dagster.api.replay.progress import progress_line
from advval_dagster.api.replay.reading import read_periods
from advval_dagster.api.replay.statistics import STATISTIC_ROWS, column_statistics
from advval_dagster.api.replay.suggesting import suggest
from advval_dagster.api.replay.walking import Replayer
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.selection import near_names
from advval_dagster.errors import InputError
from advval_dagster.result import SetAside
from advval_dagster.result.replay import (
    DEFAULT_LOOKBACK,
    DEFAULT_PERIODS,
    Replay,
    ReplayedPeriod,
    Suggestion,
)
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.nesting.unnesting import naming_fields
from advval_dagster.tables.warehouses.connections import sharing_connections


def replay(
    table: Any,
    settings: Settings | None = None,
    *,
    lookback: int = DEFAULT_LOOKBACK,
    periods: int = DEFAULT_PERIODS,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Replay:
    """Judge each of a table's latest periods as a Dagster gate with this `lookback` would have.

    As in that gate, a period that was stopped for a defect is no part of later periods' history.
    A waiver in `accept` holds for the periods that start up to its last day.

    Args:
        table: The past: a frame, a file's path or URL, or a database's `URL#table`.
        settings: What to compare, and how strictly.
        lookback: How many earlier periods each one is compared with.
        periods: How many of the latest periods to judge. A short table gives fewer.
        progress: Whether to show how far it has come. By default, in a terminal or a notebook.
        **options: Fields of `Settings`, which override `settings`. `time_column` is needed.
            `period` is a day by default, unless the table's times call for another length.

    Returns:
        Each period's verdict, the incidents, and the settings that would have spared alarms.

    Raises:
        InputError: The question cannot be answered. Each problem names its cause and its fix.

    Example:
        >>> found = replay("orders.parquet", time_column="day", lookback=56, periods=90)
        >>> found.to_frame()["verdict"].value_counts().to_dict()
        {'pass': 86, 'fail': 3, 'warn': 1}
    """
    chosen = (settings or Settings()).updated(**options)
    _refuse_bad_arguments(chosen, lookback=lookback, periods=periods)
    with progress_line(progress) as report:
        report("Reading the table")
        with sharing_connections():
            held = read_periods(table, chosen, periods + lookback)
        chosen = chosen.updated(period=held.period)
        _refuse_unknown_columns(held, chosen)
        first = _first_to_judge(held, lookback, periods)
        with start_judges(held, len(held.starts) - first, chosen.threads) as judges:
            replayer = Replayer(held, first, lookback, judges, report)
            walk = replayer.walk(chosen, "Judging", kept={})
            if all(period.problem for period in walk):
                raise InputError(f"No period can be evaluated. For the latest: {walk[-1].problem}")
            suggestions = tuple(suggest(replayer, walk, chosen))
        return _result(replayer, walk, suggestions, lookback, chosen)


def _refuse_bad_arguments(settings: Settings, **counts: object) -> None:
    problems = [
        f"{name} must be a whole number of at least 1, and is {count!r}."
        for name, count in counts.items()
        if not isinstance(count, Integral) or int(count) < 1
    ]
    if settings.time_column is None:
        problems.append("A replay needs time_column= to say which period each row belongs to.")
    if problems:
        raise InputError(*problems)


def _refuse_unknown_columns(held: HeldPeriods, settings: Settings) -> None:
    """The engine would not see a misspelt decision that holds for none of the periods."""
    known, problems = set(held.source.names), []
    for setting, name in naming_fields(settings, [held.source.nesting], known).named_columns():
        if name not in known:
            similar = near_names([name], known)
            fix = f"Did you mean {quoted(similar)}?" if similar else "Correct or remove it."
            problems.append(f"{setting} names {name!r}, which the table does not have. {fix}")
    if problems:
        raise InputError(*problems)


def _first_to_judge(held: HeldPeriods, lookback: int, periods: int) -> int:
    count, needed = len(held.starts), min(lookback, MIN_PERIODS)
    if count <= needed:
        raise InputError(
            f"The table has rows in only {count} period{'s' * (count != 1)}"
            + (f" of the length {held.period!r}" if held.period else "")
            + f", and a replay needs {needed} before the first that it judges. Pass more of the "
            "past, or set a shorter period=."
        )
    return max(count - periods, needed)


def _result(
    replayer: Replayer,
    walk: Sequence[ReplayedPeriod],
    suggestions: tuple[Suggestion, ...],
    lookback: int,
    settings: Settings,
) -> Replay:
    held, evaluated = replayer.held, [period for period in walk if not period.problem]
    blamed = {culprit.column for period in walk for culprit in period.culprits}
    left_out = [set(period.not_compared) for period in evaluated]
    never = set.intersection(*left_out) - blamed
    judged = [name for name in held.source.names if name in held.columns and name not in never]
    return Replay(
        periods=tuple(
            period.model_copy(
                update={"not_compared": tuple(n for n in period.not_compared if n not in never)}
            )
            for period in walk
        ),
        suggestions=suggestions,
        columns=column_statistics(held, replayer.first, judged, settings.seed),
        statistic_rows=min(STATISTIC_ROWS, max(map(len, held.places))),
        set_aside=tuple(
            SetAside(column=name, reason=replayer.reasons[name])
            for name in sorted(set.union(*left_out))
        ),
        first_start=held.starts[0],
        empty=tuple(start for start in held.empty if start > walk[0].start),  # type: ignore[operator]
        unfinished=held.unfinished,
        untimed_share=held.untimed_share,
        timezone=held.timezone,
        lookback=lookback,
        settings=settings.model_dump(mode="json", exclude={"threads"}),
    )
