"""A result in plain text: the same words in a terminal, a check's description and an alert."""

from collections import defaultdict
from collections.abc import Iterator

from advval_dagster.engine.checks import AUC_CHECK
from advval_dagster.report.ways_on import decision_advice
from advval_dagster.result import (
    CheckResult,
    Culprit,
    LoadFault,
    Periods,
    Result,
    Waiver,
    WeightsSummary,
    Where,
)
from advval_dagster.result.wording import MATERIAL_RELIANCE, percent, quoted, skill_cost

FINDINGS = {
    "pass": "train and test match",
    "warn": "train and test differ a little",
    "fail": "train and test do not match",
}
LOAD_FINDINGS = {"warn": "test's load is unusual", "fail": "test's load is broken"}
# Below this p-value the splits plainly differ, and a pass must not say that they match.
BEYOND_CHANCE = 0.001
MOST_NAMED = 8  # columns in one sentence
MOST_TYPE_CHANGES = 10  # that get a sentence each


def summary(result: Result) -> str:
    """Everything that was found."""
    return "\n".join([description(result), *warnings(result)])


def warnings(result: Result) -> list[str]:
    """From the checks that do not count toward the verdict."""
    return [one.description for one in result.checks if one.verdict != "pass" and not one.decides]


def of_check(check: CheckResult, result: Result) -> str:
    """A check that makes the verdict gives the whole diagnosis.

    The AUC's check stands for the gate, so it says so when another check found something.
    """
    makes_verdict = check.decides and check.verdict == result.verdict
    if makes_verdict and (check.verdict != "pass" or check.name == AUC_CHECK):
        return description(result)
    if check.name != AUC_CHECK or check.verdict != "pass":
        return check.description
    outcome = "failed" if result.verdict == "fail" else "warned"
    found = f"This check passed, but the gate {outcome} on another one."
    return "\n".join([found, *problems(result)[:1], measurement(result)])


def auc_objects(result: Result) -> bool:
    return any(check.name == AUC_CHECK and check.verdict != "pass" for check in result.checks)


def description(result: Result) -> str:
    """The verdict, its causes and what to do."""
    verdict, auc = headline(result), measurement(result)
    found = [verdict, *wrong, auc] if (wrong := problems(result)) else [f"{verdict} {auc}"]
    return "\n".join([*found, *next_steps(result), *notes(result)])


def problems(result: Result) -> list[str]:
    """A line for each fault of the load and each culprit. What decided the verdict comes first."""
    culprits = [
        f"{place}. {blame(culprit)} {next_step(culprit, place, result)}"
        for place, culprit in enumerate(result.culprits, 1)
    ]
    before, after = (
        [f"{fault.explanation} {fault.remedy}" for fault in own] for own in load_faults(result)
    )
    return [*before, *culprits, *after]


def load_faults(result: Result) -> tuple[list[LoadFault], list[LoadFault]]:
    """Those that decided the verdict, and those that only warn beside a failure."""
    deciding = [fault for fault in result.load_faults if fault.verdict == result.verdict]
    return deciding, [fault for fault in result.load_faults if fault not in deciding]


def headline(result: Result) -> str:
    finding = FINDINGS[result.verdict]
    if result.verdict == "pass" and result.p_value < BEYOND_CHANCE:
        finding = "train and test differ no more than is allowed for"
    elif load_faults(result)[0]:
        finding = LOAD_FINDINGS[result.verdict]
    elif result.verdict == "warn" and any(culprit.defect for culprit in result.culprits):
        finding = "a few rows of test are broken"
    elif result.verdict == "warn" and result.settings.get("on_drift") == "warn":
        finding = "train and test differ, and no defect is proven"
    return f"{result.verdict.upper()}: {finding}."


def measurement(result: Result) -> str:
    if not result.has_auc:
        return (
            "There is no AUC, because no classifier was fitted. Each column was compared with its "
            "own past instead."
        )
    low, high = result.auc_interval
    figure = f"{result.auc:.3f} (95% interval {low:.3f} to {high:.3f}; 0.5 is chance)"
    if (result.culprits or result.load_faults) and not auc_objects(result):
        why = "sees only what differs in many rows"
        if result.periods and result.periods.moving_columns:
            why += ", and is not given the columns that move with time"
        return (
            f"The classifier did not find this: it {why}. Its AUC is {figure}, within its "
            f"threshold of {result.threshold:g}."
        )
    limits = f"{result.threshold:g} ({result.threshold_reason})"
    rule = f"The gate fails above {limits} and warns above {result.warn_threshold:g}."
    if result.settings.get("on_drift") == "warn":
        rule = (
            f"The gate warns above {result.warn_threshold:g}. It would fail above {limits}, but "
            "on_drift lets drift through."
        )
    return f"A classifier that tries to tell train's rows from test's has AUC {figure}. {rule}"


def blame(culprit: Culprit) -> str:
    return f"{culprit.column!r} ({culprit.kind}): {culprit.explanation}"


