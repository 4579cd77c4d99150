"""Score rows that have weights, with any scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.sample.sample import effective_count, renumbered
from advval_dagster.engine.scores.task import Responses, Task, taken
from advval_dagster.engine.stats.balancing import balanced_weights, with_staircase

DRAWN_ROWS = 20_000  # so many that the draw adds little noise to the weights' own
RESAMPLES = 40  # enough to know a standard error to about a tenth
MAX_BALANCED_CLASSES = 10  # the commonest

WeightedScorer = Callable[[np.ndarray], float]  # of weights that sum to 1


@dataclass(frozen=True)
class Cases:
    """Pairs of a label and a model's answer. One row may stand in several, with different labels.

    Attributes:
        rows, responses: The rows by their place in the sample, and the answers for them.
        places, labels, weights: For each case: its place among `rows`, its label and its weight.
    """

    task: Task
    rows: np.ndarray
    responses: Responses
    places: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def labelled(
        cls, task: Task, rows: np.ndarray, responses: Responses, weights: np.ndarray | None = None
    ) -> "Cases":
        """Each row once, with its real label."""
        weights = np.ones(len(rows)) if weights is None else weights
        return cls(task, rows, responses, np.arange(len(rows)), task.labels[rows], weights)

    def score(self) -> float:
        """NaN where it is not defined."""
        is_even = not np.ptp(self.weights)
        return self._score(self.weights, len(self.weights) if is_even else DRAWN_ROWS)

    def resampled_scores(self, test: np.ndarray) -> np.ndarray:
        """Each on a set as large as these rows of `test`, drawn from a Bayesian bootstrap of the
        clusters. So they vary as an estimate from these cases does, and as test's score does."""
        rng, scores = np.random.default_rng(self.task.settings.seed), []
        named = self.task.splits.sample.clusters
        clusters, test_rows = (
            renumbered(named[self.rows[self.places]]),
            round(effective_count(named[test])),
        )
        for _ in range(RESAMPLES):
            weights = self.weights * rng.exponential(size=clusters.max() + 1)[clusters]
            counts = rng.multinomial(test_rows, weights / weights.sum())
            scores.append(self._score(counts, test_rows))
        return np.array(scores)

    def _score(self, weights: np.ndarray, draws: int) -> float:
        weights = weights / weights.sum()
        if self._quick_scorer is not None:
            return self._quick_scorer(weights)
        # Scorers need not take weights, so cases are drawn by them, at even steps.
        marks = (np.arange(draws) + 0.5) / draws
        drawn = self._order[np.searchsorted(np.cumsum(weights[self._order]), marks)]
        score = self._plain_score(drawn)
        if np.isnan(score) and self.task.classes is not None:  # some scorers need every class
            score = self._plain_score(np.append(drawn, np.unique(self.labels, True)[1]))
        return score

    def _plain_score(self, cases: np.ndarray) -> float:
        places = self.places[cases]
        return self.task.score(self.rows[places], taken(self.responses, places), self.labels[cases])

    @cached_property
    def _order(self) -> np.ndarray:
        """Like cases lie together, so that even steps draw each kind in its right share."""
        answers = summaries(self.task, self.responses)[self.places, 0]
        if self.task.classes is None:
            return np.argsort(self.labels - answers)
        return np.lexsort([answers, self.labels])

    @cached_property
    def _quick_scorer(self) -> WeightedScorer | None:
        """The default scorers take weights exactly here, in a twentieth of scikit-learn's time."""
        task, labels = self.task, self.labels
        if not task.is_scored_by_default:
            return None
        if task.classes is not None and len(task.classes) == 2:
            ranks = np.unique(class_scores(task, self.responses)[:, -1], return_inverse=True)[1]
            cells = 2 * ranks[self.places] + (labels == task.classes[1])
            return lambda weights: _auc(np.bincount(cells, weights, 2 * ranks.max() + 2))
        said = self.responses["predict"][self.places]
        scores = -np.abs(labels - said) if task.classes is None else (labels == said).astype(float)
        return lambda weights: float(weights @ scores)


def _auc(weights: np.ndarray) -> float:
    """From the weight of the negative and of the positive cases, at each score in turn."""
    negative, positive = weights.reshape(-1, 2).T
    pairs = negative.sum() * positive.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else np.nan


def matching_weights(
    task: Task, own: Responses, wanted: Responses, start: np.ndarray | None = None
) -> np.ndarray:
    """The weights nearest to `start` under which the `own` answers resemble the `wanted` ones."""
    first, second = summaries(task, own), summaries(task, wanted)
    terms = np.vstack([first, second])
    design = np.column_stack([with_staircase(terms[:, 0]), terms[:, 1:]])
    return balanced_weights(design[: len(first)], design[len(first) :], start)


def summaries(task: Task, responses: Responses) -> np.ndarray:
    """A model's answers as a few numbers for each row, the most telling first."""
    if task.classes is None:
        return responses["predict"][:, None]
    scores = class_scores(task, responses)
    if scores.shape[1] <= 2:
        return scores[:, -1:]
    counts = np.unique(task.labels[task.train], return_counts=True)[1]
    common = np.argsort(-counts, kind="stable")[:MAX_BALANCED_CLASSES]
    return np.column_stack([scores.max(axis=1), scores[:, common]])


def class_scores(task: Task, responses: Responses) -> np.ndarray:
    """By row and class. Of two classes, a decision function gives only the later one's."""
    for method in ("predict_proba", "decision_function"):
        if method in responses:
            return responses[method].reshape(len(responses[method]), -1)
    return (responses["predict"][:, None] == task.classes).astype(float)
