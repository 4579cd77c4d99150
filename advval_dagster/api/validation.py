"""Whether two splits match."""

from typing import Any, Unpack

from advval_dagster.engine.compare import compare
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.result import Result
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
            - `prediction`: the column of a deployed model's logged output, which is checked
              against the features. For more than two classes, each class's column.
            - `scoring`, `max_score_drop`: with both of those, the scorer, and the fall in the
              expected score from which to warn.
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
