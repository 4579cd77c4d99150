"""A deployed model's logged output, as the answers that a scorer takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.dtypes import unwrapped
from advval_dagster.engine.sample.current_rows import current_rows
from advval_dagster.engine.scores.task import LARGEST_AMOUNT, Responses, Task
from advval_dagster.errors import InputError
from advval_dagster.result.wording import percent, quoted
from advval_dagster.settings import MIN_ROWS

ROUNDING = 1e-6  # by which a probability may lie outside 0 to 1


def logged_answers(task: Task) -> tuple[Task, Responses]:
    """The task, less the rows that have no usable prediction; and every sampled row's answers."""
    names, tables = columns_by_class(task), (task.splits.train, task.splits.test)
    values = np.column_stack(
        [np.concatenate([as_numbers(table.columns[name]) for table in tables]) for name in names]
    )
    usable = is_usable(task, values)
    if task.classes is not None and (others := _is_no_chance(values[task.train])).any():
        raise InputError(
            f"prediction= must name probabilities, and {quoted(names)} lies outside 0 to 1 in "
            f"{percent(others.mean())} of train's labelled rows. Log the model's probabilities. "
            "If the target is an amount, choose a scorer for one with scoring=."
        )
    for name in names:  # a new normal of the predictions is a new model
        usable &= current_rows(task.splits, name)
    train, test, scored = (rows[usable[rows]] for rows in (task.train, task.test, task.scored))
    if len(train) < MIN_ROWS or len(np.unique(task.labels[train])) < 2:
        raise InputError(
            f"train's sample has {len(train)} rows with both a label and a number in "
            f"{quoted(names)}. A score needs {MIN_ROWS}, with more than one label. Check "
            "prediction=, or give train more rows that the model has scored."
        )
    responses = as_responses(task, np.where(usable[:, None], values, 1.0))
    return replace(task, train=train, test=test, scored=scored), responses


def as_responses(task: Task, values: np.ndarray) -> Responses:
    if task.classes is None:
        return {"predict": values[:, 0]}
    chances = values.clip(0, 1)
    if chances.shape[1] == 1:
        chances = np.hstack([1 - chances, chances])
    else:
        chances /= chances.sum(axis=1, keepdims=True)  # they may have been rounded
    return {"predict": task.classes[chances.argmax(axis=1)], "predict_proba": chances}


def as_numbers(series: pd.Series) -> np.ndarray:
    """In full precision: the engine's own columns would tie probabilities that are nearly 1."""
    return pd.to_numeric(unwrapped(series), errors="coerce").to_numpy(float, na_value=np.nan)


def is_usable(task: Task, values: np.ndarray) -> np.ndarray:
    """For each row of predictions, whether it can be scored."""
    if task.classes is None:
        return np.abs(values[:, 0]) <= LARGEST_AMOUNT
    has_a_class = (values.sum(axis=1) > 0) | (values.shape[1] == 1)
    return np.isfinite(values).all(axis=1) & ~_is_no_chance(values) & has_a_class


def _is_no_chance(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(np.abs(values - 0.5), axis=1) > 0.5 + ROUNDING


def columns_by_class(task: Task) -> list[str]:
    prediction, target = task.settings.prediction, task.settings.target
    if isinstance(prediction, str) and (task.classes is None or len(task.classes) == 2):
        return [prediction]
    given = {} if isinstance(prediction, str) else prediction or {}
    columns = {_spelling(label): column for label, column in given.items()}
    classes = [] if task.classes is None else list(map(_spelling, task.classes.tolist()))
    if not classes or set(classes) != set(columns):
        matched = len(set(classes) & set(columns))
        raise InputError(
            f"{target!r} has {len(classes)} classes in train's sample, and prediction= has a "
            f"column for {matched} of them"
            + (f" and for {len(columns) - matched} others" if len(columns) > matched else "")
            + ". Map each class that train has, spelled as there, to its probability's column."
        )
    return [columns[label] for label in classes]


def _spelling(label: object) -> str | float:
    """The same for 1, 1.0, True and "true", as a class is written in a table and in a setting."""
    text = str(label)
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text
