"""Remove the worst column and refit until the splits pass: one fault hides another."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.adversary import Adversary, Fit
from advval_dagster.engine.auc import Auc
from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import side_distance
from advval_dagster.engine.importance import importances
from advval_dagster.engine.verdict import Thresholds
from advval_dagster.result import Importance

# Past the first limit, the search goes on only for columns that are plainly different alone.
USUAL_LIMIT = 8
HARD_LIMIT = 50
PLAIN_DISTANCE = 0.3
CONTENDERS = USUAL_LIMIT + 2


@dataclass(frozen=True)
class Removal:
    column: Column
    importance: float
    auc_without: Auc
    partner: Column | None  # the most important of the others, if any matters


def remove_culprits(
    adversary: Adversary, fit: Fit, ranking: dict[Column, Importance], thresholds: Thresholds
) -> list[Removal]:
    removals: list[Removal] = []
    skipped: set[Column] = set()
    while thresholds.verdict(fit.auc) != "pass" and len(removals) < HARD_LIMIT:
        if removals:
            # Columns that were measured and trailed far behind will not lead now.
            trailing = [column for column, found in ranking.items() if found.error][CONTENDERS:]
            skipped = skipped | set(trailing) if len(removals) < USUAL_LIMIT else set()
            ranking = importances(adversary, fit, skipped)
        worst = _worst(adversary, ranking)
        if len(removals) >= USUAL_LIMIT and own_distance(adversary, worst) < PLAIN_DISTANCE:
            break
        fit = adversary.fit([column for column in fit.columns if column is not worst])
        removals.append(
            Removal(worst, ranking[worst].importance, fit.auc, _partner(worst, ranking))
        )
    return removals


def _worst(adversary: Adversary, ranking: dict[Column, Importance]) -> Column:
    """The most important column. When a relation breaks, both its columns are about as
    important; then it is the one that also moved alone, or else lost more of its relations."""
    top = next(iter(ranking.values()))
    floor = top.importance - max(0.4 * top.importance, 2 * top.error)
    rivals = [column for column, found in ranking.items() if found.importance >= floor]
    if len(rivals) == 1:
        return rivals[0]
    relations = adversary.relation_changes(list(ranking))
    return max(rivals, key=lambda column: (own_distance(adversary, column), relations[column]))


def _partner(worst: Column, ranking: dict[Column, Importance]) -> Column | None:
    others = (column for column, found in ranking.items() if found.importance > 3 * found.error)
    return next((column for column in others if column is not worst), None)


def own_distance(adversary: Adversary, column: Column) -> float:
    """The largest Kolmogorov-Smirnov distance among the column's views; 0 if chance explains it."""
    sample = adversary.sample
    views = adversary.encoding.views[column]
    distance = max(
        side_distance(view.bins({column: column.codes}), sample.is_test) for view in views
    )
    by_chance = 1.95 * np.sqrt(sum(1 / rows for rows in sample.effective_rows))
    return distance if distance > by_chance else 0.0
