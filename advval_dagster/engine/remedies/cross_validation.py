"""A model's answers for training rows that it never saw, and for test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.remedies.models import Model
from advval_dagster.engine.remedies.task import Responses, Task, taken
from advval_dagster.engine.sample.splits import Splits

FOLDS = 5  # scikit-learn's default

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Answers:
    """Of one way to fit the model.

    Attributes:
        places: The held-out rows, by their place in the task's `train`, ascending.
        held: The answers for them.
        test: Each fold's answers for test, if they were asked for.
    """

    places: np.ndarray
    held: Responses
    test: Sequence[Responses]

    def at(self, places: np.ndarray) -> Responses:
        return taken(self.held, np.searchsorted(self.places, places))


class CrossValidation:
    """Stratified folds that keep each entity of `group` whole.

    Attributes:
        clusters, fold_of: For each of the task's training rows.
        folds: Those that have rows.
    """

    def __init__(
        self, task: Task, model: Model, splits: Splits, seed: int, workers: Workers
    ) -> None:
        self.task, self.model, self._workers = task, model, workers
        named = task.train if splits.group is None else splits.sample.clusters[task.train]
        _, first, self.clusters = np.unique(named, return_index=True, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(first))
        if task.classes is not None:
            order = order[np.argsort(task.labels[task.train][first][order], kind="stable")]
        self.fold_of = (np.argsort(order) % FOLDS)[self.clusters]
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

        def run(fold: int) -> tuple[np.ndarray, Responses, Responses]:
            held = self.fold_of == fold
            own = None if weights is None else weights[~held] / weights[~held].mean()
            predict = self.model.fit(train[~held], without, own)
            return np.flatnonzero(held), predict(train[held]), predict(test) if for_test else {}

        places, held, tests = zip(*self.each(run, folds), strict=True)
        joined = {method: np.concatenate([one[method] for one in held]) for method in held[0]}
        order = np.argsort(np.concatenate(places))
        return Answers(np.concatenate(places)[order], taken(joined, order), tests)

    def each(self, fit: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Side by side, if the model allows it."""
        if not self.model.is_thread_safe:
            return [fit(item) for item in items]
        return self._workers.map(fit, items, self.task.frames[0].size)

    def plain_score(self, answers: Answers) -> float:
        """The mean of the folds' scores; or, if one has none, that of all their rows."""
        own = (np.flatnonzero(self.fold_of == fold) for fold in self.folds)
        mean = np.mean([self.task.score(self.task.train[at], answers.at(at)) for at in own])
        if np.isfinite(mean):
            return float(mean)
        return self.task.checked_score(self.task.train, answers.held)
