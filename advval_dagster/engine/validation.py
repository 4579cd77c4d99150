"""The comparison, from end to end."""

import numpy as np

from advval_dagster.engine.adversary import Adversary
from advval_dagster.engine.culprits import remove_culprits
from advval_dagster.engine.histograms import column_histogram, probability_histogram
from advval_dagster.engine.importance import importances
from advval_dagster.engine.sample import draw_sample
from advval_dagster.engine.verdict import thresholds
from advval_dagster.engine.workers import start_workers
from advval_dagster.result import Culprit, Result, Rows, SetAside
from advval_dagster.settings import Settings
from advval_dagster.tables.frames import Table


def compare(train: Table, test: Table, settings: Settings) -> Result:
    sample = draw_sample(train, test, settings)
    limits = thresholds(settings, sample.effective_rows)
    with start_workers(settings.threads) as workers:
        adversary = Adversary(sample, settings.seed, workers)
        fit = adversary.fit(sample.columns)
        ranking = importances(adversary, fit)
        removals = remove_culprits(adversary, fit, ranking, limits)
    return Result(
        verdict=limits.verdict(fit.auc),
        auc=fit.auc.value,
        auc_interval=fit.auc.interval,
        p_value=fit.auc.p_value,
        threshold=limits.fail,
        threshold_reason=limits.reason,
        warn_threshold=limits.warn,
        rows=Rows(
            train=len(train),
            test=len(test),
            train_sampled=np.count_nonzero(~sample.is_test),
            test_sampled=np.count_nonzero(sample.is_test),
        ),
        importances=tuple(ranking.values()),
        culprits=tuple(
            Culprit(
                column=removal.column.name,
                auc_without=removal.auc_without.value,
                histogram=column_histogram(removal.column, sample.is_test),
            )
            for removal in removals
        ),
        settled=not removals or limits.verdict(removals[-1].auc_without) == "pass",
        set_aside=tuple(
            SetAside(column=name, reason=why) for name, why in sample.set_aside.items()
        ),
        probabilities=probability_histogram(fit),
        settings=settings.model_copy(update={"threads": None}),
    )
