"""Right answers and speed on the three suites, beside Deepchecks and Evidently.

Name suites to run only those. DEEPCHECKS and EVIDENTLY are Pythons that have those installed; a
peer with none is left out.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from common import show
from suites import cases, contenders, nights, pockets, scoring

SUITES = {
    "cases": (cases, scoring.whole_column_marks),
    "nights": (nights, scoring.fault_marks),
    "pockets": (pockets, scoring.fault_marks),
}
SEEDS = (301, 302)
PEERS = ("deepchecks", "evidently")  # they run on the first seed alone


def write(folder, suite, tables, seed):
    truths = {}
    for case in suite.build(tables, seed):
        truths[case.name] = vars(case).copy()
        for side in ("train", "test"):
            truths[case.name].pop(side).to_parquet(folder / f"{case.name}.{side}.parquet")
    (folder / "truth.json").write_text(json.dumps(truths))
    return truths


def answers_of(name, python, folder):
    subprocess.run(
        [python, "-P", contenders.__file__, name, folder], check=True, capture_output=True
    )
    return json.loads((folder / f"{name}.json").read_text())


def scored(truths, answers, ours, marks_of):
    earned = defaultdict(list)
    for name, answer in answers.items():
        for mark, holds in marks_of(truths[name], answer).items():
            earned[mark].append(holds)
    row = {mark: f"{sum(own)} of {len(own)}" for mark, own in earned.items()}
    timed = [name for name, answer in answers.items() if "error" not in answer]
    row["Seconds"] = f"{statistics.geometric_mean(answers[name]['seconds'] for name in timed):.3f}"
    if answers is not ours:
        ratios = [answers[name]["seconds"] / ours[name]["seconds"] for name in timed]
        row["Times ours"] = f"{statistics.geometric_mean(ratios):.1f} (least {min(ratios):.1f})"
    return row


def measure(suite, marks_of):
    runs = [(f"seed {seed}", suite.TABLES, seed) for seed in SEEDS]
    for at, (label, tables, seed) in enumerate(
        [*runs, ("other tables", suite.OTHER_TABLES, SEEDS[0])]
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            truths = write(folder, suite, tables, seed)
            ours = answers_of("product", sys.executable, folder)
            yield f"The gate, {label}", scored(truths, ours, ours, marks_of)
            for peer in (peer for peer in PEERS if not at and os.environ.get(peer.upper())):
                theirs = answers_of(peer, os.environ[peer.upper()], folder)
                yield f"{peer.title()}, {label}", scored(truths, theirs, ours, marks_of)


def main(names):
    for name in names or SUITES:
        rows = dict(measure(*SUITES[name]))
        header = list(dict.fromkeys(mark for row in rows.values() for mark in row))
        lines = [[label, *(row.get(mark, "") for mark in header)] for label, row in rows.items()]
        show(name, ["Contender", *header], lines)


if __name__ == "__main__":
    main(sys.argv[1:])
