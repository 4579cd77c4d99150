"""The Python entry points, which every adapter calls too."""

from typing import Any, Unpack

from advval_dagster.api.frames import model_frames
from advval_dagster.engine.compare import compare
from advval_dagster.engine.remedies.weights import Reweighting, learn_weights
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.errors import InputError
from advval_dagster.result import Result
from advval_dagster.result.assessment import Assessment
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses.connections import sharing_connections


def validate(
    train: Any, test: Any, settings: Settings | None = None, **options: Unpack[Options]
) -> Result:
    """Find whether a classifier can tell `train` from `test`, and which columns let it.

    Args:
        train: The training split: a frame, a file's path or URL, or a database's `URL#table`.
        test: The split to compare it with.
        settings: What to compare, and how strictly.
        **options: Fields of `Settings`, which override `settings`:

            - `target`: the label column, which is not compared.
            - `features`, `ignore`, `keep`: the only columns to compare, those to leave out, and
              those to compare although they look like IDs.
            - `time_column`, `period`: the column that a past/future split was cut on, and how
              much time one load covers.
            - `group`: the column that names each row's entity.
            - `on_drift`: with "warn", only a defect fails.
            - `accept`: for each waived column its last day, or that day as `until` with the
              `kind` of defect to waive too.
            - `new_normal`: for each column that changed for good, the day on which its history
              starts anew. "*" is the whole table.
            - `max_auc`, `warn_auc`: the AUCs above which to fail and to warn.
            - `classifier`: "xgboost", "random_forest" or a scikit-learn classifier.
            - `max_rows`, `seed`, `threads`: the sample's size for each side, its seed, and the
              threads to use.

    Returns:
        The verdict, the AUC, and the columns to blame with their causes and remedies.

    Raises:
        InputError: The question cannot be answered. Each problem names its cause and its fix.

    Example:
        >>> result = validate("train.parquet", "test.csv", target="churned")
        >>> result.verdict, [culprit.column for culprit in result.culprits]
        ('fail', ['income'])
    """
    chosen = (settings or Settings()).updated(**options)
    with sharing_connections():
        return compare(read_splits(*sample_splits(train, test, chosen), chosen), chosen)


def assess(
    train: Any,
    test: Any,
    settings: Settings | None = None,
    *,
    model: Any = None,
    scoring: Any = None,
    **options: Unpack[Options],
) -> Assessment:
    """Estimate the score that a model will show on `test`, without test's labels.

    Args:
        train: The training split, in any form that `validate` takes.
        test: The split that the model is for. It may lack the target.
        settings: They must name the `target`, here or in `options`.
        model: A scikit-learn estimator or pipeline, which is cloned and given the splits' own
            columns as a pandas frame. By default, XGBoost.
        scoring: A scikit-learn scorer, or its name. By default "roc_auc" for two classes,
            "accuracy" for more, and "neg_mean_absolute_error" for an amount.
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
    refuse_bad_choices(model, scoring)
    with sharing_connections():
        # A model learns from every training row, however small test is.
        tables = sample_splits(train, test, chosen, balanced=False)
        splits = read_splits(*tables, chosen)
        if lost := splits.lost_columns:
            raise InputError(
                f"test lacks {quoted(lost)}, so no model of train can score it. Give test the "
                "same columns, or leave these out with ignore=."
            )
        return assess_splits(splits, model_frames(*tables, chosen), model, scoring, chosen)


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
