"""A sentence for foreign values that test's sample hardly has, and that were counted."""

from advval_dagster.engine.columns.display import number_name, shortened
from advval_dagster.engine.patterns.unseen import PLACEHOLDER, Counted, Unseen
from advval_dagster.engine.patterns.unseen_labels import usual_type
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.result.wording import COMMON, percent
from advval_dagster.settings import Cause


def of_rare_values(pattern: Unseen, counted: Counted, sides: Marginals) -> tuple[Cause, str]:
    kind, what = _what(pattern, counted, sides)
    rows = "1 row" if counted.rows == 1 else f"{counted.rows:,} rows"
    verb = "has" if counted.rows == 1 else "have"
    text = f"{rows} of test ({percent(pattern.share)}) {verb} {what}"
    return kind, f"{text}. {_in_train(pattern, counted, sides)}."


def _what(pattern: Unseen, counted: Counted, sides: Marginals) -> tuple[Cause, str]:
    usual = usual_type(sides.column, sides.counts[0])
    ranges = [ends for values in counted.values for ends in values.ranges]
    sign = "negative" if ranges and ranges[0][0] < 0 else "positive"
    phrases: dict[str, tuple[Cause, str]] = {
        "placeholder": ("placeholder", "a placeholder"),
        "respelled": ("labels", "one of train's labels in another case or spacing"),
        "type": (
            "labels",
            f"text in place of a {usual}" if usual else "a number or a date in place of text",
        ),
        "sign": ("distribution", f"a {sign} value, unlike the usual ones"),
        "noise": ("labels", "labels that occur only once or twice"),
        "spike": ("placeholder", "one and the same new value"),
        "far": ("distribution", "a value far outside the usual ones"),
    }
    if pattern.rule is None:
        return "distribution" if usual else "labels", "a value unlike the usual ones"
    kind, phrase = phrases[pattern.rule.name]
    (values, *others), column = counted.values, sides.column
    is_one_value = len(values.ranges) + len(values.texts) == 1 and not others
    if pattern.rule is PLACEHOLDER and is_one_value and counted.rows >= COMMON:
        numbers = (number_name(column, low / 2 + high / 2) for low, high in values.ranges)
        (name,) = *numbers, *map(shortened, values.texts.to_pylist())
        return kind, f"the placeholder {name}"
    return kind, phrase


def _in_train(pattern: Unseen, counted: Counted, sides: Marginals) -> str:
    if counted.held.all():
        share = sides.shares[0] @ pattern.hit
        return (
            f"Train's sample has such values in {percent(share) if share else 'none'} of its rows"
        )
    if periods := int(counted.held.sum()):
        return f"Train has such values in {periods} of its {len(counted.held)} periods"
    return "No row of train has such a value"
