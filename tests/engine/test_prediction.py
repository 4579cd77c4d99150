"""`prediction=`: a deployed model's logged output."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import deliveries, named
from scipy.special import expit, softmax
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

from advval_dagster import Assessment, InputError, assess, baseline, validate
from advval_dagster.cli.main import main

LOGGED = {"target": "late", "prediction": "score"}
FOLLOWS = "predictions_follow_features"


def scored(rows, seed, further=0.0):
    """The model is too sure of itself, and does not know that load says less of a far delivery."""
    frame = deliveries(rows, seed, further).drop(columns="minutes")
    odds = 4 * frame["load"] * expit(1 - 2 * frame["distance"])
    late = np.random.default_rng(seed + 100).random(rows) < expit(odds)
    return frame.assign(score=expit(5 * frame["load"]), late=late.astype(int))


def timed(rows, seed, further=0.0):
    frame = deliveries(rows, seed, further)
    return frame.assign(score=60 + 8 * frame["distance"] + 4 * frame["load"])


def check(result, name):
    return next(one for one in result.checks if one.name == name)


REFERENCE, TODAY, FURTHER = scored(3000, 1), scored(2000, 2), scored(2000, 3, further=1)


@pytest.fixture(scope="module")
def found():
    return assess(REFERENCE, FURTHER, **LOGGED)


def test_the_scores_are_the_logged_models_and_the_estimate_follows_the_shift(found):
    assert found.validation_score == pytest.approx(roc_auc_score(REFERENCE.late, REFERENCE.score))
    assert found.test_score == pytest.approx(roc_auc_score(FURTHER.late, FURTHER.score))
    miss = abs(found.expected_score - found.test_score)
    assert miss < (found.validation_score - found.test_score) / 4
    assert (found.source, found.scored_rows, found.score_check.verdict) == ("logged", 2000, "pass")
    assert Assessment.from_dict(found.to_dict()) == found


def test_neither_tests_labels_nor_the_threads_change_the_estimate(found):
    blind = assess(REFERENCE, FURTHER.drop(columns="late"), threads=1, **LOGGED)
    assert blind.expected_interval == found.expected_interval
    assert (blind.test_score, blind.scored_rows, blind.score_check.verdict) == (None, 0, "pass")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_references_score_is_of_all_of_its_rows(suffix, tmp_path):
    reference = REFERENCE.assign(
        late=REFERENCE["late"].map({0: "no", 1: "yes"}).mask(REFERENCE.index < 9)
    )
    getattr(reference, f"to_{suffix}")(tmp_path / f"reference.{suffix}", index=False)
    found = assess(
        tmp_path / f"reference.{suffix}", TODAY.drop(columns="late"), max_rows=300, **LOGGED
    )
    assert found.validation_score == pytest.approx(
        roc_auc_score(REFERENCE.late[9:], REFERENCE.score[9:])
    )


def test_a_shift_that_only_a_combination_of_columns_shows_is_followed():
    def sales(rows, seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["age", "size"])
        frame, is_hard = frame.eval("score = age + size"), frame["age"] * frame["size"] > 0
        return frame.assign(price=frame["score"] + rng.normal(0, 1 + is_hard)), is_hard

    (reference, _), (today, is_hard) = sales(5000, 1), sales(5000, 2)
    today = today[~is_hard | (today.index % 3 == 0)]
    found = assess(reference, today, target="price", prediction="score")
    assert found.expected_score == pytest.approx(found.test_score, rel=0.04)


def test_other_entities_are_no_lack_of_overlap(rng):
    def visits(first):
        own = scored(60, first).assign(patient=range(first, first + 60))
        own[[f"gene{at}" for at in range(15)]] = rng.normal(size=(60, 15))
        return own.loc[own.index.repeat(20)]

    assert assess(visits(1), visits(100), group="patient", **LOGGED).cannot_know is None


def test_a_baseline_stands_in_for_the_reference():
    found = assess(baseline(scored(15_000, 1), **LOGGED), TODAY, **LOGGED)
    assert found.expected_score == pytest.approx(found.test_score, abs=0.02)


def test_a_small_corner_of_a_large_reference_is_enough():
    later = scored(60_000, 2)
    found = assess(scored(10_000, 1), later[later["distance"] > 1.85], **LOGGED)
    low, high = found.expected_interval
    assert low < found.test_score < high < found.validation_score


def test_validate_gives_the_same_check(found):
    assert check(validate(REFERENCE, FURTHER, **LOGGED), "score_as_expected") == found.score_check


def test_a_broken_model_scores_as_chance_does():
    broken = (one.assign(score=expit(one["distance"] ** 2 - 1)) for one in (REFERENCE, TODAY))
    assert assess(*broken, **LOGGED).expected_score == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "scoring", [None, "r2", "neg_root_mean_squared_error", "neg_mean_squared_log_error"]
)
def test_an_amount_with_any_scorer(scoring):
    reference, today = timed(2000, 1), timed(1500, 2, further=1)
    found = assess(reference, today, target="minutes", prediction="score", scoring=scoring)
    miss = abs(found.expected_score - found.test_score)
    assert miss < abs(found.validation_score - found.test_score) / 2
    if scoring is None:
        assert -found.test_score == pytest.approx(mean_absolute_error(today.minutes, today.score))


def test_one_column_for_a_rating_is_an_amount():
    sides = (
        timed(500, seed).eval("minutes = minutes // 10\nscore = score / 10") for seed in (1, 2)
    )
    assert assess(*sides, target="minutes", prediction="score").scoring == "neg_mean_absolute_error"


@pytest.mark.parametrize("classes", [["early", "late", "lost"], [10, 2, 3]])
def test_several_classes_each_have_a_column(classes, tmp_path):
    def logged(rows, seed):
        frame = deliveries(rows, seed).drop(columns="minutes")
        chances = softmax(2 * np.c_[frame["distance"], frame["load"], np.zeros(rows)], axis=1)
        drawn = (chances.cumsum(axis=1) < np.random.default_rng(0).random((rows, 1))).sum(axis=1)
        frame[["a", "b", "c"]] = chances
        return frame.assign(fate=np.take(classes, drawn))

    logged(1000, 1).to_csv(tmp_path / "reference.csv", index=False)
    today, columns = logged(1000, 2), dict(zip(classes, "abc", strict=True))
    found = assess(tmp_path / "reference.csv", today, target="fate", prediction=columns)
    said = np.take(classes, today[["a", "b", "c"]].to_numpy().argmax(axis=1))
    assert found.test_score == pytest.approx(accuracy_score(today["fate"], said))
    assert found.expected_score == pytest.approx(found.test_score, abs=0.04)
    with pytest.raises(InputError, match=r"3 classes .* for 2 of them"):
        assess(logged(300, 1), today, target="fate", prediction=dict(list(columns.items())[:2]))


@pytest.mark.parametrize("logged", [True, False])
def test_flipped_labels_warn(logged, rng):
    today = TODAY.assign(late=TODAY["late"] ^ (rng.random(len(TODAY)) < 0.15))
    options = LOGGED if logged else {"target": "late", "ignore": "score"}
    found = assess(REFERENCE, today, **options)
    assert (found.score_check.verdict, found.result.verdict) == ("warn", "pass")
    assert "Its real score there is only" in str(found).splitlines()[0]


def test_the_rows_that_have_labels_are_set_beside_their_own_interval():
    """The far deliveries, which are harder, got their labels first."""
    today = TODAY.assign(late=TODAY["late"].where(TODAY["distance"] > 0.5))
    found = assess(REFERENCE, today, **LOGGED)
    labelled = today.dropna()
    assert found.test_score == pytest.approx(roc_auc_score(labelled.late, labelled.score))
    assert found.test_score < found.expected_interval[0]
    assert (found.scored_rows, found.score_check.verdict) == (len(labelled), "pass")
    assert f"the {len(labelled)} of test's 2,000 rows that have a label" in str(found)


def test_a_fall_in_the_expected_score_warns_before_labels_come():
    blind = FURTHER.drop(columns="late")
    strict, lenient = (assess(REFERENCE, blind, max_score_drop=d, **LOGGED) for d in (0.03, 0.3))
    assert (strict.score_check.verdict, lenient.score_check.verdict) == ("warn", "pass")


@pytest.mark.parametrize(
    ("today", "why"),
    [
        (scored(500, 2, further=6), "hardly overlap"),
        (TODAY.assign(load=-999.0), "defect in 'load'"),
    ],
)
def test_a_limit_that_cannot_be_judged_does_not_pass(today, why):
    found = assess(REFERENCE, today.drop(columns="late"), max_score_drop=0.05, **LOGGED)
    assert why in found.cannot_know
    assert found.score_check.verdict == "warn"
    assert "score" not in named(found.result)


def test_a_column_that_says_nothing_of_the_target_may_lie_beyond_train(rng):
    reference = REFERENCE.assign(build=rng.normal(0, 1, len(REFERENCE)))
    found = assess(reference, TODAY.assign(build=rng.normal(3.5, 1, len(TODAY))), **LOGGED)
    assert found.expected_score == pytest.approx(found.test_score, abs=0.03)


def test_past_periods_correct_for_a_model_that_ages():
    days = [timed(150, day).assign(day=day).eval("minutes = minutes + day") for day in range(16)]
    options = {"target": "minutes", "prediction": "score", "time_column": "day"}
    found = assess(pd.concat(days[:-1]), days[-1], **options)
    assert found.backtest.correction < -1
    assert found.score_check.verdict == "pass"


FAULTS = {
    "wrong rows": (lambda score: score.to_numpy()[::-1], "relation"),
    "some wrong rows": (lambda score: np.r_[score[:400][::-1], score[400:]], "relation"),
    "the other class": (lambda score: 1 - score, "relation"),
    "another calibration": (lambda score: score**3, "distribution"),
    "per cent": (lambda score: score * 100, "relation"),
    "a fallback": (lambda score: 0.37, "frozen"),
}


@pytest.mark.parametrize("today", [TODAY, FURTHER], ids=["alone", "beside drift"])
@pytest.mark.parametrize("fault", FAULTS)
def test_predictions_that_left_the_features_are_a_defect(fault, today):
    change, kind = FAULTS[fault]
    broken = today.assign(score=change(today["score"])).drop(columns="late")
    result = validate(REFERENCE, broken, on_drift="warn", **LOGGED)
    culprit = result.culprits[0]
    assert (result.verdict, culprit.column, culprit.defect) == ("fail", "score", True)
    assert culprit.kind == kind
    assert "score" not in [one.column for one in result.importances]


@pytest.mark.parametrize(("value", "kind"), [(np.nan, "missing"), (-1.0, "placeholder")])
def test_rows_that_the_model_did_not_score_are_a_defect(value, kind):
    today = TODAY.assign(score=TODAY["score"].mask(TODAY.index < 100, value))
    found = assess(REFERENCE, today, **LOGGED)
    assert [(one.column, one.kind) for one in found.result.culprits] == [("score", kind)]
    assert (found.result.verdict, found.scored_rows) == ("fail", len(today) - 100)


def test_predictions_that_moved_with_the_features_are_not_blamed():
    result = validate(timed(4000, 1), timed(4000, 2, 1.5), target="minutes", prediction="score")
    assert (named(result), check(result, FOLLOWS).verdict) == (["distance"], "pass")
    assert result.target_leaks == ()


def test_predictions_from_an_input_that_the_table_lacks_only_warn():
    sides = timed(2000, 1), timed(2000, 2, further=0.5)
    result = validate(*sides, prediction="score", ignore=["distance", "minutes"])
    assert (result.verdict, result.culprits[0].defect) == ("warn", False)


@pytest.mark.parametrize(
    "way_on",
    [
        {"accept": {"score": {"until": "2999-01-01", "kind": "relation"}}},
        {"new_normal": {"score": "2027-01-07"}},
        {"ignore": "score"},
    ],
)
def test_a_new_model_has_a_way_on(way_on):
    days = [scored(200, day).assign(day=pd.Timestamp(2027, 1, day)) for day in range(1, 10)]
    days[6:] = [day.assign(score=expit(day["distance"])) for day in days[6:]]
    options = {"prediction": "score", "time_column": "day"}
    sides = pd.concat(days[:-1]), days[-1]
    assert validate(pd.concat(days[:6]), days[6], **options).verdict == "fail"
    assert validate(*sides, **options | way_on).verdict == "pass"


@pytest.mark.parametrize(
    ("today", "options", "message"),
    [
        (TODAY, {"prediction": "scor"}, "Did you mean 'score'"),
        (TODAY.drop(columns="score"), {}, "Only train has 'score'"),
        (TODAY, {"prediction": "load"}, "must name probabilities"),
        (TODAY, {"prediction": "depot"}, "0 rows with both a label and a number"),
        (TODAY, {"prediction": "late"}, "cannot be the prediction too"),
        (TODAY, {"prediction": ["score"]}, "give one column's name"),
        (TODAY, {"model": object()}, "only one of the two"),
    ],
)
def test_mistakes_are_explained(today, options, message):
    with pytest.raises(InputError, match=message):
        assess(REFERENCE[:300], today[:300], **LOGGED | options)


def test_the_shell_takes_a_column_or_one_for_each_class(found, tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("reference.parquet", "today.parquet")]
    for side, path in zip((REFERENCE, FURTHER), paths, strict=True):
        side.assign(other=1 - side["score"]).to_parquet(path)
    for flags in (["score", "--ignore", "other"], ["0=other", "1=score"]):
        flags += ["--target", "late", "--max-score-drop", "0.03", "--json"]
        assert main(["assess", *paths, "--prediction", *flags]) == 0
        printed = Assessment.from_dict(json.loads(capsys.readouterr().out))
        assert printed.expected_score == pytest.approx(found.expected_score)
        assert printed.score_check.verdict == "warn"
