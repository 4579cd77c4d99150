"""A column that test lacks, has newly, or has under another name."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.habits import SHORTEST_START
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.selection import NEAR_NAMES, near_names
from advval_dagster.engine.sample.splits import Splits


@dataclass(frozen=True, kw_only=True)
class LostColumn(Pattern):
    new_name: str | None


@dataclass(frozen=True, kw_only=True)
class NewColumn(Pattern):
    """Only test has it."""


def changed_schema(baseline: Baseline) -> Iterator[Evidence]:
    splits = baseline.splits
    new = list(splits.new_columns)
    for name in splits.lost_columns:
        if _is_usually_there(baseline, name):
            new_name = _new_name(splits, name, new)
            new = [other for other in new if other != new_name]
            yield Evidence(
                Signal.BROKEN_LOAD, baseline.sides_of(name), LostColumn(new_name=new_name)
            )
    for name in new:
        if baseline.eligible(name).any():
            yield Evidence(Signal.SMALL_SHIFT, baseline.sides_of(name), NewColumn())


def _is_usually_there(baseline: Baseline, name: str) -> bool:
    """A column that came for a day or two is no part of the feed."""
    eligible, is_filled = baseline.eligible(name), baseline.columns[name].codes > 0
    if baseline.timeline is None:
        return bool(eligible.all(where=~baseline.sample.is_test) or (is_filled & eligible).any())
    held = (np.bincount(baseline.timeline.period, is_filled) > 0)[eligible]
    return bool(held[:2].all() and held.any()) or held.sum() > SHORTEST_START * len(held)


def _new_name(splits: Splits, name: str, candidates: list[str]) -> str | None:
    """The new column that is spelled like this one, or else holds its values."""
    if alike := near_names([name], set(candidates)):
        return alike[0]
    for other in candidates[:NEAR_NAMES]:
        if splits.columns[name].contents or splits.columns[other].contents:
            continue
        if splits.columns[name].kind is not splits.columns[other].kind:
            continue
        column = read_column(name, splits.train.columns[name], splits.test.columns[other])
        sides = Marginals.of(column, splits.sample).filled()
        if sides.sizes.all() and np.count_nonzero(sides.counts[0]) > 1 and sides.roughly_match():
            return other
    return None
