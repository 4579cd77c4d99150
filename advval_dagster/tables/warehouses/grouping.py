"""Find the extremes of many columns in few grouped queries."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.tables.extremes import MAX_TEXTS, Extremes
from advval_dagster.tables.missing_markers import STAND_INS
from advval_dagster.tables.warehouses.expressions import QueryLibrary
from advval_dagster.tables.warehouses.storage import Storage, Stored

MAX_COMBINATIONS = 2000  # of the labels of several columns, which then share one query
MAX_AGGREGATED = 300  # columns of one query, at three aggregates each: PostgreSQL allows 1664
MOSTLY_DISTINCT = 0.5  # of a sample: such a column holds free text or keys, and no labels


@dataclass(frozen=True)
class Grouping:
    """A query that gives a row for each combination of some columns' texts.

    Attributes:
        labels: Columns of which every text is asked for.
        free_texts: Columns of which only placeholders are, and every other text counts as missing.
        quantities: Columns whose least, greatest and least positive values are asked for.
    """

    labels: Sequence[str] = ()
    free_texts: Sequence[str] = ()
    quantities: Sequence[str] = ()

    @property
    def keys(self) -> list[str]:
        return [*self.labels, *self.free_texts]


@dataclass(frozen=True)
class Groups:
    """At most one row more than `MAX_TEXTS` of what a `Grouping` asks for.

    Attributes:
        rows, period: Of each group.
        cells: For a text, one Series with a cell for each group. For a quantity, several.
    """

    rows: np.ndarray
    period: np.ndarray
    cells: Mapping[str, Sequence[pd.Series]]

    @property
    def is_cut_off(self) -> bool:
        return len(self.rows) > MAX_TEXTS


def find_extremes(
    texts: Mapping[str, pd.Series], quantities: Sequence[str], ask: Callable[[Grouping], Groups]
) -> dict[str, Extremes]:
    """`texts` gives each such column's sampled cells."""
    found: dict[str, Extremes] = {}
    waiting = list(_groupings(texts, quantities))
    while waiting:
        grouping = waiting.pop()
        groups = ask(grouping)
        if groups.is_cut_off and grouping.labels:
            waiting += _simpler(grouping)
            continue
        for name, cells in groups.cells.items():
            own = Extremes.joining([Extremes.of(one, groups.period) for one in cells])
            is_free = name in grouping.free_texts
            found[name] = replace(own, lacks_texts=own.lacks_texts or is_free)
    return found


def grouped_query(
    library: QueryLibrary,
    frame: Any,
    stored: Mapping[str, Stored],
    grouping: Grouping,
    more_keys: Mapping[str, Any],
) -> tuple[Any, dict[str, list[str]]]:
    """The query in Ibis or Spark, and which of its columns answer for each of the table's."""
    keys, least, greatest = dict(more_keys), {}, {}
    answers: dict[str, list[str]] = {}
    for at, name in enumerate(grouping.keys):
        text = stored[name].of(frame)
        if name in grouping.free_texts:
            text = library.only_where(library.is_among(library.lower(text), STAND_INS), text)
        keys[f"text{at}"], answers[name] = text, [f"text{at}"]
        if digest := library.telling_digest:
            keys[f"spelling{at}"] = digest.in_database(text)
    for at, name in enumerate(grouping.quantities):
        value = stored[name].of(frame)
        least[f"least{at}"], greatest[f"greatest{at}"] = value, library.without_nan(value)
        answers[name] = [f"least{at}", f"greatest{at}"]
        if stored[name].storage is Storage.NUMBER:
            least[f"positive{at}"] = library.only_where(value > 0, value)
            answers[name].append(f"positive{at}")
    chosen = library.selected(frame, keys | least | greatest)
    return library.counted(chosen, list(keys), list(least), list(greatest)), answers


def _groupings(texts: Mapping[str, pd.Series], quantities: Sequence[str]) -> Iterator[Grouping]:
    sizes = {name: cells.nunique(dropna=False) for name, cells in texts.items()}
    free = [name for name, size in sizes.items() if size > MOSTLY_DISTINCT * len(texts[name])]
    packs: list[list[str]] = [[]]
    for name in sorted(sizes.keys() - free, key=lambda name: (sizes[name], name)):
        if packs[-1] and math.prod(sizes[one] for one in (*packs[-1], name)) > MAX_COMBINATIONS:
            packs.append([])
        packs[-1].append(name)
    if packs[0] or free or quantities:
        yield Grouping(packs[0], free, quantities[:MAX_AGGREGATED])
    yield from (Grouping(pack) for pack in packs[1:])
    for start in range(MAX_AGGREGATED, len(quantities), MAX_AGGREGATED):
        yield Grouping(quantities=quantities[start : start + MAX_AGGREGATED])


def _simpler(grouping: Grouping) -> list[Grouping]:
    """For one whose labels are far more than the sample let expect."""
    first, *rest = grouping.labels
    if rest:
        return [replace(grouping, labels=[first]), Grouping(rest)]
    return [replace(grouping, labels=(), free_texts=[*grouping.free_texts, first])]
