"""Held-out training rows, weighted to stand in for test's, which have no labels.

Density ratios alone are noisy, and wrong where their classifier is. So they are only a start, and
are tilted until the rows match test in what bears on the score: the model's predictions, and its
predicted loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.columns.column import Column, ranked
from advval_dagster.engine.model.binning import quantile_bins
from advval_dagster.engine.model.target_model import binned, quick_predictions
from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.remedies.task import Responses, Task
from advval_dagster.engine.stats.balancing import balanced_weights, drawn_by_weight, with_staircase

# The ratios' power. Whole, they also follow shifts that do not bear on the score, which adds noise.
FLATTENING = 0.5
MAX_BALANCED_CLASSES = 10  # the commonest
DRAWN_ROWS = 20_000  # so many that the draw adds little noise to the weights' own
RESAMPLES = 40  # enough to know a standard error to about a tenth


@dataclass(frozen=True)
class StandIn:
    """Scorers need not take weights, so rows are drawn by them.

    Attributes:
        places: Of its rows, in the task's `train`.
        weights, clusters: Of each of them.
    """

    task: Task
    places: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    seed: int

    def only(self, places: np.ndarray) -> "StandIn":
        at = np.searchsorted(self.places, places)
        return replace(self, places=places, weights=self.weights[at], clusters=self.clusters[at])

    def score(self, answers: Answers) -> float:
        drawn = drawn_by_weight(self.weights, DRAWN_ROWS, np.random.default_rng(self.seed))
        return self._score(answers, drawn)

    def resampled_scores(self, answers: Answers, test_rows: int) -> np.ndarray:
        """Each on a test set of this size, drawn from a Bayesian bootstrap of the clusters. So
        they vary as the estimate does, and as test's own score does."""
        rng, scores = np.random.default_rng(self.seed), []
        for _ in range(RESAMPLES):
            weights = self.weights * rng.exponential(size=self.clusters.max() + 1)[self.clusters]
            drawn = np.repeat(
                np.arange(len(weights)), rng.multinomial(test_rows, weights / weights.sum())
            )
            scores.append(self._score(answers, drawn))
        return np.array(scores)

    def _score(self, answers: Answers, drawn: np.ndarray) -> float:
        places = self.places[drawn]
        score = self.task.score(self.task.train[places], answers.at(places))
        if np.isnan(score) and self.task.classes is not None:  # some scorers need every class
            each = np.unique(self.task.labels[self.task.train[self.places]], return_index=True)[1]
            places = np.append(places, self.places[each])
            score = self.task.score(self.task.train[places], answers.at(places))
        return score


def stand_in_for_test(
    validation: CrossValidation,
    answers: Answers,
    ratios: np.ndarray,
    columns: Sequence[Column],
    seed: int,
) -> tuple[StandIn, StandIn]:
    """From the flattened density `ratios`, and from the whole ones. `columns` predict the loss."""
    task = validation.task
    held = summaries(task, answers.held)
    tests = [summaries(task, own) for own in answers.test]
    # Each test row is answered by one fold's model, as each held-out row is.
    turn = np.arange(len(task.test)) % len(tests)
    test = np.array(tests)[turn, np.arange(len(turn))]
    both = np.vstack([held, test])
    fold_of = np.concatenate([validation.fold_of, np.array(validation.folds)[turn]])
    losses = _predicted_losses(validation, answers, both[:, 0], fold_of, columns)
    terms = np.column_stack([losses, both])

    def starting_from(start: np.ndarray) -> StandIn:
        weights = matching_weights(terms, len(held), start, staircases=2)
        return StandIn(task, answers.places, weights, validation.clusters, seed)

    return starting_from(ratios**FLATTENING), starting_from(ratios)


def matching_weights(
    terms: np.ndarray, own: int, start: np.ndarray | None = None, staircases: int = 1
) -> np.ndarray:
    """For the first `own` rows to match the rest: in the first few terms' whole distributions, and
    in the others' means."""
    steps = map(with_staircase, terms[:, :staircases].T)
    design = np.column_stack([*steps, terms[:, staircases:]])
    return balanced_weights(design[:own], design[own:], start)


def summaries(task: Task, responses: Responses) -> np.ndarray:
    """A model's answers as a few numbers for each row, the most telling first."""
    if task.classes is None:
        return responses["predict"][:, None]
    scores = _class_scores(task, responses)
    if scores.shape[1] <= 2:
        return scores[:, -1:]
    counts = np.unique(task.labels[task.train], return_counts=True)[1]
    common = np.argsort(-counts, kind="stable")[:MAX_BALANCED_CLASSES]
    return np.column_stack([scores.max(axis=1), scores[:, common]])


def _class_scores(task: Task, responses: Responses) -> np.ndarray:
    for method in ("predict_proba", "decision_function"):
        if method in responses:
            return responses[method].reshape(len(responses[method]), -1)
    return (responses["predict"][:, None] == task.classes).astype(float)


def _predicted_losses(
    validation: CrossValidation,
    answers: Answers,
    predictions: np.ndarray,
    fold_of: np.ndarray,
    columns: Sequence[Column],
) -> np.ndarray:
    """For the held-out rows and then test's, each by trees that did not see its fold."""
    task, labels = validation.task, validation.task.labels[validation.task.train]
    if task.classes is None:
        losses = np.abs(labels - answers.held["predict"])
    elif "predict_proba" in answers.held:
        losses = 1 - answers.held["predict_proba"][labels[:, None] == task.classes]
    else:
        losses = (labels != answers.held["predict"]).astype(float)
    rows, levels = np.concatenate([task.train, task.test]), ranked(predictions)[1]
    predicted = np.empty(len(rows))
    own_bins = quantile_bins(np.bincount(levels))[levels]

    def fill(fold: int) -> None:
        fitting = np.flatnonzero(validation.fold_of != fold)
        others = binned(columns, task.train[fitting], losses[fitting])[rows] if columns else None
        bins = own_bins[:, None] if others is None else np.column_stack([own_bins, others])
        held = fold_of == fold
        predicted[held] = quick_predictions(bins[fitting], losses[fitting, None], bins[held])[:, 0]

    validation.each(fill, validation.folds)
    return predicted
