import json
import re

import numpy as np
import pytest
from helpers import customers

from advval_dagster import validate


def part(frame, share):
    return np.random.default_rng(3).random(len(frame)) < share


FAULTS = [
    ("unit", "income", lambda t: t["income"] * 60, "test is 60 times train"),
    ("unit", "income", lambda t: t["income"] / 1000, "test is 1/1,000 of train"),
    ("unit", "age", lambda t: t["age"] * 1.8 + 32, "Fahrenheit"),
    ("unit", "income", lambda t: -t["income"], "the opposite sign"),
    ("offset", "age", lambda t: t["age"] + 212, r"plus about 21[1-3]"),
    (
        "time",
        "joined",
        lambda t: t["joined"] + np.timedelta64(200, "D"),
        r"about (19|20)\d days later",
    ),
    (
        "missing",
        "income",
        lambda t: t["income"].mask(part(t, 0.5)),
        r"0% missing in train, (49|5[0-2])% in test",
    ),
    ("missing", "plan", lambda t: None, "100% in test"),
    (
        "placeholder",
        "income",
        lambda t: t["income"].mask(part(t, 0.6), -1),
        r"(59|6[0-2])% of test is -1, which is never",
    ),
    (
        "placeholder",
        "plan",
        lambda t: t["plan"].mask(part(t, 0.6), "unknown"),
        "of test is 'unknown'",
    ),
    ("labels", "plan", lambda t: " " + t["plan"].str.upper(), "another case or spacing"),
    ("labels", "plan", lambda t: t["plan"].mask(part(t, 0.5), "Team"), "lacks, such as 'Team'"),
    ("precision", "income", lambda t: t["income"].round(), "test has lost its decimals"),
    ("truncated", "plan", lambda t: t["plan"].str[:2], "stops at 2 characters"),
    ("spread", "age", lambda t: (t["age"] - 48.5) * 2.5 + 48.5, r"2.[456] times as wide"),
    (
        "relation",
        "spend",
        lambda t: t["spend"].sample(frac=1, random_state=0).to_numpy(),
        "no longer follows '(visits|spend)'",
    ),
    ("distribution", "age", lambda t: 18 + (t["age"] - 18) ** 3 // 3800, "percentiles are"),
    (
        "distribution",
        "plan",
        lambda t: t["plan"].mask(part(t, 0.6), "Pro"),
        r"'Pro' is 3\d% of train and 7\d% of test",
    ),
    ("unit", "income", lambda t: t["income"] * 37, "about 3[678] times"),
    ("frozen", "age", lambda t: 41, "one value only, 41"),
    ("frozen", "active", lambda t: True, "one value only, 'True'"),
]


@pytest.mark.parametrize(("kind", "column", "fault", "explanation"), FAULTS)
def test_each_cause_is_named_with_its_figures(kind, column, fault, explanation):
    train, test = customers(4000, 1), customers(3000, 2)
    (culprit,) = validate(train, test.assign(**{column: fault(test)})).culprits
    assert culprit.kind == kind
    assert culprit.column in ({"visits", "spend"} if kind == "relation" else {column})
    assert re.search(explanation, culprit.explanation), culprit.explanation
    assert culprit.remedy.startswith(("Drop", "Re-derive", "If the shift is real, reweight"))
    assert sum(culprit.histogram.test) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("change", "kind", "text"),
    [
        (lambda values: values * 60, "unit", "60 times"),
        # Undoing either of two drifts leaves the other, so neither is claimed.
        (lambda values: values + 2000, "distribution", "is missing in train"),
    ],
)
def test_more_gaps_than_usual_hide_no_other_change(train, test, change, kind, text):
    train["income"] = train["income"].mask(part(train, 0.1))
    test["income"] = change(test["income"].mask(part(test, 0.5)))
    (culprit,) = validate(train, test).culprits
    assert (culprit.kind, text in culprit.explanation) == (kind, True)


def test_a_date_points_to_time_column(train, test):
    (culprit,) = validate(
        train, test.assign(joined=test["joined"] + np.timedelta64(400, "D"))
    ).culprits
    assert "time_column='joined'" in culprit.remedy


def test_rare_text_appears_in_no_output(train, test):
    train["note"] = [f"secret word {n % 400}" for n in range(len(train))]
    test["note"] = [f"SECRET WORD {n % 400}" for n in range(len(test))]
    train["town"], test["town"] = "secretville", "Oslo"
    train.loc[10:, "town"] = "Bergen"
    result = validate(train, test)
    assert {culprit.column for culprit in result.culprits} == {"note", "town"}
    assert "Oslo" in str(result)
    assert "secret" not in (json.dumps(result.to_dict()) + str(result) + result.to_html()).lower()


@pytest.mark.parametrize("seed", range(5))
def test_no_edge_of_a_histogram_is_one_rows_own_extreme(seed):
    rng = np.random.default_rng(seed)
    train, test = (
        customers(50, seed + later).assign(
            born=np.datetime64("1940-01-01") + rng.integers(0, 12_000, 50) + later,
            salary=rng.normal(50_000 + 9 * later, 9000, 50).round(),
        )
        for later in (0, 9000)
    )
    shown = {culprit.column: culprit.histogram.edges for culprit in validate(train, test).culprits}
    assert all(re.fullmatch(r"\d{3}[05]-01-01", edge) for edge in shown["born"])
    assert all(edge.endswith(("000", "0,000")) or edge == "0" for edge in shown["salary"])


def test_rows_that_are_surely_told_apart_get_probabilities_near_0_and_1(train, test):
    sure = validate(train, test.assign(age=test["age"] + 100)).probabilities
    assert (sure.train[0] > 0.95, sure.test[-1] > 0.95) == (True, True)
    unsure = validate(train, test).probabilities
    assert min(sum(unsure.train[10:15]), sum(unsure.test[10:15])) > 0.95
