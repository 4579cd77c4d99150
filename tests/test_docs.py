"""The manual's examples run, and its reference is the code's."""

import re

import apprise
import duckdb
import pytest
from helpers import BIN, ROOT, customers, fenced, run

from advval_dagster.result import Culprit, Periods, Result
from advval_dagster.settings import plain_fields

README_SETUP = """
import dagster as dg, pandas as pd
@dg.asset
def train_split() -> pd.DataFrame: return pd.read_parquet("train.parquet")
@dg.asset
def test_split() -> pd.DataFrame: return pd.read_parquet("test.parquet")
model = dg.asset(name="model", deps=[train_split])(lambda: 1)
"""
DBT_CHECK = """
import duckdb

def made():
    ran = defs.resolve_job_def("adversarial_check_job").execute_in_process(raise_on_error=False)
    assets = {event.asset_key.path[-1] for event in ran.get_asset_materialization_events()}
    with duckdb.connect("warehouse.duckdb") as warehouse:
        built = ("features",) in warehouse.sql("SHOW TABLES").fetchall()
        warehouse.sql("UPDATE customers SET income = income / 100 WHERE customer_id % 5 = 0")
    return ran, assets - {"adversarial_check"}, built

ran, assets, built = made()
assert (assets, built) == ({"train_split", "test_split"}, False)
assert "'income' (unit)" in str(ran.get_step_failure_events()[0].step_failure_data.error)
ran, assets, built = made()
assert (assets, built) == ({"train_split", "test_split", "features", "model"}, True)
"""
RETRAINING_CHECK = """
job = defs.resolve_job_def("adversarial_check_job")
assert job.execute_in_process().output_for_node("model").n_features_in_ == 3
pd.read_parquet("test.parquet").eval("income = income * 100").to_parquet("test.parquet")
(failure,) = job.execute_in_process(raise_on_error=False).get_step_failure_events()
print(failure.step_failure_data.error.message)
"""
SERVING_CHECK = """
assert job.execute_in_process(partition_key="2013-05-14").output_for_node("predictions") > 200
(failure,) = run.get_step_failure_events()
print(failure.step_failure_data.error.message)
"""
BASELINE_CHECK = """
job, instance = defs.resolve_implicit_global_asset_job_def(), dg.DagsterInstance.ephemeral()
*earlier, last = days.get_partition_keys()[6:14]
stored = [departures.key, dg.AssetKey("departures_baseline")]
for key in earlier:
    job.execute_in_process(partition_key=key, instance=instance, asset_selection=stored)
checks = job.execute_in_process(partition_key=last, instance=instance).get_asset_check_evaluations()
assert all(check.passed for check in checks)
assert "no_shared_rows" not in [check.check_name for check in checks]
"""
AIRFLOW_CHECK = """
from types import SimpleNamespace
gate.render_template_fields({"var": {"value": {"splits": "."}}})
gate.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: None)})
assert "PASS" in open("report.html").read()
"""
PAGES = {
    "README.md": (
        README_SETUP,
        "assert "
        "defs.resolve_implicit_global_asset_job_def().execute_in_process().get_asset_check_evaluations()",
    ),
    "docs/warehouses.md": ("", "assert result.rows.train == 2000"),
    "docs/dagster.md": ("", "assert {key.asset_key for key in daily.check_keys} == {serving.key}"),
    "docs/nested.md": ("", "assert result.verdict == 'fail'"),
    "docs/python.md": ("", "assert len(fit.weights) == 2000"),
    "docs/rows.md": ("", "assert len(sound) == 975"),
    "docs/baselines.md": ("", BASELINE_CHECK),
    "docs/retraining.md": ("", RETRAINING_CHECK),
    "docs/serving.md": ("", SERVING_CHECK),
    "docs/score-gap.md": ("", "assert len(validation_rows) == 1000"),
    "docs/assess.md": ("", "assert found.expected_score and score.assets"),
    "docs/monitoring.md": (
        "",
        "assert retrained.output_for_node('next_model').n_features_in_ == 2",
    ),
    "docs/great-expectations.md": (
        "",
        README_SETUP + "assert dg.materialize([train_split, test_split, *gate.assets]).success",
    ),
    "docs/airflow.md": ("", AIRFLOW_CHECK),
}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_python_runs(page, tmp_path, train, test):
    train.to_parquet(tmp_path / "train.parquet")
    test.to_parquet(tmp_path / "test.parquet")
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        shop.sql("CREATE TABLE train AS FROM train; CREATE TABLE test AS FROM test")
    run_python(page, *PAGES[page], tmp_path)


def test_the_gate_stops_a_dbt_model_and_the_training(tmp_path):
    (tmp_path / "models").mkdir()
    page = (ROOT / "docs/dbt.md").read_text()
    for name, text in re.findall(r"```(?:yaml|sql)\n(?:#|--) (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    rows = customers(60_000, 1).assign(customer_id=range(60_000))
    rows.loc[::5, "income"] *= 100
    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        warehouse.from_df(rows).create("customers")
    parsed = run("dbt", "parse", cwd=tmp_path)
    assert parsed.returncode == 0, parsed.stdout
    run_python("docs/dbt.md", "", DBT_CHECK, tmp_path)


def run_python(page, before, after, folder):
    program = "\n".join([before, *fenced(page, "python"), after])
    ran = run(BIN / "python", "-c", program, cwd=folder, AIRFLOW_HOME=str(folder))
    assert ran.returncode == 0, ran.stderr[-3000:]
    if page != "README.md":  # its message is the example's
        assert [text for text in fenced(page, "text") if text.strip() not in ran.stdout] == []


def test_the_reference_lists_every_setting_and_field():
    settings, python = ((ROOT / "docs" / page).read_text() for page in ("settings.md", "python.md"))
    listed = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", settings, re.MULTILINE)
    assert listed == [(name, field.description) for name, field in plain_fields().items()]
    fields = [*Result.model_fields, *Culprit.model_fields, *Periods.model_fields]
    assert [name for name in fields if f"`{name}`" not in python] == []


def test_links_within_the_manual_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_apprise_knows_the_manuals_slack_address():
    url = re.search(r'ADVVAL_ALERT_URLS="(.*)"', (ROOT / "docs/retraining.md").read_text())[1]
    assert apprise.Apprise.instantiate(url).service_name == "Slack"
