"""Weights that make train resemble test."""

from typing import Any, Unpack

from advval_dagster.engine.remedies.weights import Reweighting, learn_weights
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses.connections import sharing_connections


def reweight(
    train: Any, test: Any, settings: Settings | None = None, **options: Unpack[Options]
) -> Reweighting:
    """Weigh each row of `train` so that, weighted, it resembles `test`.

    Args:
        train: The training split: a frame, or the path or URL of a file.
        test: The split that it should resemble.
        settings: What to compare, and how strictly.
        **options: Fields of `Settings`, which override `settings`.

    Returns:
        A weight for each training row, and how well the weights close the gap.

    Raises:
        InputError: As `validate` does; and where weights would hide a defect, or the splits
            hardly overlap.

    Example:
        >>> fit = reweight(train, test, target="churned")
        >>> model.fit(train[features], train["churned"], sample_weight=fit.weights)
    """
    chosen = (settings or Settings()).updated(**options)
    with sharing_connections():
        splits = read_splits(*sample_splits(train, test, chosen), chosen)
        return learn_weights(splits, chosen).weigh_all()
