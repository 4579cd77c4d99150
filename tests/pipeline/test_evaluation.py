import dagster as dg
from helpers import customers, in_cents

from advval_dagster import validate
from advval_dagster.pipeline.evaluation import LOAD_CHECK, MARK, Diagnosis, Record
from advval_dagster.result import CheckResult


def test_a_record_tells_a_defect_from_drift(train, test):
    broken = Diagnosis.of(validate(train, in_cents(test)))
    assert (broken.defects, broken.has_defect) == ({"income": "unit"}, True)
    drifted = validate(train, customers(3000, 2).query("age + index % 30 > 62"))
    assert (drifted.verdict, Diagnosis.of(drifted).has_defect) == ("fail", False)
    stored = dg.MetadataValue.json(Record(diagnosis=broken).model_dump())
    assert Record.of(dg.AssetCheckResult(passed=False, metadata={MARK: stored})).diagnosis == broken


def test_a_record_knows_the_settings_that_could_explain_a_pass(train, test):
    strict, loose = (
        Diagnosis.of(validate(train, test, max_auc=limit, ignore=["age"], threads=1))
        for limit in (0.7, 0.9)
    )
    assert (list(strict.settings), strict.settings == loose.settings) == (["max_auc"], False)
    assert "age" in strict.not_compared


def test_a_load_fault_is_a_defect_without_a_column(train, test):
    check = CheckResult(name=LOAD_CHECK, verdict="fail", decides=True, description="Doubled.")
    found = Diagnosis.of(validate(train, test).model_copy(update={"checks": (check,)}))
    assert (found.defects, found.has_defect) == ({}, True)
