"""The assets of an ordinary pipeline, before a gate is added."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import pandas as pd
from pydantic import Field

from advval_dagster.errors import InputError
from advval_dagster.example.splitting import FLIGHTS, Fault, Method, plant, split
from advval_dagster.example.training import train_and_score
from advval_dagster.pipeline.guard import require_matching_splits
from advval_dagster.result import Result


class SourceConfig(dg.Config):
    path: str | None = Field(None, description="Your own table's path or URL. Unset, the flights.")


class SplitConfig(dg.Config):
    method: Method = "random"
    column: str | None = Field(None, description="The column of a time or group split.")
    fault: Fault = Field("none", description="A fault to plant in the test split.")
    seed: int = 0


class WeightedModelConfig(dg.Config):
    target: str = "late"
    ignore: list[str] = Field([], description="Columns to leave out, beside the gate's own.")


@dg.asset
def source_table(config: SourceConfig) -> pd.DataFrame:
    """A sample of the flights that left New York in 2013, or your own table."""
    from advval_dagster.api.frames import read_frame

    with _plain_failure():
        return read_frame(config.path or FLIGHTS, "the source table")


@dg.multi_asset(outs={"train_split": dg.AssetOut(), "test_split": dg.AssetOut()})
def splits(config: SplitConfig, source_table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Three quarters of the rows to train on, and a quarter to test on."""
    with _plain_failure():
        train, test = split(source_table, config.method, config.column, config.seed)
        return train, plant(test, config.fault)


@dg.asset
def model(
    context: dg.AssetExecutionContext,
    train_split: pd.DataFrame,
    test_split: pd.DataFrame,
    adversarial_check: pd.DataFrame,
) -> dg.Output:
    """Gradient-boosted trees, on the columns that the gate compared."""
    require_matching_splits(context)
    columns = adversarial_check.set_index("column")
    targets = columns.index[columns["explanation"] == "target"]
    if targets.empty:
        raise dg.Failure("The model has no label. Set target in adversarial_check's config.")
    features = list(columns.index[columns["status"] != "set aside"])
    return _reported(*train_and_score(train_split, test_split, targets[0], features))


@dg.asset
def weighted_model(
    context: dg.AssetExecutionContext,
    config: WeightedModelConfig,
    train_split: pd.DataFrame,
    test_split: pd.DataFrame,
    training_weights: pd.DataFrame,
) -> dg.Output:
    """The same trees, on the columns in which weights make train resemble test."""
    require_matching_splits(context, "training_weights", "weights_close_the_gap")
    left_out = (config.target, *config.ignore)
    features = [name for name in _weighed_columns(context, train_split) if name not in left_out]
    weights = training_weights["weight"].to_numpy()
    return _reported(*train_and_score(train_split, test_split, config.target, features, weights))


def _weighed_columns(context: dg.AssetExecutionContext, train: pd.DataFrame) -> list[str]:
    """A column that the weights' gate set aside may be as broken as ever."""
    (stored,) = context.instance.fetch_materializations(dg.AssetKey("training_weights"), 1).records
    weights: Any = stored.asset_materialization
    result = Result.from_dict(weights.metadata["result"].value)
    compared = {one.column for one in result.importances}
    compared |= set(result.periods.moving_columns if result.periods else ())
    if "result_shortened" in weights.metadata:
        context.log.warning("The table is too wide: only the columns that the gate lists are used.")
    return [name for name in train if name in compared]


def _reported(fitted: object, metric: str, score: float) -> dg.Output:
    return dg.Output(fitted, metadata={"metric": metric, "score": score})


@contextmanager
def _plain_failure() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
