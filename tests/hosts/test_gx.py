import sqlite3

import great_expectations as gx
import pandas as pd
import pytest
import sqlalchemy as sa
from helpers import AWKWARD_NAMES, BIN, customers, in_cents, named, run
from servers import database_url

from advval_dagster import Result, validate
from advval_dagster.gx import ExpectTableToBeIndistinguishableFrom

RUN_CHECKPOINT = """
import great_expectations as gx
import advval_dagster.gx

context = gx.get_context(mode="file", project_root_dir=".")
print(context.checkpoints.get("nightly").run().success)
"""


def judged(frame, **arguments):
    asset = (
        gx.get_context(mode="ephemeral")
        .data_sources.add_pandas("frames")
        .add_dataframe_asset("test")
    )
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    return batch.validate(ExpectTableToBeIndistinguishableFrom(**arguments))


def test_a_pandas_batch(files, test):
    reference = files / "train.csv"
    assert judged(test, reference=reference).success
    assert not judged(in_cents(test), reference=reference).success
    older = test.assign(age=test["age"] + 40)
    assert judged(older, reference=reference, accept={"age": "2999-01-01"}).success


def test_what_cannot_be_evaluated_is_no_success(files, test):
    for frame, reference in ((test.head(3), "train.csv"), (test, "gone.csv")):
        outcome = judged(frame, reference=files / reference)
        assert (outcome.success, outcome.result["details"]["summary"][:18]) == (
            False,
            "Could not evaluate",
        )
    with pytest.raises(ValueError, match="max_auc"):
        ExpectTableToBeIndistinguishableFrom(reference="train.csv", max_auc=3)


@pytest.mark.parametrize("as_query", [False, True])
def test_a_sql_batch_is_sampled_in_the_database(files, as_query):
    test = customers(20_000, 2)
    test.loc[10_000:, "income"] = -1
    with sqlite3.connect(files / "store.db") as connection:
        test.to_sql("serving", connection, index=False)
    source = gx.get_context(mode="ephemeral").data_sources.add_sqlite(
        "store", connection_string=f"sqlite:///{files}/store.db"
    )
    asset = (
        source.add_query_asset("rows", "SELECT * FROM serving")
        if as_query
        else source.add_table_asset("rows", "serving")
    )
    batch, fetched = asset.add_batch_definition_whole_table("all").get_batch(), []

    def count_rows(connection, cursor, *_):
        cursor.row_factory = lambda _, row: fetched.append(row) or row

    sa.event.listen(sa.Engine, "before_cursor_execute", count_rows)
    try:
        outcome = batch.validate(
            ExpectTableToBeIndistinguishableFrom(reference=files / "train.csv", max_rows=1500)
        )
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", count_rows)
    result = Result.from_dict(outcome.result["details"]["result"])
    assert (named(result), result.rows.test, result.auc) == (
        ["income"],
        20_000,
        pytest.approx(0.75, abs=0.03),
    )
    # The search of every row adds a line of aggregates for each of the 3 plans on each of 365 days.
    assert (outcome.success, 1500 <= len(fetched) < 1600 + 3 * 365) == (False, True)


def test_a_sorted_batch_in_postgresql_is_sampled_evenly(files):
    url, test = database_url("postgres"), customers(6000, 2)
    test.loc[3000:, "income"] = -1
    test.to_sql("serving", sa.create_engine(url, poolclass=sa.NullPool), index=False)
    source = gx.get_context(mode="ephemeral").data_sources.add_postgres("pg", connection_string=url)
    batches = source.add_table_asset("rows", "serving").add_batch_definition_whole_table("all")
    expectation = ExpectTableToBeIndistinguishableFrom(reference=files / "train.csv", max_rows=900)
    observed = batches.get_batch().validate(expectation).result["observed_value"]
    assert observed == pytest.approx(0.75, abs=0.03)


def test_a_sql_batch_keeps_the_names_that_the_database_stores(files, monkeypatch):
    """As with Snowflake and Oracle, SQLAlchemy here gives upper-case names in lower case."""
    with sqlite3.connect(files / "store.db") as connection:
        for name, rows in (("train", customers(900, 1)), ("serving", in_cents(customers(700, 2)))):
            rows.rename(columns=str.upper).to_sql(name, connection, index=False)
    source = gx.get_context(mode="ephemeral").data_sources.add_sqlite(
        "store", connection_string=f"sqlite:///{files}/store.db"
    )
    asset = source.add_table_asset("rows", "serving")
    batch = asset.add_batch_definition_whole_table("all").get_batch()
    monkeypatch.setattr(type(source.get_engine().dialect), "requires_name_normalize", True)
    monkeypatch.setenv("STORE_URL", f"sqlite://{files}/store.db")
    outcome = batch.validate(ExpectTableToBeIndistinguishableFrom(reference="${STORE_URL}#train"))
    assert named(Result.from_dict(outcome.result["details"]["result"])) == ["INCOME"]


def test_a_saved_checkpoint_runs_elsewhere_and_builds_data_docs(files, browser):
    for name in ("train.csv", "broken.csv"):
        pd.read_csv(files / name).rename(columns={"income": " ".join(AWKWARD_NAMES)}).to_csv(
            files / name, index=False
        )
    context = gx.get_context(mode="file", project_root_dir=files)
    asset = context.data_sources.add_pandas("files").add_csv_asset("test", files / "broken.csv")
    expectation = ExpectTableToBeIndistinguishableFrom(
        reference=files / "train.csv", max_auc=0.7, accept={"age": "2999-01-01"}
    )
    suite = context.suites.add(gx.ExpectationSuite("splits", [expectation]))
    validation = gx.ValidationDefinition(
        name="test", data=asset.add_batch_definition_whole_dataframe("all"), suite=suite
    )
    context.checkpoints.add(
        gx.Checkpoint(
            name="nightly",
            validation_definitions=[context.validation_definitions.add(validation)],
            actions=[gx.checkpoint.UpdateDataDocsAction(name="docs")],
        )
    )

    ran = run(BIN / "python", "-c", RUN_CHECKPOINT, cwd=files)
    assert ran.stdout.strip() == "False", ran.stderr
    auc = validate(files / "train.csv", files / "broken.csv", ignore=["age"]).auc
    page = browser.new_page(offline=True)
    page.goto(next(files.glob("gx/uncommitted/data_docs/*/validations/**/*.html")).as_uri())
    for text in (
        f"1 column to blame; AUC {auc:.3f}",
        "fails above 0.7",
        f"'{' '.join(AWKWARD_NAMES)}' (unit)",
        "'age' is accepted",
    ):
        assert text in page.inner_text("body")
