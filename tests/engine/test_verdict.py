import json
import threading
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import BIN, ROOT, customers, in_cents, named, run
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from advval_dagster import InputError, Result, Settings, validate


def gaussians(rng, rows, width):
    return [pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("f") for _ in "ab"]


def test_a_clean_split_passes(train, test):
    result = validate(train, test, target="churned")
    assert (result.verdict, result.culprits, result.threshold) == ("pass", (), 0.65)
    assert result.auc_interval[0] < 0.5 < result.auc_interval[1]
    assert {entry.column for entry in result.importances} == set(train) - {"churned"}


@pytest.mark.parametrize(("shift", "auc", "verdict"), [(0.36, 0.6, "warn"), (0.954, 0.75, "fail")])
def test_the_auc_is_near_the_best_possible(rng, shift, auc, verdict):
    train, test = gaussians(rng, 6000, 10)
    result = validate(train, test.assign(f3=test["f3"] + shift))
    assert (result.verdict, named(result)) == (verdict, ["f3"])
    assert result.auc == pytest.approx(auc, abs=0.02)
    assert result.importances[0].column == "f3"
    assert result.importances[0].importance == pytest.approx(auc - 0.5, abs=0.04)


def test_faults_that_hide_each_other_are_all_named(train, test):
    broken = in_cents(test).assign(plan=test["plan"].str.upper(), age=test["age"] + 30)
    result = validate(train, broken)
    assert sorted(named(result)) == ["age", "income", "plan"]
    assert [culprit.auc_without > 0.65 for culprit in result.culprits] == [True, True, False]
    assert result.settled


def test_many_small_moves_stop_the_search(rng):
    train, test = gaussians(rng, 5000, 30)
    result = validate(train, test + 0.174)
    assert result.auc == pytest.approx(0.75, abs=0.03)
    assert (len(result.culprits), result.settled) == (8, False)
    assert "stopped after 8 columns" in str(result)


def test_many_plain_faults_are_all_named(rng):
    train, test = gaussians(rng, 400, 14)
    test.iloc[:, :12] += 5
    assert sorted(named(validate(train, test))) == sorted(train.columns[:12])


def test_a_change_in_the_joint_alone_is_found(rng):
    train, test = gaussians(rng, 3000, 12)
    result = validate(train, test.assign(f7=test["f7"].abs() * np.sign(test["f3"])))
    assert result.auc == pytest.approx(0.75, abs=0.03)
    assert named(result) in (["f3"], ["f7"])


def test_a_bad_join_of_two_label_columns_is_found(rng):
    def shops():
        shop = rng.integers(0, 200, 3000)
        return pd.DataFrame(
            {
                "shop": [f"s{n}" for n in shop],
                "region": [f"r{n * 7 % 30}" for n in shop],
                "x": rng.random(3000),
            }
        )

    train, test = shops(), shops()
    result = validate(train, test.assign(region=rng.permutation(test["region"])))
    assert result.verdict == "fail"
    assert [culprit.kind for culprit in result.culprits] == ["relation"]


def test_the_sample_covers_a_sorted_table():
    train, test = customers(5000, 1), customers(50_000, 2)
    test.loc[25_000:, "income"] = -1
    result = validate(train, test, max_rows=2000)
    assert result.auc == pytest.approx(0.75, abs=0.03)
    assert (result.rows.test, result.rows.test_sampled) == (50_000, 2000)


def test_a_small_sample_raises_only_the_default_threshold(train, test):
    result = validate(train.head(50), test.head(50))
    assert result.threshold > 0.7
    assert "50 independent rows" in result.threshold_reason
    assert validate(train.head(50), test.head(50), max_auc=0.6).threshold == 0.6


def test_max_auc_holds_to_the_letter(train, test):
    shifted = test.assign(age=test["age"] + 20)
    auc = validate(train, shifted).auc
    assert validate(train, shifted, max_auc=auc).verdict == "warn"
    assert validate(train, shifted, Settings(max_auc=auc - 1e-9)).verdict == "fail"


@pytest.mark.parametrize(("rows", "width"), [(900, 40), (3000, 200)], ids=["folds", "XGBoost"])
def test_the_result_is_the_same_on_any_number_of_threads(rng, monkeypatch, rows, width):
    train, test = gaussians(rng, rows, width)
    test["f0"] += 0.8
    used, update = set(), xgboost.Booster.update

    def noted(booster, *arguments):
        nthread = json.loads(booster.save_config())["learner"]["generic_param"]["nthread"]
        used.add((threading.current_thread() is threading.main_thread(), nthread))
        update(booster, *arguments)

    monkeypatch.setattr(xgboost.Booster, "update", noted)
    single = validate(train, test, threads=1)
    assert used == {(True, "1")}
    assert single == validate(train, test, threads=8) != validate(train, test, seed=1)
    assert len(used) > 1


def test_clean_splits_seldom_raise_an_alarm():
    results = [
        validate(customers(rows, 2 * seed), customers(rows, 2 * seed + 1))
        for seed, rows in enumerate([60, 200, 1200] * 50)
    ]
    assert [result.verdict for result in results].count("pass") >= 149
    assert sum(result.p_value < 0.05 for result in results) <= 12
    assert sum(low <= 0.5 <= high for low, high in (r.auc_interval for r in results)) >= 138


