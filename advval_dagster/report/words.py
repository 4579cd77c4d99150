"""A result in plain text: the same words in a terminal, a check's description and an alert."""

from collections import defaultdict
from collections.abc import Iterator

from advval_dagster.report.side_checks import side_checks
from advval_dagster.result import Culprit, Periods, Result, WeightsSummary
from advval_dagster.result.wording import percent, quoted

FINDINGS = {
    "pass": "train and test match",
    "warn": "train and test differ a little",
    "fail": "train and test do not match",
}
# Below this p-value the splits plainly differ, and a pass must not say that they match.
BEYOND_CHANCE = 0.001
MOST_NAMED = 8  # columns in one sentence
MOST_TYPE_CHANGES = 10  # that get a sentence each


def summary(result: Result) -> str:
    """Everything that was found."""
    failed = [check.description for check in side_checks(result) if not check.passed]
    return "\n".join([description(result), *failed])


def description(result: Result) -> str:
    """The verdict, its causes and what to do."""
    culprits = (
        f"{place}. {blame(culprit)} {culprit.remedy} {auc_without(culprit, place)}"
        for place, culprit in enumerate(result.culprits, 1)
    )
    verdict = f"{headline(result)} {measurement(result)}"
    return "\n".join([verdict, *culprits, *next_steps(result), *notes(result)])


def headline(result: Result) -> str:
    finding = FINDINGS[result.verdict]
    if result.verdict == "pass" and result.p_value < BEYOND_CHANCE:
        finding = "train and test differ no more than is allowed for"
    return f"{result.verdict.upper()}: {finding}."


def measurement(result: Result) -> str:
    low, high = result.auc_interval
    return (
        f"A classifier tells their rows apart with AUC {result.auc:.3f} (95% interval {low:.3f} to "
        f"{high:.3f}; 0.5 is chance). The gate fails above {result.threshold:g} "
        f"({result.threshold_reason}) and warns above {result.warn_threshold:g}."
    )


def blame(culprit: Culprit) -> str:
    return f"{culprit.column!r} ({culprit.kind}): {culprit.explanation}"


def auc_without(culprit: Culprit, place: int) -> str:
    """`place` counts from 1. Culprits are removed one after another, and stay removed."""
    return f"Without {removed_so_far(place)}, the AUC is {culprit.auc_without:.3f}."


def removed_so_far(place: int) -> str:
    return {1: "it", 2: "it and the one above"}.get(place, f"it and the {place - 1} above")


def next_steps(result: Result) -> Iterator[str]:
    if not result.settled:
        yield (
            f"The search stopped after {len(result.culprits)} columns, with the splits still "
            "apart: many columns have moved. Look for a change in who is sampled, or reweight."
        )
    yield from _ignore_advice(result)


def _ignore_advice(result: Result) -> Iterator[str]:
    if result.culprits:
        ignore = [*result.settings["ignore"], *(culprit.column for culprit in result.culprits)]
        yield (
            f"To go on without {'it' if len(result.culprits) == 1 else 'them'}, rerun with "
            f"ignore={ignore!r}"
        )


def notes(result: Result) -> Iterator[str]:
    """What was not compared, and findings that do not change the verdict."""
    waived = {waiver.column for waiver in result.waivers if not waiver.expired}
    by_reason = defaultdict(list)
    for entry in result.set_aside:
        if entry.column not in waived:
            by_reason[entry.reason].append(entry.column)
    if by_reason:
        listed = (f"{quoted(names, MOST_NAMED)} ({reason})" for reason, names in by_reason.items())
        yield f"Not compared: {'; '.join(listed)}."
    if result.rows.empty_skipped:
        yield f"Skipped {result.rows.empty_skipped:,} rows with nothing in any cell."
    for waiver in result.waivers:
        state = (
            "was accepted, but that expired after"
            if waiver.expired
            else "is accepted, and not compared, until"
        )
        yield f"{waiver.column!r} {state} {waiver.until}."
    for change in result.type_changes[:MOST_TYPE_CHANGES]:
        yield (
            f"{change.column!r} has another type in test: {change.test_type}, against "
            f"{change.train_type} in train."
        )
    if more := [change.column for change in result.type_changes[MOST_TYPE_CHANGES:]]:
        yield f"So have {quoted(more, MOST_NAMED)}."
    if shift := result.target_shift:
        yield f"The target {shift.column!r} differs too: {shift.explanation}"
    if group := result.recommended_group:
        yield (
            f"{group!r} repeats, and the sides hold different values of it. If the split is by "
            f"entity, set group={group!r}."
        )
    if groups := result.groups:
        yield (
            f"The samples hold {groups.train:,} and {groups.test:,} values of {groups.column!r}; "
            f"{percent(groups.shared)} of test's appear in train too."
        )
    if result.periods:
        yield from _time_notes(result.periods)


def _time_notes(periods: Periods) -> Iterator[str]:
    if periods.overlap:
        yield (
            f"{percent(periods.overlap)} of test lies before the end of train, by "
            f"{periods.column!r}."
        )
    if not periods.past_aucs:
        yield (
            "No allowance was made for time: test is not later than train, or train is "
            "too short to cut."
        )
    if periods.moving_columns:
        moving = quoted(periods.moving_columns, MOST_NAMED)
        yield f"Judged against their own past movement: {moving}."


def weights_description(fit: WeightsSummary) -> str:
    """What the weights achieve, the shift that they answer, and what to do if they fall short."""
    result = fit.result
    verdict = (
        f"{fit.verdict.upper()}: weights take the AUC from {result.auc:.3f} to {fit.auc_after:.3f} "
        f"(the limit is {result.threshold:g}), and leave {fit.effective_rows:,.0f} of "
        f"{result.rows.train:,} training rows effective (at least "
        f"{fit.min_effective_rows:,.0f} are needed)."
    )
    shifted = [f"{place}. {blame(culprit)}" for place, culprit in enumerate(result.culprits, 1)]
    lines = [verdict, *(["Before weighting, these columns differ:"] if shifted else []), *shifted]
    if fit.verdict != "pass":
        lines += [weights_remedy(fit), *_ignore_advice(result)]
    return "\n".join([*lines, *notes(result)])


def weights_remedy(fit: WeightsSummary) -> str:
    if fit.verdict == "pass":
        return "Train with these weights."
    return (
        "Weights alone do not make up for this shift. Add training rows that resemble test's, "
        "or re-derive or drop what differs."
    )
