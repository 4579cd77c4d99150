"""The score to expect on test."""

from typing import Any, Unpack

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
        train: The training split, in any form that `validate` takes. With `prediction`, it is the
            reference: labelled rows that the deployed model was not trained on.
        test: The split that the model is for. It may lack the target, in all rows or in some.
        settings: They must name the `target`, here or in `options`.
        model: A scikit-learn estimator or pipeline. Copies of it are fitted on train's own columns,
            as a pandas frame, even if it is fitted already. By default, XGBoost.
        **options: Fields of `Settings`, which override `settings`. These bear on the score:

            - `prediction`: the column that holds a deployed model's logged output on both sides.
              That model is then assessed, and no `model` is fitted.
            - `scoring`: a scikit-learn scorer, or its name. By default "roc_auc" for two classes,
              "accuracy" for more, and "neg_mean_absolute_error" for an amount.
            - `max_score_drop`: the fall in the expected score from which the check
              `score_as_expected` warns.

    Returns:
        The scores in validation, expected on test and seen on test, and each remedy's. Where the
        expected score cannot be known it is None, and `cannot_know` says why.

    Raises:
        InputError: As `validate` does; and where the model or the scorer does not suit the data.

    Example:
        >>> found = assess(train, test, target="late", model=pipeline, scoring="roc_auc")
        >>> found.validation_score, found.expected_score, found.best_remedy.action
        (0.95, 0.71, 'reweight')
        >>> assess(reference, today, target="late", prediction="score").expected_score
        0.88
    """
    # scikit-learn's scorers and pipelines take a while to import, and only this needs them.
    from advval_dagster.engine.remedies.assessment import assess_fitted, assess_logged
    from advval_dagster.engine.remedies.estimators import refuse_bad_model
    from advval_dagster.engine.scores.task import refuse_unknown_scorer

    chosen = (settings or Settings()).updated(**options)
    if chosen.target is None:
        raise InputError("A score needs a label to predict. Name its column with target=.")
    if model is not None and chosen.prediction is not None:
        raise InputError(
            "A model would be refitted, while prediction= names the output of one that is "
            "deployed. Pass only one of the two."
        )
    if model is not None:
        refuse_bad_model(model)
    refuse_unknown_scorer(chosen.scoring)
    with sharing_connections():
        # A score learns from every training row, however small test is.
        splits = read_splits(*sample_splits(train, test, chosen, balanced=False), chosen)
        if chosen.prediction is not None:
            return assess_logged(splits, chosen)
        if lost := splits.lost_columns:
            raise InputError(
                f"test lacks {quoted(lost)}, so no model of train can score it. Give test the "
                "same columns, or leave these out with ignore=."
            )
        return assess_fitted(splits, model, chosen)
