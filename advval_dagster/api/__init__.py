"""The Python entry points, which every adapter calls too."""

from typing import Any

from advval_dagster.engine.validation import compare
from advval_dagster.engine.weights import Reweighting, learn_weights
from advval_dagster.result import Result
from advval_dagster.settings import Settings
from advval_dagster.tables.sampling import sample_splits


def validate(train: Any, test: Any, settings: Settings | None = None, **options: Any) -> Result:
    """Find whether a classifier can tell `train` from `test`, and which columns let it.

    `options` are fields of `Settings`. Raises `InputError` if the question cannot be answered.
    """
    chosen = (settings or Settings()).updated(**options)
    return compare(*sample_splits(train, test, chosen), chosen).result


def reweight(
    train: Any, test: Any, settings: Settings | None = None, **options: Any
) -> Reweighting:
    """Weigh each row of `train` so that, weighted, it resembles `test`.

    Takes what `validate` takes. Raises `InputError` too where weights would hide a defect, or
    where the splits hardly overlap.
    """
    chosen = (settings or Settings()).updated(**options)
    return learn_weights(*sample_splits(train, test, chosen), chosen).weigh_all()
