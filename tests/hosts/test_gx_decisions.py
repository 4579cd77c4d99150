from datetime import date

import great_expectations as gx
import pandas as pd

from advval_dagster.gx import ExpectTableToBeIndistinguishableFrom


def test_a_saved_suite_keeps_its_decisions(files):
    expectation = ExpectTableToBeIndistinguishableFrom(
        reference=files / "train.csv",
        time_column="joined",
        accept={"age": {"until": date(2999, 1, 1), "kind": "frozen"}, "plan": "2999-01-02"},
        new_normal={"income": date(2020, 1, 1)},
    )
    saving = gx.get_context(mode="file", project_root_dir=files)
    saving.suites.add(gx.ExpectationSuite("splits", [expectation]))
    context = gx.get_context(mode="file", project_root_dir=files)
    batch = context.data_sources.pandas_default.read_dataframe(pd.read_csv(files / "clean.csv"))
    (outcome,) = batch.validate(context.suites.get("splits")).results
    settings = outcome.result["details"]["result"]["settings"]
    assert (settings["accept"], settings["new_normal"]) == (
        {"age": {"until": "2999-01-01", "kind": "frozen"}, "plan": "2999-01-02"},
        {"income": "2020-01-01"},
    )
