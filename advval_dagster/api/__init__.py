"""The Python entry points, which every adapter calls too."""

from typing import Any, Unpack

from advval_dagster.engine.compare import compare
from advval_dagster.engine.remedies.weights import Reweighting, learn_weights
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.result import Result
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.sampling import sample_splits


def validate(
    train: Any, test: Any, settings: Settings | None = None, **options: Unpack[Options]
) -> Result:
    """Find whether a classifier can tell `train` from `test`, and which columns let it.

    Args:
        train: The training split: a frame, a file's path or URL, or a database's `URL#table`.
        test: The split to compare it with.
        settings: What to compare, and how strictly.
        **options: Fields of `Settings`, which override `settings`.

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
    return compare(read_splits(*sample_splits(train, test, chosen), chosen), chosen)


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
    return learn_weights(
        read_splits(*sample_splits(train, test, chosen), chosen), chosen
    ).weigh_all()
