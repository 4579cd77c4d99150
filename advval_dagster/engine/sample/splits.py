"""From two sampled tables to the columns that are compared, and the part that each other plays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.calendar import calendar_functions, clock, time_problems
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.identifiers import MIN_RECORDS, is_identifier
from advval_dagster.engine.columns.nested import read_nested
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.sample.duplicates import (
    duplicate_clusters,
    entity_clusters,
    row_patterns,
)
from advval_dagster.engine.sample.periods import NoHistoryError, trusted
from advval_dagster.engine.sample.sample import Sample, one_row_each
from advval_dagster.engine.sample.selection import (
    NO_COLUMN_LEFT,
    find_problems,
    set_aside_by_request,
    too_few_clusters,
)
from advval_dagster.engine.sample.timeline import (
    PastRows,
    Timeline,
    build_timeline,
    has_few_entities,
    sample_past,
)
from advval_dagster.errors import InputError
from advval_dagster.result import Waiver
from advval_dagster.settings import MIN_ROWS, WHOLE_TABLE, Settings
from advval_dagster.tables.nesting.unnesting import naming_fields
from advval_dagster.tables.sampled import SampledTable


@dataclass(frozen=True)
class Splits:
    """Both splits, read and sorted out. Every column has the rows of `sample`.

    Attributes:
        train, test: The tables, with each sampled row's position.
        sample: The columns that are compared.
        patterns: Equal for rows that are equal in those columns.
        columns: Every column that was read, by name.
        set_aside: The reason for each column that is not compared.
        identifiers: Those set aside as IDs.
        waived: Those set aside by `accept`.
        target, group, time: The columns that the settings name. A side that lacks the target
            has it missing in every row.
        timeline, no_history: With `time_column`, a sample of every period, or why there is none.
        new_normal: For each column that has one, the day on which its history starts.
        lost_columns, new_columns: Those that only train has, and those that only test has.
    """

    train: SampledTable
    test: SampledTable
    sample: Sample
    patterns: np.ndarray
    columns: Mapping[str, Column]
    set_aside: Mapping[str, str]
    identifiers: tuple[Column, ...]
    waived: tuple[Column, ...]
    waivers: tuple[Waiver, ...]
    target: Column | None
    group: Column | None
    time: Column | None
    timeline: Timeline | None
    no_history: str | None
    new_normal: Mapping[str, date]
    lost_columns: tuple[str, ...]
    new_columns: tuple[str, ...]

    def waiver_of(self, name: str) -> Waiver | None:
        return next((waiver for waiver in self.waivers if waiver.column == name), None)

    @property
    def overlap(self) -> float:
        """The share of test's rows that lie before the end of train."""
        assert self.time is not None
        times, is_test = self.time.values(), self.sample.is_test
        return float(np.mean(times[is_test] < trusted(times[~is_test])[-1]))


def read_splits(train: SampledTable, test: SampledTable, settings: Settings) -> Splits:
    """Raises one `InputError` that lists every problem."""
    settings = naming_fields(settings, (train.nesting, test.nesting), {*train.names, *test.names})
    is_test = np.repeat([False, True], [len(train.positions), len(test.positions)])
    requested = set_aside_by_request(train, test, settings)
    names = _names_to_read(train, test, requested, settings)
    past, no_history = _past_rows(train, test, is_test, names, settings)
    pooled, unreadable = _read_columns(train, test, past, names)
    sampled = np.arange(len(is_test))
    columns = {name: one.take(sampled) if past else one for name, one in pooled.items()}
    target, group, time = (
        None if name is None else columns.get(name)
        for name in (settings.target, settings.group, settings.time_column)
    )
    problems = [*find_problems(train, test, settings, requested, bool(past)), *unreadable]
    lost, new = (
        tuple(name for name in columns if name not in requested and name not in side.columns)
        for side in (test, train)
    )
    requested |= dict.fromkeys(lost, "test lacks it") | dict.fromkeys(new, "train lacks it")
    features = [column for name, column in columns.items() if name not in requested]
    if not features or train.rows < MIN_ROWS or (test.rows < MIN_ROWS and not past):
        raise InputError(*problems or [NO_COLUMN_LEFT])

    patterns = row_patterns(features)
    optional = [column for column in features if column.name not in settings.keep]
    identifiers = tuple(_identifiers(optional, patterns, is_test, (train.rows, test.rows)))
    set_aside = requested | {column.name: "looks like an ID" for column in identifiers}
    if time is not None and (untimed := time_problems(time, is_test)):
        problems += untimed
    elif time is not None:
        rest = [column for column in optional if column not in identifiers]
        for column in calendar_functions(rest, time, is_test):
            set_aside[column.name] = f"a calendar function of {time.name}"

    if settings.new_normal and not problems and not (time and clock(time)[1]):
        problems.append(
            "new_normal starts a column's history at a date, so it needs a time_column= that "
            "holds dates. Set one, or waive the change for a while with accept=."
        )

    today = datetime.now(UTC).date()
    waivers = tuple(
        Waiver(column=name, until=one.until, expired=today > one.until, kind=one.kind)
        for name, one in settings.acceptances.items()
    )
    accepted = {
        waiver.column: f"accepted until {waiver.until}"
        for waiver in waivers
        if not waiver.expired and waiver.column not in set_aside
    }
    set_aside |= accepted
    compared = [column for column in features if column.name not in set_aside]
    if not any(column.levels > 1 for column in compared):
        problems.append(NO_COLUMN_LEFT)
    if problems:
        raise InputError(*problems)

    patterns = patterns if len(compared) == len(features) else row_patterns(compared)
    if group is None or (past and has_few_entities(group)):
        sample = Sample(
            compared, is_test, duplicate_clusters(compared, patterns, is_test, identifiers)
        )
    else:
        sample = Sample(compared, is_test, entity_clusters(group))
    if problems := too_few_clusters(sample, settings.group, bool(past)):
        raise InputError(*problems)
    waived = tuple(column for column in features if column.name in accepted)
    return Splits(
        train,
        test,
        sample,
        patterns,
        columns,
        set_aside,
        identifiers,
        waived,
        waivers,
        target,
        group,
        time,
        build_timeline(past, pooled, sample, test.rows, settings) if past else None,
        no_history,
        _new_normal([*columns, WHOLE_TABLE], settings, time and time.take(np.flatnonzero(is_test))),
        lost,
        new,
    )


