"""From two tables to the rows and columns that the classifier sees."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from advval_dagster.engine.calendar import calendar_functions, read_times
from advval_dagster.engine.columns import Column
from advval_dagster.engine.identifiers import is_identifier
from advval_dagster.engine.reading import read_column
from advval_dagster.engine.records import (
    effective_count,
    entity_units,
    independent_units,
    one_row_each,
    row_patterns,
)
from advval_dagster.engine.selection import NO_COLUMN_LEFT, find_problems, set_aside_by_request
from advval_dagster.errors import InputError
from advval_dagster.result import Waiver
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.sampled import SampledTable


@dataclass(frozen=True)
class Sample:
    """Rows of both sides, train's first. Rows of one unit are not independent of each other."""

    columns: list[Column]
    is_test: np.ndarray
    units: np.ndarray

    @cached_property
    def effective_rows(self) -> tuple[float, float]:
        return effective_count(self.units[~self.is_test]), effective_count(self.units[self.is_test])

    @cached_property
    def rows_per_unit(self) -> float:
        """By how much copies inflate the evidence of a test that takes rows as independent."""
        return max(
            np.count_nonzero(self.is_test == side) / rows
            for side, rows in enumerate(self.effective_rows)
        )


@dataclass
class Draw:
    """The sampled rows as they came, and what was decided about each column."""

    train: dict[str, pd.Series]
    test: dict[str, pd.Series]
    is_test: np.ndarray
    set_aside: dict[str, str]
    columns: dict[str, Column] = field(default_factory=dict)  # those that were read
    identifiers: list[Column] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    times: np.ndarray | None = None
    _patterns: dict[tuple[Column, ...], np.ndarray] = field(default_factory=dict)

    @property
    def compared(self) -> list[Column]:
        return [column for name, column in self.columns.items() if name not in self.set_aside]

    @property
    def patterns(self) -> np.ndarray:
        """Equal for rows that are equal in the compared columns."""
        columns = tuple(self.compared)
        if columns not in self._patterns:
            self._patterns[columns] = row_patterns(columns)
        return self._patterns[columns]


def draw_sample(train: SampledTable, test: SampledTable, settings: Settings) -> tuple[Draw, Sample]:
    sides = train, test
    is_test = np.repeat([False, True], [len(side.positions) for side in sides])
    draw = Draw(
        sides[0].columns, sides[1].columns, is_test, set_aside_by_request(train, test, settings)
    )
    problems = list(find_problems(train, test, settings, draw.set_aside))
    wanted = set(draw.train) - set(draw.set_aside) | {settings.group, settings.time_column}
    # Sorted, so that the order of a table's columns cannot change the result.
    for name in sorted(draw.train.keys() & draw.test.keys() & wanted):
        try:
            draw.columns[name] = read_column(name, draw.train[name], draw.test[name])
        except InputError as error:
            problems += error.problems
    if draw.compared and min(train.rows, test.rows) >= MIN_ROWS:
        _set_aside_identifiers(draw, settings, (train.rows, test.rows))
        if settings.time_column in draw.columns:
            try:
                _set_aside_calendar(draw, draw.columns[settings.time_column], settings)
            except InputError as error:
                problems += error.problems
    _waive(draw, settings)
    if not any(column.levels > 1 for column in draw.compared):
        problems.append(NO_COLUMN_LEFT)
    if problems:
        raise InputError(*problems)

    if settings.group is None:
        units = independent_units(draw.compared, draw.patterns, is_test, draw.identifiers)
    else:
        units = entity_units(draw.columns[settings.group])
    sample = Sample(draw.compared, is_test, units)
    if problems := too_few_units(sample, settings.group):
        raise InputError(*problems)
    return draw, sample


def too_few_units(sample: Sample, group: str | None) -> list[str]:
    units, fix = "distinct records", "check for a join that fans out"
    if group is not None:
        units, fix = f"values of {group!r}", "choose a finer group"
    problems = []
    for is_test, side in enumerate(("train", "test")):
        count = len(one_row_each(sample.units[sample.is_test == is_test]))
        # A few identical rows in a small sample are no reason to refuse it.
        if count < (MIN_ROWS / 2 if group is None else MIN_ROWS):
            problems.append(
                f"{side} holds only {count} {units}, too few to judge. "
                f"Give each side at least {MIN_ROWS}, or {fix}."
            )
        elif sample.effective_rows[is_test] < MIN_ROWS / 3:
            problems.append(
                f"A few {units} hold so many of {side}'s rows that chance could explain any "
                f"difference. Thin their rows, or {fix}."
            )
    return problems


def _set_aside_identifiers(draw: Draw, settings: Settings, rows: tuple[int, int]) -> None:
    patterns = draw.patterns
    sides = ~draw.is_test, draw.is_test
    records = tuple(np.flatnonzero(side)[one_row_each(patterns[side])] for side in sides)
    for column in draw.compared:
        if column.name not in settings.keep and is_identifier(column, records, rows):
            draw.identifiers.append(column)
            draw.set_aside[column.name] = "looks like an ID"


def _set_aside_calendar(draw: Draw, time: Column, settings: Settings) -> None:
    draw.times = read_times(time, draw.is_test)
    candidates = [column for column in draw.compared if column.name not in settings.keep]
    for column in calendar_functions(candidates, time, draw.is_test):
        draw.set_aside[column.name] = f"a calendar function of {time.name}"


def _waive(draw: Draw, settings: Settings) -> None:
    today = datetime.now(UTC).date()
    for name, until in settings.accept.items():
        draw.waivers.append(Waiver(column=name, until=until, expired=today > until))
        if today <= until:
            draw.set_aside.setdefault(name, f"accepted until {until}")