@pytest.mark.parametrize("classifier", ["random_forest", LogisticRegression(), LinearSVC()])
def test_a_second_opinion(train, test, classifier):
    assert validate(train, test, classifier=classifier).verdict == "pass"
    result = validate(train, in_cents(test), classifier=classifier)
    assert (result.verdict, named(result)) == ("fail", ["income"])
    assert result == validate(train, in_cents(test), classifier=classifier)
    assert not hasattr(classifier, "coef_")
    json.dumps(result.to_dict())


def test_a_waiver_holds_until_its_date_for_its_column_and_for_drift_alone(train, test):
    richer, waiver = test.assign(income=test["income"] + 2000), {"income": "2999-01-01"}
    waived = validate(train, richer, accept=waiver)
    assert waived.verdict == "pass"
    assert [(w.column, w.until, w.expired) for w in waived.waivers] == [
        ("income", date(2999, 1, 1), False)
    ]
    assert named(validate(train, richer.assign(age=0), accept=waiver)) == ["age"]
    for broken in (in_cents(test), test.assign(income=None)):
        result = validate(train, broken, accept=waiver)
        assert (result.verdict, named(result)) == ("fail", ["income"])
    lapsed = validate(train, richer, accept={"income": "2020-01-01"})
    assert (named(lapsed), lapsed.waivers[0].expired) == (["income"], True)


def test_on_drift_lets_only_defects_fail(train, test):
    older = validate(train, test.assign(age=test["age"] + 40), on_drift="warn")
    assert (older.verdict, named(older), older.auc > older.threshold) == ("warn", ["age"], True)
    assert "no defect is proven" in str(older)
    assert validate(train, in_cents(test), on_drift="warn", max_auc=1).verdict == "fail"


def test_only_features_are_compared(train, test):
    result = validate(train, in_cents(test).drop(columns="plan"), features=["age", "visits"])
    assert result.verdict == "pass"
    assert {entry.column for entry in result.set_aside} == set(train) - {"age", "visits"}


def test_one_error_lists_every_problem(train, test):
    with pytest.raises(InputError) as caught:
        validate(train, test.head(8).drop(columns="plan"), target="churn", group="plan")
    assert len(caught.value.problems) == 3
    for text in ("test has 8 rows", "Only train has 'plan'", "Did you mean 'churned'?"):
        assert text in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"max_auc": 65}, "less than or equal to 1"),
        ({"max_acu": 0.7}, "Use max_auc"),
        ({"max_auc": 0.6, "warn_auc": 0.7}, "warn_auc is above"),
        ({"keep": "age", "ignore": "age"}, "both kept and left out"),
        ({"classifier": "forest"}, "random_forest"),
        ({"classifier": LogisticRegression}, "Pass an instance"),
        ({"accept": {"age": "soon"}}, "valid date"),
        ({"features": []}, "No column is left"),
        ({"group": "plan"}, "only 3 values of 'plan'"),
        ({"time_column": "plan"}, "no clear date"),
    ],
)
def test_a_bad_setting_is_refused(train, test, settings, text):
    with pytest.raises(InputError, match=text):
        validate(train, test, **settings)


def test_a_table_of_nothing_never_passes():
    empty = pd.DataFrame({"x": [None] * 100, "id": range(100)})
    with pytest.raises(InputError, match="No column is left"):
        validate(empty, empty)


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


def test_a_stored_result_of_format_2_opens_whole():
    stored = json.loads((ROOT / "tests/stored/result_2.json").read_text())
    result = Result.from_dict(stored)
    assert holds(result.to_dict(), stored)
    assert result.culprits[0].where.values == ("a",)
    assert "price" in result.to_html()


def test_a_stored_result_of_format_1_opens_whole():
    stored = json.loads((ROOT / "tests/stored/result_1.json").read_text())
    result = Result.from_dict(stored)
    assert holds(result.to_dict(), stored | {"format": 2})
    assert [(check.name, check.verdict, check.columns) for check in result.checks] == [
        ("auc_below_threshold", "fail", ("income", "age")),
        ("no_shared_rows", "pass", ()),
        ("no_new_gaps", "warn", ("age",)),
        ("no_target_leak", "pass", ()),
    ]
    assert "income" in result.to_html()
    with pytest.raises(InputError, match="format"):
        Result.from_dict(stored | {"format": 99})


def test_importing_loads_no_heavy_library():
    heavy = "{'dagster', 'xgboost', 'matplotlib', 'great_expectations', 'airflow'}"
    assert (
        run(
            BIN / "python", "-c", f"import sys, advval_dagster; print({heavy} & set(sys.modules))"
        ).stdout
        == "set()\n"
    )


def test_three_flags_that_differ_only_together_are_found(rng):
    train, test = (pd.DataFrame(rng.integers(0, 2, (3000, 6))) for _ in "ab")
    result = validate(
        train, test.assign(x=test[0] ^ test[1]).drop(columns=2).rename(columns={"x": 2})
    )
    assert result.auc == pytest.approx(0.75, abs=0.03)
    assert named(result) in (["0"], ["1"], ["2"])
