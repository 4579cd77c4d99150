"""A model's answers for training rows that it never saw, and for test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.remedies.models import Model
from advval_dagster.engine.scores.task import Responses, Task, joined, taken

FOLDS = 5  # scikit-learn's default

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Answers:
    """Of one way to fit the model.

    Attributes:
        places: The held-out rows, by their place in the task's `train`, ascending.
        held: The answers for them.
        test: Those for test, if they were asked for. The folds' models take its rows in turn, so
            that each row is answered by one of them, as each held-out row is.
    """

    places: np.ndarray
    held: Responses
    test: Responses

    def at(self, places: np.ndarray) -> Responses:
        return taken(self.held, np.searchsorted(self.places, places))


class CrossValidation:
    """Stratified folds that keep each entity of `group` whole, and each row with its copies.

    Attributes:
        fold_of: For each of the task's training rows.
        folds: Those that have rows.
    """

    def __init__(self, task: Task, model: Model, workers: Workers) -> None:
        self.task, self.model, self._workers = task, model, workers
        named = task.splits.sample.clusters[task.train]
        _, first, clusters = np.unique(named, return_index=True, return_inverse=True)
        order = np.random.default_rng(task.settings.seed).permutation(len(first))
        if task.classes is not None:
            order = order[np.argsort(task.labels[task.train][first][order], kind="stable")]
        self.fold_of = (np.argsort(order) % FOLDS)[clusters]
        self.folds = np.unique(self.fold_of).tolist()

    def answers(
        self,
        folds: Sequence[int],
        without: Sequence[str] = (),
        weights: np.ndarray | None = None,
        for_test: bool = False,
    ) -> Answers:
        """`weights` are the training rows'."""
        train, test = self.task.train, self.task.test
        turn = np.take(folds, np.arange(len(test)), mode="wrap")

        def run(fold: int) -> tuple[np.ndarray, Responses, Responses]:
            held = self.fold_of == fold
            own = None if weights is None else weights[~held] / weights[~held].mean()
            predict = self.model.fit(train[~held], without, own)
            asked = test[(turn == fold) & for_test]
            return np.flatnonzero(held), predict(train[held]), predict(asked) if len(asked) else {}

        places, held, tests = zip(*self.each(run, folds), strict=True)
        order = np.argsort(np.concatenate(places))
        in_turn = np.argsort(np.argsort(turn, kind="stable"))
        said = taken(joined(list(filter(None, tests))), in_turn) if for_test else {}
        return Answers(np.concatenate(places)[order], taken(joined(held), order), said)

    def each(self, fit: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Side by side, if the model allows it."""
        if not self.model.is_thread_safe:
            return [fit(item) for item in items]
        return self._workers.map(fit, items, len(self.task.train) * len(self.task.splits.columns))

    def plain_score(self, answers: Answers) -> float:
        """The mean of the folds' scores; or, if one has none, that of all their rows."""
        own = (np.flatnonzero(self.fold_of == fold) for fold in self.folds)
        mean = np.mean([self.task.score(self.task.train[at], answers.at(at)) for at in own])
        if np.isfinite(mean):
            return float(mean)
        return self.task.checked_score(self.task.train, answers.held)
