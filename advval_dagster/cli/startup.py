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
    if sys.argv[1:2] in (["check"], ["replay"]) and {"-h", "--help"}.isdisjoint(sys.argv):
        _import_xgboost_alone()
    status = main()
    gc.freeze()  # nor need it walk them at exit
    return status


def _import_xgboost_alone() -> None:
    """XGBoost imports scikit-learn if it can, for wrappers that a check never uses.

    That would nearly double the command's start. scikit-learn is optional to XGBoost, and None in
    `sys.modules` is Python's documented way to make an import fail. `pyproject.toml` allows only
    the major release of XGBoost on which a test finds the same result without it.
    """
    if "sklearn" in sys.modules:  # a site hook or a profiler has it, and must keep its module
        return
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        with suppress(Exception):  # `main` meets it again, and gives the right exit status
            import_module("xgboost")
    finally:
        del sys.modules["sklearn"]
