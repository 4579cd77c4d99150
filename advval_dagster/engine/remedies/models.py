"""The model that is assessed: the user's own, or XGBoost."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xgboost as xgb

from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.target_model import binned
from advval_dagster.engine.remedies.estimators import (
    final_step,
    fitted_copy,
    is_fitted,
    takes_weights,
)
from advval_dagster.engine.scores.frames import model_columns
from advval_dagster.engine.scores.task import Responses, Task
from advval_dagster.errors import InputError
from advval_dagster.result.assessment import Source
from advval_dagster.result.wording import quoted

# About as good as XGBoost's defaults, in a third of the time: there are some twenty fits.
ROUNDS = 60
BOOSTING = {"max_depth": 5, "learning_rate": 0.2, "max_bin": 64, "reg_lambda": 5, "nthread": 1}
SCORE_METHODS = "predict_proba", "decision_function"

Predictor = Callable[[np.ndarray], Responses]  # for rows of one side


class Model(Protocol):
    name: str
    source: Source
    is_thread_safe: bool
    takes_weights: bool

    def fit(
        self, rows: np.ndarray, without: Collection[str], weights: np.ndarray | None
    ) -> Predictor: ...


class DefaultModel:
    name, is_thread_safe, takes_weights = "XGBoost", True, True
    source: Source = "fitted"

    def __init__(self, task: Task) -> None:
        splits, names = task.splits, model_columns(task.splits, task.settings)
        columns = [
            column
            for name, column in splits.columns.items()
            if name in names and column not in splits.identifiers
        ]
        self._classes, self._columns = task.classes, columns
        self._outcome = task.labels
        if task.classes is not None:
            self._outcome = np.searchsorted(task.classes, task.labels).astype(float)
        # Trees need only the order, which survives float32 where a date or a large number does not.
        self._ranks = np.array([np.where(c.codes, c.codes, np.nan) for c in columns], np.float32).T

    def fit(
        self, rows: np.ndarray, without: Collection[str], weights: np.ndarray | None
    ) -> Predictor:
        classes, outcome = self._classes, self._outcome[rows]
        matrix = self._ranks.copy()
        for place, column in enumerate(self._columns):
            if column.name in without:
                matrix[:, place] = 0
            elif column.kind is LABEL:
                matrix[:, place] = binned([column], rows, outcome)[:, 0]
        mean, spread = (outcome.mean(), outcome.std() or 1) if classes is None else (0, 1)
        objective: dict[str, Any] = {}
        if classes is not None and len(classes) > 2:
            objective = {"objective": "multi:softprob", "num_class": len(classes)}
        elif classes is not None:
            share = (outcome.sum() + 0.5) / (len(rows) + 1)  # a fold may hold only one class
            objective = {"objective": "binary:logistic", "base_score": share}
        data = xgb.QuantileDMatrix(
            matrix[rows],
            (outcome - mean) / spread,
            weight=weights,
            max_bin=int(BOOSTING["max_bin"]),
            nthread=1,
        )
        booster = xgb.Booster(BOOSTING | objective, [data])
        for round_ in range(ROUNDS):
            booster.update(data, round_)

        def predict(rows: np.ndarray) -> Responses:
            said = booster.inplace_predict(matrix[rows], validate_features=False).astype(float)
            if classes is None:
                return {"predict": mean + spread * said}
            chances = np.column_stack([1 - said, said]) if said.ndim == 1 else said
            chances /= chances.sum(axis=1, keepdims=True)
            return {"predict": classes[chances.argmax(axis=1)], "predict_proba": chances}

        return predict


class UsersModel:
    """A fresh clone for every fit. It may use every core itself, so fits take turns."""

    is_thread_safe = False

    def __init__(self, task: Task, template: Any) -> None:
        self._task, self._template = task, template
        self.name, self.takes_weights = type(final_step(template)).__name__, takes_weights(template)
        self.source: Source = "refitted" if is_fitted(template) else "fitted"

    def fit(
        self, rows: np.ndarray, without: Collection[str], weights: np.ndarray | None
    ) -> Predictor:
        task = self._task

        def features(rows: np.ndarray) -> pd.DataFrame:
            """A pipeline may name a dropped column, so it stays, with one value in every row."""
            frame = task.features(rows).reset_index(drop=True)
            for name in without:
                own = task.frames[0][name]
                frame[name] = own.array.take(np.full(len(rows), own.notna().argmax()))
            return frame

        try:
            model = fitted_copy(
                self._template, features(rows), task.labels[rows], weights, task.settings.seed
            )
        except Exception as error:
            raise self._refusal("be fitted on train", error) from error

        def predict(rows: np.ndarray) -> Responses:
            try:
                frame = features(rows)
                if task.classes is None:
                    return {"predict": np.asarray(model.predict(frame), float).reshape(len(rows))}
                return {"predict": np.reshape(model.predict(frame), len(rows))} | {
                    method: self._for_every_class(np.asarray(getattr(model, method)(frame)), model)
                    for method in SCORE_METHODS
                    if hasattr(model, method)
                }
            except Exception as error:
                raise self._refusal("predict rows that it was not fitted on", error) from error

        return predict

    def _for_every_class(self, answers: np.ndarray, model: Any) -> np.ndarray:
        """A fold may lack a rare class."""
        classes = self._task.classes
        assert classes is not None
        if answers.ndim == 1 and len(classes) > 2:  # of the two that it has, the later one's score
            answers = np.column_stack([-answers, answers])
        if answers.ndim == 1 or answers.shape[1] >= len(classes):
            return answers.astype(float)
        whole = np.full((len(answers), len(classes)), min(answers.min(), 0), float)
        whole[:, np.searchsorted(classes, model.classes_)] = answers
        return whole

    def _refusal(self, deed: str, error: Exception) -> InputError:
        """The library's own message may quote a row, so it is only the error's cause."""
        train, test = self._task.frames
        texts = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
        gaps = [name for name in train if train[name].hasnans or test[name].hasnans]
        hints = [
            f" {quoted(names)} {what}."
            for names, what in ((texts, "hold other things than numbers"), (gaps, "have gaps"))
            if names
        ]
        return InputError(
            f"{self.name} could not {deed} ({type(error).__name__}).{''.join(hints)} Pass a "
            "pipeline that takes the columns and labels as they are, or leave columns out with "
            "ignore=."
        )