def _new_normal(names: list[str], settings: Settings, time: Column | None) -> dict[str, date]:
    """Where both a column and the whole table have a day, the later one that has come counts.

    `time` has test's rows.
    """
    if time is None or not settings.new_normal:
        return {}
    latest = np.fmax.reduce(clock(time)[0][time.codes])
    come = {
        name: day
        for name, day in settings.new_normal.items()
        if np.datetime64(day, "s").astype(float) <= latest
    }
    days = {name: [come.get(own) for own in (name, WHOLE_TABLE)] for name in names}
    return {name: max(filter(None, own)) for name, own in days.items() if any(own)}


def _names_to_read(
    train: SampledTable, test: SampledTable, set_aside: Mapping[str, str], settings: Settings
) -> list[str]:
    """Sorted, so that the order of a table's columns cannot change the result."""
    roles = settings.role_columns
    shared = train.columns.keys() & test.columns.keys()
    names = (train.columns.keys() | test.columns.keys()) - (set(set_aside) - {settings.target})
    return sorted(names | (shared & roles))


def _past_rows(
    train: SampledTable,
    test: SampledTable,
    is_test: np.ndarray,
    names: list[str],
    settings: Settings,
) -> tuple[PastRows | None, str | None]:
    """Or else why there are none. A problem with the input is reported later, with the others."""
    name = settings.time_column
    if (
        name is None
        or name not in train.columns.keys() & test.columns.keys()
        or train.rows < MIN_ROWS
        or not test.rows
    ):
        return None, None
    try:
        time = read_column(name, train.columns[name], test.columns[name])
    except InputError:
        return None, None
    if time_problems(time, is_test) or len(set(train.names)) < len(train.names):
        return None, "train's column names repeat"
    try:
        return sample_past(
            train, time, is_test, [n for n in names if n in train.columns], settings
        ), None
    except NoHistoryError as error:
        return None, str(error)


def _read_columns(
    train: SampledTable, test: SampledTable, past: PastRows | None, names: list[str]
) -> tuple[dict[str, Column], list[str]]:
    """The columns that can be read, and the problems with the others."""
    parts: list[tuple[Mapping[str, pd.Series], int]] = [
        (side.columns, len(side.positions)) for side in (train, test)
    ]
    parts += [(past.columns, len(past.period))] if past else []
    columns = {}
    problems: list[str] = []
    for name in names:
        series = [
            own[name] if name in own else pd.Series(None, range(rows), object)
            for own, rows in parts
        ]
        try:
            columns[name] = read_nested(name, *series) or read_column(name, *series)
        except InputError as error:
            problems += error.problems
    return columns, problems


def _identifiers(
    columns: list[Column], patterns: np.ndarray, is_test: np.ndarray, rows: tuple[int, int]
) -> Iterator[Column]:
    sides = ~is_test, is_test
    records = tuple(np.flatnonzero(side)[one_row_each(patterns[side])] for side in sides)
    if len(records[1]) < MIN_RECORDS:  # too few to look like anything, so train must show it alone
        records, rows = (records[0][::2], records[0][1::2]), (rows[0], rows[0])
    return (column for column in columns if is_identifier(column, records, rows))
