"""Adversarial validation itself: can a classifier tell the splits apart, and by which columns?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.detect.period_pairs import period_pairs, pooled_periods
from advval_dagster.engine.model.adversary import Adversary, Fit
from advval_dagster.engine.model.elimination import Removal, remove_culprits
from advval_dagster.engine.model.estimators import chosen_learner
from advval_dagster.engine.model.importance import importances
from advval_dagster.engine.model.thresholds import Thresholds, thresholds
from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.sample.duplicates import without_made_duplicates
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.result import Importance
from advval_dagster.settings import Settings

TIME_GIVEN_AWAY = 0.7  # a usual AUC above this would leave the gate little room to fail
MOST_ADDED = 4  # columns that are left out for that reason
SIGNALS = {"fail": Signal.LARGE_SHIFT, "warn": Signal.SMALL_SHIFT, "pass": None}


@dataclass(frozen=True)
class Separation:
    """How well the classifier told the splits apart.

    Attributes:
        sample: The rows and columns that it saw.
        past_aucs: Of the latest past periods, each against those before it.
        removals: The columns that were removed one after another, the known culprits first.
        is_settled: Whether the splits matched after that.
    """

    sample: Sample
    fit: Fit
    thresholds: Thresholds
    past_aucs: Sequence[float]
    ranking: Mapping[Column, Importance]
    removals: Sequence[Removal]
    is_settled: bool

    @property
    def has_auc(self) -> bool:
        """False if no column, or too few rows, were left for a classifier."""
        return bool(self.sample.columns)

    @property
    def signal(self) -> Signal | None:
        return SIGNALS[self.thresholds.verdict(self.fit.auc)]

    def evidence(self, known: Sequence[str]) -> Iterator[Evidence]:
        """Against each column that had to be removed, beyond the `known` ones."""
        columns = {column.name: column for column in self.sample.columns}
        for removal in self.removals:
            if self.signal and removal.name not in known:
                sides = Marginals.of(columns[removal.name], self.sample)
                yield Evidence(self.signal, sides, partner=removal.partner)


def separate(
    baseline: Baseline, known: Sequence[str], seeks_more: bool, settings: Settings, workers: Workers
) -> Separation:
    """`known` are the columns that already stop the run. They are removed first, and then others
    if it `seeks_more`."""
    adversary, past_aucs = _adversary(baseline, bool(known), settings, workers)
    sample = adversary.sample
    limits = thresholds(settings, sample.effective_rows, past_aucs)
    fit = adversary.fit(sample.columns)
    ranking = importances(adversary, fit)
    # Time alone makes the AUC warn at times, so that adds no culprit to a run that already stops.
    enough = replace(limits, warn=limits.fail) if known and baseline.timeline else limits
    enough = enough if seeks_more else replace(limits, fail=1.0, warn=1.0)
    removals = remove_culprits(adversary, fit, ranking, enough, known)
    is_settled = len(removals) >= len(known) and (
        not removals or enough.verdict(removals[-1].auc_without) == "pass"
    )
    return Separation(sample, fit, limits, past_aucs, ranking, removals, is_settled)


def _adversary(
    baseline: Baseline, has_broken_column: bool, settings: Settings, workers: Workers
) -> tuple[Adversary, list[float]]:
    """On the rows and columns that the AUC is to judge, with the AUCs of past periods, if any."""
    build = partial(
        Adversary, learner=chosen_learner(settings), seed=settings.seed, workers=workers
    )
    whole, timeline = baseline.sample, baseline.timeline
    if timeline is not None:
        whole = replace(whole, clusters=timeline.records)
    if settings.group is None and has_broken_column:
        whole = without_made_duplicates(whole)
    periods, apart = baseline.shared_periods
    left_out = apart | {name for name, history in baseline.histories.items() if history.moves}
    for added in range(MOST_ADDED + 1):
        steady = replace(whole, columns=[one for one in whole.columns if one.name not in left_out])
        if timeline is None or not steady.columns:
            return build(steady), []
        if (pooled := pooled_periods(timeline, periods)) is None:
            return build(replace(steady, columns=[])), []
        present, earlier = period_pairs(timeline, steady, periods, pooled)
        adversary = build(present)
        aucs = [adversary.auc_of(pair).value for pair in earlier]
        if not aucs or median_low(aucs) <= TIME_GIVEN_AWAY or added == MOST_ADDED:
            break
        # Steady columns may give the time away together, as age and year of birth do.
        latest = build(earlier[-1])
        left_out.add(next(iter(importances(latest, latest.fit(latest.sample.columns)))).name)
    return adversary, aucs
