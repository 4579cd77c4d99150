import shutil

from helpers import BIN, ROOT, run

LOGS_AT_EXIT = """
import atexit, logging

def test_with_airflow_and_py4j():
    from airflow.sdk import ObjectStoragePath

    ObjectStoragePath("memory://splits").exists()
    atexit.register(logging.getLogger("py4j.clientserver").info, "Closing down the connection")
"""


def test_a_run_of_the_tests_ends_on_its_count(tmp_path):
    for name in ("conftest.py", "helpers.py"):
        shutil.copy(ROOT / "tests" / name, tmp_path)
    (tmp_path / "test_logging.py").write_text(LOGS_AT_EXIT)
    ran = run(BIN / "pytest", "-q", cwd=tmp_path, AIRFLOW_HOME=str(tmp_path))
    assert (ran.stdout.splitlines()[-1][:8], ran.stderr) == ("1 passed", "")
