"""The manual's examples run, and its reference is the code's."""

import re

import apprise
import duckdb
import pytest
from helpers import BIN, ROOT, customers, run

from advval_dagster import Result
from advval_dagster.settings import plain_fields

README_SETUP = """
import dagster as dg, pandas as pd
train_split = dg.asset(name="train_split")(lambda: pd.read_parquet("train.parquet"))
test_split = dg.asset(name="test_split")(lambda: pd.read_parquet("test.parquet"))
model = dg.asset(name="model", deps=[train_split])(lambda: 1)
"""
GUIDE_CHECK = """
ran = defs.resolve_job_def("adversarial_check_job").execute_in_process()
drawn = ran.output_for_node("train_sample")["customer_id"]
assert 10_000 < len(drawn) < 21_000 and abs(drawn.mean() - 100_000) < 2000
assert ran.asset_materializations_for_node("model")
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
    "docs/guide.md": ("", GUIDE_CHECK),
    "docs/dagster.md": ("", "assert {key.asset_key for key in daily.check_keys} == {serving.key}"),
    "docs/python.md": ("", "assert len(validation_rows) == 200"),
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
    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        for name, first, rows in (("train", 0, 200_000), ("test", 200_000, 50_000)):
            warehouse.from_df(
                customers(rows, first).assign(customer_id=range(first, first + rows))
            ).create(name)
    before, after = PAGES[page]
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    ran = run(
        BIN / "python",
        "-c",
        "\n".join([before, *blocks, after]),
        cwd=tmp_path,
        AIRFLOW_HOME=str(tmp_path),
    )
    assert ran.returncode == 0, ran.stderr[-3000:]


def test_the_reference_lists_every_setting_and_field():
    settings, python = ((ROOT / "docs" / page).read_text() for page in ("settings.md", "python.md"))
    listed = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", settings, re.MULTILINE)
    assert listed == [(name, field.description) for name, field in plain_fields().items()]
    assert [name for name in Result.model_fields if f"`{name}`" not in python] == []


def test_apprise_knows_the_guides_slack_address():
    url = re.search(r'ADVVAL_ALERT_URLS="(.*)"', (ROOT / "docs/guide.md").read_text())[1]
    assert apprise.Apprise.instantiate(url).service_name == "Slack"