def in_words(where: Where) -> str:
    def shown(value: object) -> str:
        if value is None:
            return "missing"
        return f"{value:.12g}" if isinstance(value, float) else str(value)

    if where.range is None:
        return f"{where.column} is {' or '.join(map(shown, where.values or ()))}"
    low, high = where.range
    ends = (
        f"{word} {shown(end)}" for word, end in (("from", low), ("up to", high)) if end is not None
    )
    return f"{where.column} is {' '.join(ends) or 'not missing'}"


def next_step(culprit: Culprit, place: int, result: Result) -> str:
    """`place` counts from 1. Culprits are removed one after another, and stay removed."""
    if not auc_objects(result):
        return culprit.remedy
    return (
        f"{culprit.remedy} Without {removed_so_far(place)}, the AUC is {culprit.auc_without:.3f}."
    )


def removed_so_far(place: int) -> str:
    return {1: "it", 2: "it and the one above"}.get(place, f"it and the {place - 1} above")


def next_steps(result: Result) -> Iterator[str]:
    if not result.settled:
        yield (
            f"The search stopped after {len(result.culprits)} columns, and the splits still differ "
            "without them. When so many columns move, look for a change in which rows are "
            "collected, or reweight the training rows."
        )
    yield from decision_advice(result)
    if not any(fault.verdict == "fail" for fault in result.load_faults):
        yield from _ignore_advice(result)


def _ignore_advice(result: Result) -> Iterator[str]:
    if result.culprits:
        ignore = [*result.settings["ignore"], *(culprit.column for culprit in result.culprits)]
        cost = ""
        # Noise can make all of them seem to cost less than one.
        lost = max(result.joint_reliance or 0, *(one.reliance or 0 for one in result.culprits))
        if lost >= MATERIAL_RELIANCE:
            cost = f", at the cost of {skill_cost(lost, result.settings['target'])}"
        columns, it = ("column", "it") if len(result.culprits) == 1 else ("columns", "them")
        yield (
            f"To drop the {columns} from the comparison and go on without {it}{cost}, rerun with "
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
    blamed = {culprit.column for culprit in result.culprits}
    if lesser := [
        name
        for check in result.checks
        if check.decides
        for name in check.columns
        if name not in blamed
    ]:
        yield f"These columns differ too, but by less: {quoted(lesser, MOST_NAMED)}."
    if result.rows.empty_skipped:
        yield f"Skipped {result.rows.empty_skipped:,} rows with nothing in any cell."
    for waiver in result.waivers:
        if waiver.kind == "load" and not waiver.expired:
            yield f"Faults of the load are accepted until {waiver.until}."
            continue
        state = (
            "was accepted, but that expired after"
            if waiver.expired
            else f"is accepted, and checked only for defects{_other_than(waiver)}, until"
        )
        yield f"{waiver.column!r} {state} {waiver.until}."
    for change in result.type_changes[:MOST_TYPE_CHANGES]:
        yield (
            f"{change.column!r} has another type in test: {change.test_type}, against "
            f"{change.train_type} in train."
        )
    if more := [change.column for change in result.type_changes[MOST_TYPE_CHANGES:]]:
        yield f"These columns have another type in test too: {quoted(more, MOST_NAMED)}."
    if shift := result.target_shift:
        yield f"The target {shift.column!r} differs too: {shift.explanation}"
    if group := result.recommended_group:
        yield (
            f"{group!r} has many rows for each value, and train and test hold different values. If "
            f"you split by that column on purpose, set group={group!r}."
        )
    if groups := result.groups:
        shared = "which of test's appear in train too was not evaluated, since train is a baseline"
        if groups.shared is not None:
            shared = f"{percent(groups.shared)} of test's appear in train too"
        yield (
            f"The samples hold {groups.train:,} and {groups.test:,} values of {groups.column!r}; "
            f"{shared}."
        )
    if result.periods:
        yield from _time_notes(result.periods)


def _other_than(waiver: Waiver) -> str:
    return f" other than {waiver.kind!r}" if waiver.kind else ""


def _time_notes(periods: Periods) -> Iterator[str]:
    if periods.overlap:
        yield (
            f"{percent(periods.overlap)} of test lies before the end of train, by "
            f"{periods.column!r}."
        )
    if periods.train_periods:
        count = f"{periods.test_periods} {periods.unit}s" if periods.test_periods > 1 else None
        yield (
            f"Test{f', cut into {count},' if count else ''} was judged against the last "
            f"{periods.train_periods} {periods.unit}s of train."
        )
        if periods.pooled_periods:
            yield (
                "Test has too few rows for an AUC of its own. Its rows were checked for defects, "
                f"and the last {periods.pooled_periods} {periods.unit}s of train were pooled with "
                "it for the AUC."
            )
    elif not periods.past_aucs:
        why = periods.no_history or "test is not later than train, or train is too short to cut"
        yield f"No allowance was made for time: {why}."
    if periods.moving_columns:
        moving = quoted(periods.moving_columns, MOST_NAMED)
        yield (
            "These columns change from one period to the next, so each was compared with its own "
            f"past and left out of the AUC: {moving}."
        )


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
        "or correct or drop the columns that differ."
    )
