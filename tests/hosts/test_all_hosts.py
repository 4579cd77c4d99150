import json
from pathlib import Path

from helpers import BIN, customers, run


def test_all_six_hosts_agree_and_take_a_new_setting_with_no_edit(files, airflow_env):
    test = customers(2000, 2)
    test.assign(income=test["income"] * 2).to_parquet(files / "test.parquet")
    script = Path(__file__).with_name("through_six_hosts.py")
    ran = run(BIN / "python", script, "train.csv", "test.parquet", cwd=files, **airflow_env)
    assert ran.returncode == 0, ran.stderr[-3000:]
    first, *others = json.loads((files / "results.json").read_text())
    assert others == [first] * 5
    assert (first["verdict"], first["culprits"][0]["column"], first["settings"]["novelty"]) == (
        "fail",
        "income",
        7,
    )
    assert 0.7 < first["auc"] < 0.9
