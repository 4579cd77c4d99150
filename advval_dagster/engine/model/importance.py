"""Permutation importance: the fall in held-out AUC when one column is shuffled."""

from collections.abc import Collection

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.adversary import Adversary, Fit, FoldModel
from advval_dagster.engine.stats.auc import placements, variance
from advval_dagster.result import Importance

# Scored for each column and fold. A larger fold is thinned; a smaller is shuffled several times.
ROWS = 4000
MAX_REPEATS = 4


def importances(
    adversary: Adversary, fit: Fit, skipped: Collection[Column] = ()
) -> dict[Column, Importance]:
    """Every column's, largest first. An unused column has none, and costs nothing."""
    seeds = np.random.default_rng(adversary.seed).spawn(len(fit.folds))
    folds = adversary.workers.map(
        lambda job: _falls(*job, skipped), zip(fit.folds, seeds, strict=True), adversary.cells
    )
    found = {}
    for column in fit.columns:
        falls, variances = zip(*(fold.get(column, (0.0, 0.0)) for fold in folds), strict=True)
        found[column] = Importance(
            column=column.name,
            importance=sum(falls) / len(folds),
            error=sum(variances) ** 0.5 / len(folds),
        )
    return dict(sorted(found.items(), key=lambda item: -item[1].importance))


def _falls(
    model: FoldModel, rng: np.random.Generator, skipped: Collection[Column]
) -> dict[Column, tuple[float, float]]:
    """The fall in AUC, and its variance, for each column that the model uses."""
    if not model.columns:
        return {}
    sides = [np.flatnonzero(model.held.is_test == side) for side in (False, True)]
    rows = np.concatenate([rng.permutation(side)[: ROWS // 2] for side in sides])
    is_test, clusters = model.held.is_test[rows], model.held.clusters[rows]
    before = placements(model.scores[rows], is_test)
    repeats = min(MAX_REPEATS, ROWS // len(rows))
    repeated, repeated_is_test = np.tile(rows, repeats), np.tile(is_test, repeats)
    # Donors come equally from both sides, or a small side's values would hardly be handed out.
    donors = rng.permutation(
        np.concatenate([np.resize(rng.permutation(side), len(repeated)) for side in sides])
    )[: len(repeated)]
    codes = {column: own[repeated] for column, own in model.codes.items()}
    intact = model.bins[repeated]

    falls = {}
    for column in (column for column in model.columns if column not in skipped):
        bins, shuffled = intact.copy(), codes | {column: model.codes[column][donors]}
        for place, feature in model.used.items():
            if column in feature.columns:
                bins[:, place] = feature.bins(shuffled)
        after = placements(model.classifier.log_odds(bins), repeated_is_test)
        lost = before - after.reshape(repeats, -1).mean(axis=0)
        fall = float(lost[is_test].mean())
        falls[column] = fall, variance(lost - fall, is_test, clusters)
    return falls
