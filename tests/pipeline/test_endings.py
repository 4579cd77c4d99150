"""What an all-clear says of how the trouble ended."""

import pytest

from advval_dagster.pipeline.alerts.endings import Grounds, ending
from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.runs import GateResult
from advval_dagster.pipeline.evaluation import Diagnosis

FROZEN = {"defects": {"flag": "frozen"}}
LOOSER = {"settings": {"max_auc": "1f"}}


def decided(setting, column="flag", kind=None):
    return {
        "decisions": [{"setting": setting, "column": column, "day": "2027-03-01", "kind": kind}]
    }


def grounds(*columns, **diagnosis):
    diagnosis = Diagnosis(**{"has_history": True} | diagnosis)
    return Grounds(columns=list(columns), is_difference=True, diagnosis=diagnosis)


@pytest.mark.parametrize(
    ("before", "after", "opening"),
    [
        (FROZEN, {}, "Mended: what was wrong with 'flag'"),
        (FROZEN, decided("accept", kind="frozen"), "Accepted, not mended: a waiver covers 'flag'"),
        (FROZEN, decided("new_normal"), "Accepted, not mended: a new normal starts for 'flag'"),
        (FROZEN, decided("new_normal", "*"), "Accepted, not mended: a new normal"),
        (FROZEN, {"not_compared": ["flag"]}, "Accepted, not mended: the gate no longer compares"),
        # None of these could have let the defect through.
        (FROZEN, decided("accept"), "Mended"),
        (FROZEN, decided("new_normal", "other"), "Mended"),
        (FROZEN | decided("new_normal"), decided("new_normal"), "Mended"),
        (FROZEN, LOOSER, "Mended"),
        ({}, {}, "Drift that is now usual: 'flag' had no defect"),
        ({}, {"has_history": False}, "Mended"),
        ({}, decided("accept"), "Accepted, not mended: a waiver covers 'flag' until 2027-03-01."),
        ({}, LOOSER, "Accepted: 'flag' passed under changed settings (max_auc)."),
    ],
)
def test_it_tells_mended_from_accepted_and_usual(before, after, opening):
    assert ending(grounds("flag", **before), grounds(**after), False).startswith(opening)


@pytest.mark.parametrize("after", [decided("accept", "trip"), {"not_compared": ["trip"]}])
def test_a_nested_columns_name_stands_for_its_fields(after):
    assert ending(grounds("trip.fare"), grounds(**after), False).startswith("Accepted")


def test_a_broken_load_is_the_tables_defect():
    before = grounds(broken_load=True)
    assert ending(before, grounds(), False) == "Mended: what was wrong with the table is gone."
    assert ending(before, grounds(**decided("new_normal", "*")), False).startswith("Accepted")


def test_what_was_accepted_comes_before_what_was_mended():
    before = grounds("fare", "flag", defects={"fare": "unit", "flag": "frozen"})
    assert ending(before, grounds(**decided("accept", kind="frozen")), False) == (
        "Accepted, not mended: a waiver covers 'flag' until 2027-03-01. "
        "Mended: what was wrong with 'fare' is gone."
    )


def test_a_column_that_still_warns_is_not_called_mended():
    assert ending(grounds("flag", **FROZEN), grounds("flag"), False).startswith("Partly mended")


def test_an_incident_from_an_earlier_release_gets_no_guess():
    assert ending(None, grounds(), False) == ""


@pytest.mark.parametrize(("passes", "opening"), [("monday", "Mended"), (None, "Drift")])
def test_drift_that_a_rerun_of_its_partition_ends_was_mended(passes, opening):
    state, run = GateState(), {"gate": "gate", "backfill": None, "time": 0, "text": ""}
    run["partition"] = passes
    state.record(GateResult(run_id="1", level="failure", grounds=grounds("flag"), **run), None)
    change = state.record(GateResult(run_id="2", level="pass", grounds=grounds(), **run), None)
    assert change.ending.startswith(opening)
