"""The `advval` command's own process, which on small files spends most of its time importing."""

import gc
import sys
from contextlib import suppress
from importlib import import_module

from advval_dagster.cli.main import main

# The default of 700 has the collector walk every module that is loaded so far, again and again.
NEW_OBJECTS_PER_COLLECTION = 100_000


def run() -> int:
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    if sys.argv[1:2] == ["check"] and {"-h", "--help"}.isdisjoint(sys.argv):
        _import_xgboost_alone()
    status = main()
    gc.freeze()  # nor need it walk them at exit
    return status


def _import_xgboost_alone() -> None:
    """XGBoost imports scikit-learn if it can, which takes a second, for wrappers that go unused."""
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    with suppress(Exception):  # `main` meets it again, and gives the right exit status
        import_module("xgboost")
    del sys.modules["sklearn"]
