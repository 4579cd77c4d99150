import json
import os
import pty
import shlex
import subprocess

import numpy as np
import pandas as pd
import pytest
from feeds import feed, split, tonight
from helpers import BIN, customers, deliveries, in_cents, rarely_broken, run

from advval_dagster import Assessment, Result, assess, reweight, validate
from advval_dagster.cli.main import main
from advval_dagster.cli.terminal import rendered


@pytest.fixture(autouse=True)
def in_files(files, monkeypatch):
    monkeypatch.chdir(files)


def test_the_status_is_the_verdict(capsys):
    assert main(["check", "train.csv", "clean.csv"]) == 0
    assert main(["check", "train.csv", "broken.csv"]) == 1
    assert "'income' (unit)" in capsys.readouterr().out
    assert main(["check", "train.csv", "broken.csv", "--ignore", "income"]) == 0
    assert main(["check", "train.csv", "broken.csv", "--accept", "income=2999-01-01"]) == 1


def test_json_is_the_result_and_nothing_else(capsys, files):
    main(
        [
            "check",
            "train.csv",
            "broken.csv",
            "--json",
            "--html",
            "report.html",
            "--ignore",
            "age",
            "plan",
            "--max-auc",
            "0.7",
        ]
    )
    printed = capsys.readouterr()
    expected = validate("train.csv", "broken.csv", ignore=["age", "plan"], max_auc=0.7)
    assert (Result.from_dict(json.loads(printed.out)), printed.err) == (expected, "")
    assert (files / "report.html").read_text() == expected.to_html()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check train.csv", "required: TEST"),
        ("check train.csv gone.csv", "was not found"),
        ("check train.csv clean.csv --max-auc high", "invalid float"),
        ("check train.csv clean.csv --max-auc 3", "less than or equal to 1"),
        ("check train.csv clean.csv --accept income", "COLUMN=DAY"),
        ("check train.csv clean.csv --new-normal income", "COLUMN=DAY"),
        ("check train.csv clean.csv --new-normal income=soon", "--new-normal income=soon: "),
        ("check train.csv clean.csv --accept income=2027-03-01,frozn", "'frozen'"),
        ("check train.csv clean.csv --html ./train.csv", "would change an input"),
        ("check train.csv clean.csv --html nowhere/report.html", "no folder"),
        ("weights train.csv clean.csv --out clean.csv", "would change an input"),
        ("weights train.csv clean.csv --out weights.doc", "End the name in"),
        ("weights train.csv broken.csv --out weights.csv", "Mend 'income' first"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(capsys, files, arguments, message):
    before = {path: path.read_bytes() for path in files.iterdir()}
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n"), message in printed.err) == ("", 1, True)
    assert {path: path.read_bytes() for path in files.iterdir()} == before


@pytest.mark.parametrize(("name", "read"), [("w.csv", pd.read_csv), ("w.parquet", pd.read_parquet)])
def test_weights_are_written_for_every_row_in_order(name, read):
    test = customers(3000, 2).query("age + index % 60 > 70")
    test.to_parquet("older.parquet")
    assert main(["weights", "train.csv", "older.parquet", "--out", name]) == 0
    expected = reweight(customers(900, 1), test)
    np.testing.assert_allclose(
        read(name), np.column_stack([expected.weights, expected.test_probability]), rtol=1e-6
    )


def test_a_terminal_gets_bars_and_names_as_typed():
    for name, frame in (("a.csv", customers(500, 1)), ("b.csv", in_cents(customers(500, 2)))):
        frame.rename(columns={"income": "[red]x\x1b[2J"}).to_csv(name)
    screen, terminal = pty.openpty()
    status = subprocess.call(
        [BIN / "advval", "check", "a.csv", "b.csv"],
        stdout=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    shown = os.read(screen, 2**16).decode()
    assert (status, "█" * 20 in shown, "[red]x" in shown, "\x1b[2J" in shown) == (
        1,
        True,
        True,
        False,
    )


def test_a_terminal_opens_on_a_fault_of_the_load(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    train, test = split(feed(days=12, rows=200))
    shown = rendered(tonight(train, pd.concat([test, test])))
    assert "\x1b[" in shown
    assert shown.index("Rows were loaded twice") < shown.index("AUC")


def test_the_advice_pastes_into_the_command(capsys):
    for name, frame in (("a.csv", customers(500, 1)), ("b.csv", in_cents(customers(500, 2)))):
        frame.rename(columns={"income": "it's seed=1 $HOME"}).to_csv(name, index=False)
    assert main(["check", "a.csv", "b.csv"]) == 1
    printed = capsys.readouterr().out
    assert '1. "it\'s seed=1 $HOME" (unit)' in printed
    flags = printed.partition("rerun with ")[2].splitlines()[0]
    assert main(["check", "a.csv", "b.csv", *shlex.split(flags)]) == 0


def test_an_error_names_flags_and_leaves_a_path_alone(capsys):
    main(["check", "train.csv", "clean.csv", "--max-auc", "65"])
    assert "--max-auc 65.0" in capsys.readouterr().err
    main(["check", "train.csv", "my seed=1 file.csv"])
    assert "my seed=1 file.csv" in capsys.readouterr().err


def test_weights_name_the_shifted_column(capsys):
    customers(3000, 2).query("age + index % 60 > 70").to_parquet("older.parquet")
    main(["weights", "train.csv", "older.parquet", "--out", "w.csv"])
    assert "1. 'age' (" in capsys.readouterr().out


def test_assess_gives_the_expected_score_or_status_2(capsys, tmp_path):
    paths = [str(tmp_path / name) for name in ("near.csv", "further.csv", "far.csv")]
    for path, further in zip(paths, (0, 1, 6), strict=True):
        deliveries(400, further, further).to_csv(path, index=False)
    flags = ["--target", "minutes", "--scoring", "r2", "--html", str(tmp_path / "score.html")]
    assert main(["assess", *paths[:2], *flags, "--json"]) == 0
    found = Assessment.from_dict(json.loads(capsys.readouterr().out))
    assert found == assess(*paths[:2], target="minutes", scoring="r2")
    assert main(["assess", *paths[::2], *flags]) == 2
    assert "hardly overlap" in capsys.readouterr().out
    assert "cannot be known" in (tmp_path / "score.html").read_text()
    assert main(["assess", *paths[:2]]) == 2
    assert "--target" in capsys.readouterr().err


@pytest.mark.parametrize("classifier", ["xgboost", "random_forest"])
def test_a_check_imports_scikit_learn_only_for_its_classifiers(files, classifier):
    """XGBoost must give the same result without it."""
    flags = "--target", "churned", "--classifier", classifier, "--json"
    arguments = "check", "train.csv", "broken.csv", *flags
    ran = run(BIN / "advval", *arguments, cwd=files, PYTHONPROFILEIMPORTTIME="1")
    expected = validate("train.csv", "broken.csv", target="churned", classifier=classifier)
    assert (ran.returncode, Result.from_dict(json.loads(ran.stdout))) == (1, expected)
    assert ("sklearn.base" in ran.stderr) == (classifier == "random_forest")


def test_the_command_leaves_scikit_learn_alone_if_it_is_loaded(files):
    code = (
        "import sys, sklearn; from advval_dagster.cli.startup import run; "
        "print(run(), sys.modules.get('sklearn') is sklearn)"
    )
    ran = run(BIN / "python", "-c", code, "check", "train.csv", "clean.csv", cwd=files)
    assert ran.stdout.endswith("0 True\n")


def test_decisions_are_flags(capsys):
    flags = "--accept age=2999-01-01,frozen plan=2999-01-02 --new-normal income=2020-01-01"
    main(["check", "train.csv", "clean.csv", "--time-column", "joined", "--json", *flags.split()])
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert (settings["accept"], settings["new_normal"]) == (
        {"age": {"until": "2999-01-01", "kind": "frozen"}, "plan": "2999-01-02"},
        {"income": "2020-01-01"},
    )


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_baseline_file_stands_in_for_train_and_the_flagged_rows_are_written(
    tmp_path, capsys, ending
):
    test, faults = rarely_broken(customers(5000, 2))
    customers(20_000, 1).to_csv(tmp_path / "train.csv", index=False)
    test.assign(note="=1+1").to_csv(tmp_path / "test.csv", index=False)
    train, test_file, past, out = (
        str(tmp_path / name)
        for name in ("train.csv", "test.csv", f"past.{ending}", f"bad.{ending}")
    )
    assert main(["baseline", train, "--out", past]) == 0
    assert "10,000 sampled rows, which stand for 20,000" in capsys.readouterr().out
    assert main(["rows", past, test_file, "--out", out, "--ignore", "note", "--json"]) == 0
    counts = faults.value_counts().to_dict()
    assert json.loads(capsys.readouterr().out) == {"rows": 5000, "flagged": 54, "by_column": counts}
    written = getattr(pd, f"read_{ending}")(out)
    assert list(written) == [*test, "note", "advval_column", "advval_reason"]
    assert written["advval_column"].tolist() == faults.dropna().tolist()
    assert written["spend"].astype(float).tolist() == test["spend"][faults.notna()].tolist()
