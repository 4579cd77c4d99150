"""Whether a model scores on test as it should, and whether that is still good enough."""

from collections.abc import Iterator

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS
from advval_dagster.engine.scores.deployed import deployed_scores
from advval_dagster.errors import InputError
from advval_dagster.result.assessment import Scores, figure
from advval_dagster.settings import Settings

Finding = tuple[bool, str]  # whether all is well, and a sentence or two


def run(comparison: Comparison) -> Outcome:
    settings = comparison.settings
    try:
        scores = deployed_scores(comparison.splits, settings, comparison.facts)
    except InputError as error:  # this check only warns, so it must not stop the others
        return Outcome("warn", f"The predictions could not be scored: {error}")
    return judged(scores, settings)


def judged(scores: Scores, settings: Settings) -> Outcome:
    findings = [_real_score(scores, settings), *_expected_score(scores, settings.max_score_drop)]
    findings.sort(key=lambda finding: finding[0])
    low, high = scores.expected_interval or (None, None)
    figures = {
        "validation_score": scores.validation_score,
        "expected_score": scores.expected_score,
        "expected_score_low": low,
        "expected_score_high": high,
        "test_score": scores.test_score,
        "scored_rows": scores.scored_rows,
    }
    return Outcome(
        "pass" if findings[0][0] else "warn",
        " ".join(text for _, text in findings),
        figures={name: value for name, value in figures.items() if value is not None},
    )


def _real_score(scores: Scores, settings: Settings) -> Finding:
    rows, score = scores.scored_rows or 0, scores.test_score
    if rows < MIN_SCORED_ROWS:  # labels come late, so this is no cause for a warning
        has = (
            f"only {rows} labelled rows, and {MIN_SCORED_ROWS} are needed" if rows else "no labels"
        )
        return True, f"There is no real score to compare yet: test has {has}."
    if score is None:
        return False, f"Test's {rows:,} labelled rows were not scored: {scores.test_not_scored}."
    seen = f"On test's {rows:,} labelled rows, {scores.scoring} is {figure(score)}"
    if scores.scored_interval is None:
        why = scores.cannot_know or "the scorer fails on the rows that resemble them"
        return (
            score >= scores.validation_score - (settings.max_score_drop or 0),
            f"{seen}, against {figure(scores.validation_score)} on train. There is no expected "
            f"range to compare it with: {why}.",
        )
    low, high = scores.scored_interval
    expected = f"the {figure(low)} to {figure(high)} that was expected of those rows"
    if score >= low:
        return True, f"{seen}, which is {'above' if score > high else 'within'} {expected}."
    return False, (
        f"{seen}, which is below {expected}. The shift in the features does not explain that. "
        "Check how the labels are made, and if they are right, retrain on recent rows."
    )


def _expected_score(scores: Scores, allowed: float | None) -> Iterator[Finding]:
    if scores.expected_score is None:
        if allowed is not None and (scores.scored_rows or 0) < MIN_SCORED_ROWS:
            yield False, f"There is no expected score to judge: {scores.cannot_know}."
        return
    expected = (
        f"The {scores.scoring} to expect on test is {figure(scores.expected_score)}, against "
        f"{figure(scores.validation_score)} on train"
    )
    if allowed is None:
        yield True, f"{expected}."
    elif scores.validation_score - scores.expected_score <= allowed:
        yield True, f"{expected}, and a fall of {allowed:g} is allowed."
    else:
        advice = "Test's rows are harder for the model, so retrain it on rows like them."
        yield False, f"{expected}. That is a larger fall than the {allowed:g} allowed. {advice}"
