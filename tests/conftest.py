import gc
import logging
import os

import numpy as np
import pytest
from helpers import Inbox, customers
from hypothesis import settings

os.environ |= {
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
}
for name in ("DAGSTER_HOME", "ADVVAL_ALERT_URLS", "ADVVAL_WARNING_URLS", "ADVVAL_DAGSTER_URL"):
    os.environ.pop(name, None)

# With every host loaded, each full collection takes long, and the default makes them frequent.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Airflow points the root logger at a test's captured output, which is closed by the end.

    Whatever logged at exit, as Spark's Py4J does, would then print a traceback for each line.
    """
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        return (yield)
    finally:
        root.setLevel(level)
        root.handlers = handlers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def train():
    return customers(2000, seed=1)


@pytest.fixture
def test():
    return customers(1000, seed=2)


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        if os.environ.get("CI"):
            pytest.fail("CI needs Chromium")
        pytest.skip("install Chromium, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
