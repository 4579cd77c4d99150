"""An assessment in plain text."""

from collections.abc import Iterator

from advval_dagster.report import words
from advval_dagster.result.assessment import Assessment, Remedy
from advval_dagster.result.wording import quoted


def summary(found: Assessment) -> str:
    remedies = (f"- {remedy_name(one)}: {remedy_score(one)}" for one in found.remedies)
    lines = [headline(found), *findings(found), "Expected score with each remedy:", *remedies]
    return "\n".join([*lines, *notes(found), *words.warnings(found.result)])


def figure(score: float) -> str:
    """To four digits or so, whatever the target's unit."""
    if abs(score) >= 1000:
        return f"{score:,.0f}"
    return f"{score:.3f}" if 0.1 <= abs(score) <= 1 else f"{score:z.4g}"


def headline(found: Assessment) -> str:
    seen = f"{found.model} scores {figure(found.validation_score)} in validation"
    if found.expected_score is None:
        return f"{seen}. What to expect on test cannot be known."
    return f"{seen}. Expect {figure(found.expected_score)} on test."


def findings(found: Assessment) -> Iterator[str]:
    yield f"The score is {found.scoring}, and higher is better."
    if found.cannot_know:
        yield f"There is no estimate: {found.cannot_know}."
    if interval := found.expected_interval:
        yield f"The 95% interval is {figure(interval[0])} to {figure(interval[1])}."
    if found.test_score is None:
        yield f"Test was not scored: {found.test_not_scored}."
    elif interval is None:
        yield f"On test's own labels it scores {figure(found.test_score)}."
    else:
        low, high = interval
        place = "below" if found.test_score < low else "above" if found.test_score > high else "in"
        yield f"On test's own labels it scores {figure(found.test_score)}, {place} that interval."


def remedy_name(remedy: Remedy) -> str:
    if remedy.action == "drop":
        return f"drop {quoted(remedy.columns, words.MOST_NAMED)}"
    return "keep everything" if remedy.action == "keep" else "reweight"


def remedy_score(remedy: Remedy) -> str:
    if remedy.expected_score is None:
        return "not known"
    return figure(remedy.expected_score) + (" (best)" if remedy.best else "")


def notes(found: Assessment) -> Iterator[str]:
    result = found.result
    for remedy in found.remedies:
        if remedy.cannot_know not in (None, found.cannot_know):
            yield f"To {remedy_name(remedy)} has no score: {remedy.cannot_know}."
    best = found.best_remedy
    known = [one.expected_score for one in found.remedies if one.expected_score is not None]
    if best and best.expected_score != max(known):
        yield f"No remedy leads by more than noise, so the best is to {remedy_name(best)}."
    if past := found.backtest:
        yield (
            f"The estimate was tried on train's last {past.periods} periods. It was moved by their "
            f"median miss, {figure(past.correction)}, and its interval allows for their spread."
        )
    if result.rows.train_sampled < result.rows.train:
        yield (
            f"The model was fitted on a sample of {result.rows.train_sampled:,} of train's "
            f"{result.rows.train:,} rows, and may do better on all. To use more, raise max_rows=."
        )
