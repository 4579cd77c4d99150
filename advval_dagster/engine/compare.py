"""The comparison, from end to end."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from advval_dagster.engine.checks import CHECKS
from advval_dagster.engine.checks.check import Comparison
from advval_dagster.engine.checks.history.history import study_history
from advval_dagster.engine.checks.notes import target_shift, type_changes
from advval_dagster.engine.model.workers import start_workers
from advval_dagster.engine.sample.groups import count_groups
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import CheckResult, Decision, Result, RowCounts, SetAside, worst
from advval_dagster.settings import Settings

log = logging.getLogger(__name__)


def compare(splits: Splits, settings: Settings) -> Result:
    """Run every check that applies. The verdict is the worst of those that decide it."""
    log.debug("Comparing %d columns", len(splits.sample.columns))
    with start_workers(settings.threads) as workers:
        comparison = Comparison(splits, study_history(splits), settings, workers)
        outcomes = {}
        for check in (check for check in CHECKS if check.applies(settings)):
            outcomes[check] = outcome = check.run(comparison)
            comparison = replace(
                comparison,
                blames=comparison.blames + outcome.blames,
                facts={**comparison.facts, **outcome.facts},
            )
    train, test = splits.train, splits.test
    return Result(
        verdict=worst(outcome.verdict for check, outcome in outcomes.items() if check.decides),
        checks=tuple(
            CheckResult(
                name=check.name,
                verdict=outcome.verdict,
                decides=check.decides,
                description=outcome.description,
                columns=tuple(outcome.columns),
                figures=dict(outcome.figures),
            )
            for check, outcome in outcomes.items()
        ),
        **comparison.facts,
        rows=RowCounts(
            train=train.rows,
            test=test.rows,
            train_sampled=int(np.sum(~(splits.timeline or splits).sample.is_test)),
            test_sampled=len(test.positions),
            empty_skipped=train.empty_rows + test.empty_rows,
        ),
        set_aside=tuple(
            SetAside(column=name, reason=why) for name, why in sorted(splits.set_aside.items())
        ),
        waivers=splits.waivers,
        decisions=tuple(_decisions_in_force(splits, settings)),
        type_changes=tuple(type_changes(splits)),
        target_shift=target_shift(splits),
        groups=count_groups(splits),
        settings=settings.model_dump(mode="json", exclude={"threads"}),
    )


def _decisions_in_force(splits: Splits, settings: Settings) -> Iterator[Decision]:
    for waiver in splits.waivers:
        if not waiver.expired:
            yield Decision(
                setting="accept", column=waiver.column, day=waiver.until, kind=waiver.kind
            )
    for column, day in settings.new_normal.items():
        yield Decision(setting="new_normal", column=column, day=day)
