"""Which columns the settings ask for, and everything that stands in the way."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from advval_dagster.engine.sample.sample import Sample, one_row_each
from advval_dagster.result.wording import quoted
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.sampled import SampledTable

MIN_DISTINCT_RECORDS = MIN_ROWS / 2  # a few identical rows in a small sample are no fault
MIN_EFFECTIVE_ROWS = MIN_ROWS / 3  # with fewer, chance alone reaches an AUC of 0.9
NEAR_NAMES, NEAR_RATIO = 10, 0.65  # difflib's default of 0.6 pairs unrelated short names
PREDICTION = "prediction"  # the reason for a column that a check of its own judges
NO_COLUMN_LEFT = (
    "No column is left to compare. Pass tables that share a feature column with values in it, "
    "shorten ignore=, or name a column that only looks like an ID in keep=."
)


def set_aside_by_request(
    train: SampledTable, test: SampledTable, settings: Settings
) -> dict[str, str]:
    """The reason for each column that the settings leave out."""
    reasons = {}
    wanted = None if settings.features is None else set(settings.features)
    for name in train.names + test.names:
        if name == settings.target:
            reasons[name] = "target"
        elif name == settings.group:
            reasons[name] = "group"
        elif name == settings.time_column:
            reasons[name] = "time column"
        elif name in settings.ignore:
            reasons[name] = "ignored"
        elif name in settings.prediction_columns:
            reasons[name] = PREDICTION
        elif wanted is not None and name not in wanted:
            reasons[name] = "not in features"
    return reasons


def find_problems(
    train: SampledTable,
    test: SampledTable,
    settings: Settings,
    set_aside: dict[str, str],
    has_history: bool,
) -> Iterator[str]:
    """With a history, even a few rows of test can be judged."""
    needed = {settings.group, settings.time_column, *settings.prediction_columns}
    for table, other in ((train, test), (test, train)):
        if table.rows < MIN_ROWS and not (has_history and table is test):
            yield (
                f"{table.side} has {table.rows} rows, too few to judge. "
                f"Give each side at least {MIN_ROWS}."
            )
        counts = Counter(name for name in table.names if name in needed or name not in set_aside)
        if repeated := [name for name, count in counts.items() if count > 1]:
            yield (
                f"{table.side} has more than one column named {quoted(repeated)}. "
                "Rename or drop one."
            )
        shared = set(other.names)
        own = [name for name in counts if name not in shared]
        # Other columns that one side lacks are a finding, so long as there is something to compare.
        if (
            own := own
            if len(own) == len(counts.keys() - needed)
            else [n for n in own if n in needed]
        ):
            similar = near_names(own, shared - set(table.names))
            yield (
                f"Only {table.side} has {quoted(own)}"
                + (f" ({other.side} has {quoted(similar)})" if similar else "")
                + (
                    f". Give {other.side} the same columns, or leave these out with "
                    "target= or ignore=."
                )
            )
    known = {*train.names, *test.names}
    for setting, name in settings.named_columns():
        if name not in known:
            similar = near_names([name], known)
            fix = (
                f"Did you mean {quoted(similar)}?" if similar else "Correct the name or remove it."
            )
            yield f"{setting} names {name!r}, which neither side has. {fix}"


def near_names(names: list[str], candidates: set[str]) -> list[str]:
    """Likely other spellings of the first few names."""
    folded = {name.casefold().strip(): name for name in sorted(candidates)}
    return [
        folded[match]
        for name in names[:NEAR_NAMES]
        for match in get_close_matches(name.casefold().strip(), folded, n=1, cutoff=NEAR_RATIO)
    ]


def too_few_clusters(sample: Sample, group: str | None, has_history: bool) -> list[str]:
    clusters, fix = "distinct records", "check for a join that fans out"
    if group is not None:
        clusters, fix = f"values of {group!r}", "choose a finer group"
    problems = []
    for is_test, side in enumerate(("train",) if has_history else ("train", "test")):
        count = len(one_row_each(sample.clusters[sample.is_test == is_test]))
        if count < (MIN_DISTINCT_RECORDS if group is None else MIN_ROWS):
            problems.append(
                f"{side} holds only {count} {clusters}, too few to judge. "
                f"Give each side at least {MIN_ROWS}, or {fix}."
            )
        elif sample.effective_rows[is_test] < MIN_EFFECTIVE_ROWS:
            problems.append(
                f"A few {clusters} hold so many of {side}'s rows that chance could explain any "
                f"difference. Thin their rows, or {fix}."
            )
    return problems
