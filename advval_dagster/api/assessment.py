"""The score to expect on test."""

from typing import Any, Unpack

from advval_dagster.api.frames import model_frames
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.errors import InputError
from advval_dagster.result.assessment import Assessment
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses.connections import sharing_connections


def assess(
    train: Any,
    test: Any,
    settings: Settings | None = None,
    *,
    model: Any = None,
    **options: Unpack[Options],
) -> Assessment:
    """Estimate the score that a model will show on `test`, without test's labels.

    Args:
        train: The training split, in any form that `validate` takes.
        test: The split that the model is for. It may lack the target.
        settings: They must name the `target`, here or in `options`.
        model: A scikit-learn estimator or pipeline, which is cloned and given the splits' own
            columns as a pandas frame. By default, XGBoost.
        **options: Fields of `Settings`, which override `settings`.

    Returns:
        The scores in validation, expected on test and seen on test, and each remedy's. Where the
        expected score cannot be known it is None, and `cannot_know` says why.

    Raises:
        InputError: As `validate` does; and where the model or the scorer does not suit the data.

    Example:
        >>> found = assess(train, test, target="late", model=pipeline, scoring="roc_auc")
        >>> found.validation_score, found.expected_score, found.best_remedy.action
        (0.95, 0.71, 'reweight')
    """
    # scikit-learn's scorers and pipelines take a while to import, and only this needs them.
    from advval_dagster.engine.remedies.assessment import assess_splits
    from advval_dagster.engine.remedies.task import refuse_bad_choices

    chosen = (settings or Settings()).updated(**options)
    if chosen.target is None:
        raise InputError("A score needs a label to predict. Name its column with target=.")
    refuse_bad_choices(model, chosen.scoring)
    with sharing_connections():
        # A model learns from every training row, however small test is.
        tables = sample_splits(train, test, chosen, balanced=False)
        splits = read_splits(*tables, chosen)
        if lost := splits.lost_columns:
            raise InputError(
                f"test lacks {quoted(lost)}, so no model of train can score it. Give test the "
                "same columns, or leave these out with ignore=."
            )
        return assess_splits(splits, model_frames(*tables, chosen), model, chosen.scoring, chosen)
