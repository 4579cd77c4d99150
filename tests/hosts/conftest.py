import importlib.util

import pytest
from helpers import customers, in_cents, run


@pytest.fixture
def files(tmp_path):
    """train.csv, clean.csv and broken.csv."""
    customers(900, 1).to_csv(tmp_path / "train.csv", index=False)
    customers(700, 2).to_csv(tmp_path / "clean.csv", index=False)
    in_cents(customers(700, 2)).to_csv(tmp_path / "broken.csv", index=False)
    return tmp_path


@pytest.fixture(scope="session")
def airflow_env(tmp_path_factory):
    if not importlib.util.find_spec("airflow"):
        pytest.skip("needs the airflow extra")
    home = tmp_path_factory.mktemp("airflow")
    env = {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    migrated = run("airflow", "db", "migrate", **env)
    assert migrated.returncode == 0, migrated.stderr
    return env
