"""The findings that hardly move the AUC, each as a named check."""

from collections.abc import Iterator
from dataclasses import dataclass

from advval_dagster.result import Result
from advval_dagster.result.wording import percent

SHARED_ROWS, NEW_GAPS, TARGET_LEAK = "no_shared_rows", "no_new_gaps", "no_target_leak"
RULES = {
    SHARED_ROWS: "Test rows appear in train no more often than train's own duplicates explain.",
    NEW_GAPS: "No missing or placeholder values newly cover over 2% of test.",
    TARGET_LEAK: "No column alone predicts the target nearly perfectly.",
}
MOST_LISTED = 10  # columns in one description


@dataclass(frozen=True)
class SideCheck:
    name: str
    passed: bool
    description: str
    columns: tuple[str, ...] = ()


def side_checks(result: Result) -> Iterator[SideCheck]:
    yield _shared_rows(result)
    yield _new_gaps(result)
    if result.settings["target"] is not None:
        yield target_leak(result)


def _shared_rows(result: Result) -> SideCheck:
    shared = result.shared_rows
    text = (
        f"{percent(shared.share)} of test rows also appear in train, where train's own duplicates "
        f"explain {percent(shared.expected)}."
    )
    advice = (
        " Remove them from one side: they flatter every test score." if shared.excessive else ""
    )
    return SideCheck(SHARED_ROWS, not shared.excessive, text + advice)


def _new_gaps(result: Result) -> SideCheck:
    found = [
        f"{gap.column!r} is {gap.value} in {percent(gap.test_share)} of test and "
        f"{percent(gap.train_share)} of train"
        for gap in result.new_gaps
    ]
    text = f"New missing or placeholder values: {_listed(found)}. Check what fills them."
    columns = tuple(gap.column for gap in result.new_gaps)
    return SideCheck(NEW_GAPS, not found, text if found else RULES[NEW_GAPS], columns)


def target_leak(result: Result) -> SideCheck:
    if result.target_not_scanned:
        return SideCheck(
            TARGET_LEAK, False, f"Leaks of the target were not sought: {result.target_not_scanned}."
        )
    found = [f"{leak.column!r} scores {leak.score:.3f}" for leak in result.target_leaks]
    text = (
        f"One column alone gives the target away: {_listed(found)} on held-out rows. "
        "Drop it, unless it is known at prediction time."
    )
    columns = tuple(leak.column for leak in result.target_leaks)
    return SideCheck(TARGET_LEAK, not found, text if found else RULES[TARGET_LEAK], columns)


def _listed(found: list[str]) -> str:
    rest = [f"{len(found) - MOST_LISTED:,} more"] if len(found) > MOST_LISTED else []
    return "; ".join(found[:MOST_LISTED] + rest)
