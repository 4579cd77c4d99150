import re
import runpy

import dagster as dg
import pytest
from feeds import feed
from helpers import (
    AWKWARD_NAMES,
    BIN,
    ROOT,
    background,
    customers,
    fenced,
    free_port,
    run,
    wait_for,
)
from playwright.sync_api import expect


def example(*arguments, **options):
    ran = run(BIN / "python", "-m", "advval_dagster.example", *arguments, **options)
    return ran.returncode, ran.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "texts"),
    [
        ("", 0, ["PASS", "Trained the model: roc_auc 0.9"]),
        (
            "--fault two-leaks",
            1,
            ["'air_time' (unit)", "'days_since_last_flight' (offset)", "No model"],
        ),
        (
            "--split time --fault reference-date",
            1,
            ["the last 39 weeks", "      ignore: [days_since_last_flight]"],
        ),
        ("--split group", 0, ["values of 'tailnum'", "Trained"]),
        ("--fault shift --job train_reweighted", 0, ["weights take the AUC from 0.7", "Trained"]),
    ],
)
def test_the_example_ends_in_a_verdict(arguments, status, texts):
    returned, printed = example(*arguments.split())
    assert (returned, [text for text in texts if text not in printed]) == (status, []), printed


def test_the_readme_shows_what_the_example_prints():
    (shown,) = fenced("README.md", "text")
    status, printed = example("--job", "watch_daily")
    printed = " ".join(printed.split())
    assert status == 1
    assert [
        part for part in " ".join(shown.split()).split("...") if part.strip() not in printed
    ] == []


def test_the_other_carriers_are_scored_while_the_bad_one_is_held():
    status, printed = example("--job", "score_daily")
    assert (status, printed.count("of 10 carriers")) == (0, 3)
    assert "2013-05-15: 38 of test's 302 rows (13%) may have a defect, and are held" in printed
    assert "Scored 264 flights of 9 carriers." in printed


def test_the_example_takes_a_users_own_file(tmp_path):
    customers(1500, 1).to_csv(tmp_path / "own.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    status, printed = example(
        "--data", tmp_path / "own.csv", "--target", "spend", "--split", "time", "--column", "joined"
    )
    assert (status, "Trained the model: r2 0.9" in printed) == (0, True), printed


def test_the_example_replays_its_flights_or_a_users_own_file(tmp_path):
    status, printed = example("--job", "replay", cwd=tmp_path)
    assert (status, "Stopped 2013-05-15" in printed) == (0, True), printed
    assert "where carrier is &#39;AA&#39;" in (tmp_path / "replay.html").read_text()
    feed(days=8).to_csv(tmp_path / "own.csv", index=False)
    _, printed = example("--job", "replay", "--data", "own.csv", "--column", "day", cwd=tmp_path)
    assert printed.startswith("Over 3 days (2026-03-07 to 2026-03-09)")


def test_the_weighted_model_leaves_out_what_its_gate_ignores():
    job = runpy.run_path(ROOT / "definitions.py")["defs"].resolve_job_def("train_reweighted")
    ops = {"splits": {"fault": "unit"}, "training_weights": {"ignore": ["air_time"]}}
    ran = job.execute_in_process({"ops": {name: {"config": ops[name]} for name in ops}})
    features = set(ran.output_for_node("weighted_model").feature_names_in_)
    assert ("distance" in features, features & {"air_time", "flight_id", "late"}) == (True, set())


def test_the_dagster_ui_shows_the_failed_check(tmp_path, browser):
    name = " ".join(AWKWARD_NAMES)
    customers(2000, 1).drop(columns="age").rename(columns={"income": name}).to_parquet(
        tmp_path / "own.parquet"
    )
    (tmp_path / "dagster.yaml").write_text("telemetry:\n  enabled: false\nnux:\n  enabled: false\n")
    home, port, log = {"DAGSTER_HOME": str(tmp_path)}, free_port(), tmp_path / "server.log"
    # Before the server starts: two processes cannot set up one new instance at once.
    status, printed = example(
        "--data", tmp_path / "own.parquet", "--target", "churned", "--fault", "unit", **home
    )
    assert (status, "No model was trained" in printed) == (1, True), printed
    with background(
        "dagster-webserver", "-w", "workspace.yaml", "-p", port, cwd=ROOT, log=log, **home
    ):
        wait_for(lambda: "Serving" in log.read_text())
        page = browser.new_page(viewport={"width": 1500, "height": 1400})
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
        with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
            page.goto(f"http://127.0.0.1:{port}/runs/{instance.get_run_ids()[0]}")
        diagnosis = page.get_by_text(f"1. '{name}' (unit): test is").last
        expect(diagnosis).to_be_in_viewport(timeout=60_000)

        page.goto(
            f"http://127.0.0.1:{port}/assets/adversarial_check?view=checks&checkDetail=auc_below_threshold"
        )
        expect(page.get_by_text("Failed", exact=True).first).to_be_visible(timeout=60_000)
        expect(page.get_by_text(f"1. '{name}' (unit): test is").first).to_be_visible()

        page.goto(f"http://127.0.0.1:{port}/assets/adversarial_check?view=events")
        expect(
            page.get_by_role("row").filter(has=page.get_by_text("auc", exact=True)).first
        ).to_have_text(re.compile(r"auc\s*(1|0\.99\d{0,2})$"), timeout=60_000)
        expect(page.get_by_role("cell", name=name, exact=True).first).to_be_visible()
        for chart in ("probability_chart", "importance_chart", "culprit_chart"):
            page.get_by_role("row").filter(has_text=chart).get_by_text("Show Markdown").click()
            picture = page.get_by_alt_text(chart)
            expect(picture).to_be_visible()
            assert picture.evaluate("image => image.naturalWidth") > 400
            # Escape is lost if it comes before the dialog has the focus.
            page.get_by_role("button", name="Close", exact=True).last.click()
            expect(page.locator(".dagster-backdrop")).to_have_count(0)
