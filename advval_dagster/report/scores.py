"""An assessment in plain text."""

from collections.abc import Iterator
from typing import NamedTuple

from advval_dagster.report import words
from advval_dagster.report.advice import Advice, as_flags
from advval_dagster.report.ways_on import decision_advice
from advval_dagster.result.assessment import Assessment, Interval, Remedy
from advval_dagster.result.assessment import figure as figure
from advval_dagster.result.wording import quoted

# The settings that say which rows and columns the weights are of.
FOR_WEIGHTS = "target", "features", "ignore", "keep", "group", "time_column"


class Command(NamedTuple):
    python: str
    shell: str


def summary(found: Assessment) -> str:
    lines = [headline(found), *next_steps(found), *findings(found)]
    if has_remedies(found):
        lines.append("Expected score with each remedy:")
        lines += (f"- {remedy_name(one)}: {remedy_score(one)}" for one in found.remedies)
    return "\n".join([*lines, *notes(found), *words.warnings(found.result)])


def has_remedies(found: Assessment) -> bool:
    """A deployed model's are not priced, since that would take a refit."""
    return found.source != "logged"


def needs_attention(found: Assessment) -> bool:
    return bool(found.cannot_know or (found.score_check and found.score_check.verdict != "pass"))


def headline(found: Assessment) -> str:
    model = f"A refitted copy of {found.model}" if found.source == "refitted" else found.model
    where = "on train" if found.source == "logged" else "in validation"
    sentences = [f"{model} scores {figure(found.validation_score)} {where}."]
    if found.expected_score is None:
        sentences.append("What to expect on test cannot be known.")
    else:
        sentences.append(f"Expect {figure(found.expected_score)} on test.")
    if found.test_score is not None and _place(found) == "below":
        sentences.append(f"Its real score there is only {figure(found.test_score)}.")
    if broken := [one.column for one in found.result.culprits if one.is_failing_defect]:
        sentences.append(f"The best remedy is to mend {quoted(broken, words.MOST_NAMED)}.")
    elif best := found.best_remedy:
        sentences.append(f"The best remedy is to {remedy_name(best)}.")
    return " ".join(sentences)


def next_steps(found: Assessment) -> Iterator[str]:
    """How to carry out the best remedy."""
    result, best = found.result, found.best_remedy
    broken = [one for one in result.culprits if one.is_failing_defect]
    yield from (f"{words.blame(one)} {one.remedy}" for one in broken[: words.MOST_NAMED])
    if best is None:
        return
    if best.action == "drop":
        them = "it" if len(best.columns) == 1 else "them"
        opening = f"Until then, {remedy_name(best)}" if broken else f"Drop {them}"
        ignore = [*result.settings["ignore"], *best.columns]
        yield f"{opening} from the model, and rerun with ignore={ignore!r}"
    elif best.action == "reweight":
        yield "Fit the model with the sample weights that reweight() or advval weights gives."
    elif result.verdict == "fail":
        yield "Leave the model as it is. A gate would still stop on this shift."
        yield from decision_advice(result)


def weights_command(found: Assessment) -> Command | None:
    """None unless to reweight is best."""
    if found.best_remedy is None or found.best_remedy.action != "reweight":
        return None
    given = [Advice(name, own) for name in FOR_WEIGHTS if (own := found.result.settings.get(name))]
    keywords = ", ".join(f"{name}={value!r}" for name, value in given)
    flags = " ".join(map(as_flags, given))
    return Command(
        f"reweight(train, test, {keywords}).weights",
        f"advval weights TRAIN TEST --out weights.parquet {flags}",
    )


def findings(found: Assessment) -> Iterator[str]:
    yield f"The score is {found.scoring}, and higher is better."
    if found.cannot_know:
        yield f"There is no estimate: {found.cannot_know}."
    if interval := found.expected_interval:
        yield f"The 95% interval is {figure(interval[0])} to {figure(interval[1])}."
    if found.test_score is None:
        yield f"Test was not scored: {found.test_not_scored}."
        return
    rows, scored = found.result.rows, found.scored_rows
    which = "test's own labels"
    if scored not in (None, rows.test):
        sampled = " sampled" if rows.test_sampled < rows.test else ""
        which = f"the {scored:,} of test's {rows.test_sampled:,}{sampled} rows that have a label,"
    beside = ""
    if own := _own_interval(found):
        named = f"the {figure(own[0])} to {figure(own[1])} expected of those rows"
        beside = f", {_place(found)} {'that interval' if own == interval else named}"
    yield f"On {which} it scores {figure(found.test_score)}{beside}."


def _own_interval(found: Assessment) -> Interval | None:
    """For the rows that were scored. Release 0.2.0 did not tell those from the others."""
    return found.expected_interval if found.scored_rows is None else found.scored_interval


def _place(found: Assessment) -> str | None:
    """Where the real score lies beside its interval."""
    if found.test_score is None or (interval := _own_interval(found)) is None:
        return None
    low, high = interval
    return "below" if found.test_score < low else "above" if found.test_score > high else "in"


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
    if found.source == "refitted":
        yield (
            "The model that you passed is fitted, but these scores are of copies that were fitted "
            "anew on train. To assess it as it is, name its logged output with prediction=."
        )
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
        sample = f"a sample of {result.rows.train_sampled:,} of train's {result.rows.train:,} rows"
        if found.source == "logged":
            yield f"The estimate rests on {sample}. For a narrower interval, raise max_rows=."
        else:
            yield (
                f"The model was fitted on {sample}, and may do better on all. To use more, raise "
                "max_rows=."
            )
