"""Match the names in a file's header with the other side's and the settings'."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from advval_dagster.errors import InputError
from advval_dagster.tables.table import Header, Table

SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__")
MISSING_HEADER = "Its header seems to be missing. Put the columns' names in its first row."


def without_saved_index(header: Header) -> Header:
    names = {place: name for place, name in header.names.items() if not SAVED_INDEX.fullmatch(name)}
    return replace(header, names=names)


def match_headers(train: Table, test: Table, named: Sequence[str]) -> tuple[Table, Table]:
    """`named` are the columns that the settings name."""
    if not (train.is_file or test.is_file):
        return train, test
    train, test = _renamed(train, test, named), _renamed(test, train, named)
    _refuse_missing_header(train, test, set(named))
    return train, test


def _key(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def _by_key(names: Sequence[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for name in names:
        grouped[_key(name)].append(name)
    return grouped


def _renamed(table: Table, other: Table, named: Sequence[str]) -> Table:
    """A file takes a frame's form of a name, or else a setting's, or else the plainer one."""
    if not table.is_file:
        return table
    own, others = _by_key(table.names), _by_key(other.names)
    asked = {_key(name): name for name in named}
    names = {}
    for place, name in table.header.names.items():
        key = _key(name)
        if name in table.header.index_names and not others[key] and key not in asked:
            continue
        if max(len(own[key]), len(others[key])) > 1:
            names[place] = name
        elif others[key] and not other.is_file:
            names[place] = others[key][0]
        else:
            names[place] = asked.get(key, max([name, *others[key]], key=_plainness))
    return replace(table, header=replace(table.header, names=names))


def _plainness(name: str) -> tuple[int, int, str]:
    return sum(map(str.islower, name)), -len(name), name


def _refuse_missing_header(train: Table, test: Table, named: set[str]) -> None:
    """Later errors would list a record's cells as the names that only one side has."""
    shared = set(train.names) & set(test.names)
    unconfirmed = [
        table
        for table in (train, test)
        if table.header.is_first_row and set(table.names) - shared and named.isdisjoint(table.names)
    ]
    if records := [table for table in unconfirmed if table.header.resembles_record]:
        raise InputError(
            *(f"{table.side} starts with a record. {MISSING_HEADER}" for table in records)
        )
    if unconfirmed and not shared - train.header.like_values - test.header.like_values:
        sides = " or ".join(table.side for table in unconfirmed)
        raise InputError(
            f"train and test have no column name in common: the header of {sides} seems to be "
            "missing. Put the columns' names in the first row, or check that these are the right "
            "tables."
        )
