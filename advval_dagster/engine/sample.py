"""From two tables to the rows and columns that the classifier sees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns import Column, read_column
from advval_dagster.engine.identifiers import is_identifier
from advval_dagster.engine.records import (
    effective_count,
    independent_units,
    one_row_each,
    row_patterns,
)
from advval_dagster.engine.selection import NO_COLUMN_LEFT, find_problems, set_aside_by_request
from advval_dagster.errors import InputError
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.frames import Table

# The smaller side sets the AUC's error; more of the larger only costs time.
MAX_IMBALANCE = 10


@dataclass(frozen=True)
class Sample:
    columns: list[Column]
    is_test: np.ndarray
    units: np.ndarray
    set_aside: dict[str, str]

    @cached_property
    def effective_rows(self) -> tuple[float, float]:
        return effective_count(self.units[~self.is_test]), effective_count(self.units[self.is_test])

    @property
    def rows_per_unit(self) -> float:
        """By how much copies inflate the evidence of a test that takes rows as independent."""
        return max(
            np.count_nonzero(self.is_test == side) / rows
            for side, rows in enumerate(self.effective_rows)
        )


def draw_sample(train: Table, test: Table, settings: Settings) -> Sample:
    set_aside = set_aside_by_request(train, test, settings)
    problems = list(find_problems(train, test, settings, set_aside))
    rng = np.random.default_rng(settings.seed)
    size = min(settings.max_rows, MAX_IMBALANCE * max(min(len(train), len(test)), 200))
    sides = train.sample(size, rng), test.sample(size, rng)
    is_test = np.repeat([False, True], [min(size, len(train)), min(size, len(test))])

    columns = []
    # Sorted, so that the order of a table's columns cannot change the result.
    for name in sorted(set(train.names) & set(test.names) - set(set_aside)):
        try:
            columns.append(read_column(name, sides[0][name], sides[1][name]))
        except InputError as error:
            problems += error.problems
    if columns and min(len(train), len(test)) >= MIN_ROWS:
        patterns = row_patterns(columns)
        records = tuple(
            np.flatnonzero(side)[one_row_each(patterns[side])] for side in (~is_test, is_test)
        )
        for column in columns:
            if column.name not in settings.keep and is_identifier(
                column, records, (len(train), len(test))
            ):
                set_aside[column.name] = "looks like an ID"
        columns = [column for column in columns if column.name not in set_aside]
    if not any(column.levels > 1 for column in columns):
        problems.append(NO_COLUMN_LEFT)
    if problems:
        raise InputError(*problems)

    units = independent_units(columns, is_test)
    for table, side in ((train, ~is_test), (test, is_test)):
        if (count := len(one_row_each(units[side]))) < MIN_ROWS:
            problems.append(
                f"{table.side} holds only {count} distinct records and their copies, too few to "
                f"judge. Give each side at least {MIN_ROWS}, and check for a join that fans out."
            )
    if problems:
        raise InputError(*problems)
    return Sample(columns, is_test, units, set_aside)
