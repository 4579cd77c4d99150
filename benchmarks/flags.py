"""How many of the rows that `flag_rows` flags are spoilt, and how many spoilt rows it flags.

The faults are those of `pockets` and `sweep`. Name seeds to draw others.
"""

import sys
from itertools import chain

import pandas as pd
from common import show
from suites import pockets, sweep

from advval_dagster import flag_rows

SEEDS = (0,)


def overlaps(case):
    """Whether a factor leaves any spoilt value within train's range."""
    (column,) = case.culprits
    train = case.train[column]
    if "night" in case.family:  # its last nights may be spoilt too
        train = train[: -sweep.BAD_NIGHTS * sweep.ROWS_A_DAY]
    return case.test[column][case.spoilt].between(train.min(), train.max()).any()


def outcome(suite, case):
    is_flagged = (flag_rows(case.train, case.test, **case.settings) == case.culprits[0]).to_numpy()
    right = (is_flagged & case.spoilt).sum()
    return {
        "name": case.name,
        "suite": suite,
        "faults": "factors that overlap" if case.is_factor and overlaps(case) else "all others",
        "right": right,
        "flagged": is_flagged.sum(),
        "spoilt": case.spoilt.sum(),
    }


def summed_up(names, found):
    precision, recall = found["right"] / found["flagged"], found["right"] / found["spoilt"]
    pooled = (found["right"].sum() / found[name].sum() for name in ("flagged", "spoilt"))
    shares = (precision.mean(), recall.mean(), *pooled)
    return [*names, f"{len(found):,}", *(f"{share:.1%}" for share in shares)]


def outcomes(seed):
    suites = {
        "pockets": pockets.build([*pockets.TABLES, *pockets.OTHER_TABLES], seed),
        "sweep": sweep.build(sweep.TABLES, seed),
    }
    for suite, cases in suites.items():
        yield from (outcome(suite, case) for case in cases if case.spoilt is not None)


if __name__ == "__main__":
    found = pd.DataFrame(chain(*(outcomes(int(seed)) for seed in sys.argv[1:] or SEEDS)))
    header = ["Precision", "Recall", "Precision, all rows pooled", "Recall, all rows pooled"]
    rows = [summed_up(*part) for part in found.groupby(["suite", "faults"])]
    show("flag_rows", ["Suite", "Faults", "Cases", *header], rows)
