"""Each contender, on its own defaults. Run as `PYTHON contenders.py NAME`, in a Python that has it
installed, this reads a case on each line, and prints its answer and its time."""

import json
import os
import sys
import time
import warnings

import pandas as pd

PEER_CUT = 0.6  # for a peer that gives only an AUC
QUIET = (
    "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY",
    "DISABLE_LATEST_VERSION_CHECK",
    "EVIDENTLY_DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
)


def product():
    from advval_dagster import validate

    def answer(train, test, **settings):
        result = validate(train, test, **settings)
        culprits = result.culprits
        return {
            "auc": result.auc,
            "flagged": result.verdict != "pass",
            "stopped": result.verdict == "fail",
            "named": [culprit.column for culprit in culprits],
            "defects": [culprit.column for culprit in culprits if culprit.defect],
            "where": [culprit.where.column for culprit in culprits if culprit.where],
        }

    return answer


def timeless(answer):
    """A peer knows nothing of time, so it is spared the time column, the calendar and the group."""

    def spared(train, test, time_column=None, group=None):
        gone = [time_column, group, "year", "month", "day"] if time_column else []
        train, test = (side.drop(columns=gone, errors="ignore") for side in (train, test))
        return answer(train, test[list(train)])

    return spared


def deepchecks():
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import MultivariateDrift

    def answer(train, test):
        text = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
        sides = [Dataset(side, cat_features=text) for side in (train, test)]
        found = MultivariateDrift().run(*sides, with_display=False).value
        auc = found["domain_classifier_auc"]
        importance = pd.Series(found["domain_classifier_feature_importance"], dtype=float)
        ranking = list(importance.sort_values(ascending=False).index)
        return {"auc": auc, "flagged": bool(auc > PEER_CUT), "ranking": ranking}

    return timeless(answer)


def evidently():
    """Its drift preset tests each column. Any that it finds drifted is an alarm, and is named."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    def answer(train, test):
        report = Report([DataDriftPreset()], include_tests=True).run(test, train).dict()
        failed = [one for one in report["tests"] if one["status"] == "FAIL"]
        columns = (one["metric_config"]["params"].get("column") for one in failed)
        named = [column for column in columns if column]
        return {"flagged": bool(named), "named": named}

    return timeless(answer)


def main(name):
    os.environ.update(dict.fromkeys(QUIET, "1"))
    warnings.simplefilter("ignore")
    answers, sys.stdout = sys.stdout, sys.stderr  # a peer may print
    answer_of = {one.__name__: one for one in (product, deepchecks, evidently)}[name]()
    for case in map(json.loads, sys.stdin):
        splits = list(map(pd.read_parquet, case["paths"]))
        start = time.perf_counter()
        try:
            answer = answer_of(*splits, **case["settings"])
        except Exception as error:  # a crash is a wrong answer, not the end of the run
            answer = {"error": type(error).__name__}
        answer["seconds"] = time.perf_counter() - start
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
