"""Remove the worst column and refit until the splits pass: one fault hides another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.adversary import Adversary, Fit
from advval_dagster.engine.model.binning import bin_counts
from advval_dagster.engine.model.importance import importances
from advval_dagster.engine.model.thresholds import Thresholds
from advval_dagster.engine.stats.auc import Auc
from advval_dagster.engine.stats.distances import ks_distance
from advval_dagster.engine.stats.significance import ks_limit
from advval_dagster.result import Importance

# A longer list is no diagnosis. Past the first limit, the search goes on only for columns that
# would fail the gate alone: a distance of 0.3 gives an AUC of at least 0.65.
USUAL_LIMIT, MAX_CULPRITS = 8, 50
PLAIN_DISTANCE = 0.3
CONTENDERS = USUAL_LIMIT + 2  # a column that trails these cannot lead before the limit
# When a relation breaks, its columns' importances lie within this share, or two errors.
RIVAL_SHARE, RIVAL_ERRORS = 0.4, 2
PARTNER_ERRORS = 3
CHANCE_DISTANCE = ks_limit(0.001)


class Partner(NamedTuple):
    """A column whose relation to the removed one changed. It `is_as_likely` to be the broken one
    if it lost as many relations."""

    column: Column
    is_as_likely: bool


@dataclass(frozen=True)
class Removal:
    """One step of the search.

    Attributes:
        importance: Once the columns before it are gone.
        was_known: Whether another detector had found it already.
    """

    name: str
    importance: float
    auc_without: Auc
    was_known: bool
    partner: Partner | None = None


def remove_culprits(
    adversary: Adversary,
    fit: Fit,
    ranking: dict[Column, Importance],
    thresholds: Thresholds,
    known: Sequence[str] = (),
) -> list[Removal]:
    """`known` are culprits already, and go first."""
    removals: list[Removal] = []
    is_ranked = True
    for name in known[:MAX_CULPRITS]:
        rest = [column for column in fit.columns if column.name != name]
        used = [column for fold in fit.folds for column in fold.columns if column.name == name]
        if used and not is_ranked:
            ranking = importances(adversary, fit, skipped=set(rest))
        importance = ranking[used[0]].importance if used else 0.0
        # A classifier that never used the column is one without it.
        fit = adversary.fit(rest) if used else replace(fit, columns=rest)
        removals.append(Removal(name, importance, fit.auc, was_known=True))
        is_ranked = is_ranked and not used
    skipped: set[Column] = set()
    while thresholds.verdict(fit.auc) != "pass" and len(removals) < MAX_CULPRITS:
        found = len(removals) - len(known)
        if found:
            trailing = [column for column, one in ranking.items() if one.error][CONTENDERS:]
            skipped = skipped | set(trailing) if found < USUAL_LIMIT else set()
        if removals:
            ranking = importances(adversary, fit, skipped)
        worst = _worst(adversary, ranking)
        if found >= USUAL_LIMIT and _own_distance(adversary, worst) < PLAIN_DISTANCE:
            break
        fit = adversary.fit([column for column in fit.columns if column is not worst])
        partner = _partner(adversary, worst, ranking)
        removals.append(Removal(worst.name, ranking[worst].importance, fit.auc, False, partner))
    return removals


def _worst(adversary: Adversary, ranking: dict[Column, Importance]) -> Column:
    """The most important column. Among rivals, the one that also moved alone. If none did, a
    relation broke, and the column that lost most relations is on the wrong rows."""
    top, found = next(iter(ranking.items()))
    floor = found.importance - max(RIVAL_SHARE * found.importance, RIVAL_ERRORS * found.error)
    rivals = [column for column, one in ranking.items() if one.importance >= floor]
    moved = max(rivals, key=lambda column: _own_distance(adversary, column))
    if _own_distance(adversary, moved):
        return moved
    pairs = adversary.changed_relations(list(ranking))
    involved = [column for pair in pairs if set(pair) & set(rivals) for column in pair]
    return max(involved, key=_by_column(pairs).__getitem__, default=top)


def _partner(
    adversary: Adversary, worst: Column, ranking: dict[Column, Importance]
) -> Partner | None:
    pairs = adversary.changed_relations(list(ranking))
    lost = _by_column(pairs)
    for pair, _ in pairs.most_common():
        if worst in pair:
            (other,) = set(pair) - {worst}
            return Partner(other, lost[other] >= (1 - RIVAL_SHARE / 2) * lost[worst])
    others = (c for c, found in ranking.items() if found.importance > PARTNER_ERRORS * found.error)
    return next((Partner(column, True) for column in others if column is not worst), None)


def _by_column(pairs: Counter[tuple[Column, Column]]) -> Counter[Column]:
    lost: Counter[Column] = Counter()
    for pair, change in pairs.items():
        lost.update(dict.fromkeys(pair, change))
    return lost


def _own_distance(adversary: Adversary, column: Column) -> float:
    """The largest Kolmogorov-Smirnov distance in the column's features; 0 if chance explains it."""
    sample = adversary.sample
    distance = max(
        ks_distance(bin_counts(feature.bins({column: column.codes}), sample.is_test))
        for feature in adversary.encoding.binned[column]
    )
    by_chance = CHANCE_DISTANCE * np.sqrt(sum(1 / rows for rows in sample.effective_rows))
    return distance if distance > by_chance else 0.0
