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
from contextlib import ExitStack, contextmanager
from subprocess import DEVNULL, PIPE

from common import show
from suites import cases, contenders, nights, pockets, scoring

SUITES = {
    "cases": (cases, scoring.whole_column_marks),
    "nights": (nights, scoring.fault_marks),
    "pockets": (pockets, scoring.fault_marks),
}
SEEDS = (301, 302)
# They run on the first seed alone. Evidently takes seconds for a case, so it gets every seventh.
PEERS = {"deepchecks": 1, "evidently": 7}


@contextmanager
def contender(name, python):
    """Gives a function from a case to its answer, in a process that stays warm."""
    command = [python, "-P", contenders.__file__, name]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True) as process:

        def answer(paths, settings):
            print(
                json.dumps({"paths": paths, "settings": settings}), file=process.stdin, flush=True
            )
            return json.loads(process.stdout.readline())

        yield answer


def answered(built, pythons, every=PEERS):
    """The contenders take turns on each case, so that a change in the machine's speed hits all."""
    truths, answers = {}, defaultdict(dict)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        paths = [f"{folder}/{side}.parquet" for side in ("train", "test")]
        askers = {name: stack.enter_context(contender(name, own)) for name, own in pythons.items()}
        for at, case in enumerate(built):
            truth = truths[case.name] = vars(case).copy()
            for side, path in zip(("train", "test"), paths, strict=True):
                truth.pop(side).to_parquet(path)
            for name, ask in askers.items():
                if at % every.get(name, 1) == 0:
                    answers[name][case.name] = ask(paths, case.settings)
    return truths, answers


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
    runs.append(("other tables", suite.OTHER_TABLES, SEEDS[0]))
    peers = {name: os.environ[name.upper()] for name in PEERS if os.environ.get(name.upper())}
    for at, (label, tables, seed) in enumerate(runs):
        pythons = {"product": sys.executable} | ({} if at else peers)
        truths, answers = answered(suite.build(tables, seed), pythons)
        for name, own in answers.items():
            title = "The gate" if name == "product" else name.title()
            yield f"{title}, {label}", scored(truths, own, answers["product"], marks_of)


def main(names):
    for name in names or SUITES:
        rows = dict(measure(*SUITES[name]))
        header = list(dict.fromkeys(mark for row in rows.values() for mark in row))
        lines = [[label, *(row.get(mark, "") for mark in header)] for label, row in rows.items()]
        show(name, ["Contender", *header], lines)


if __name__ == "__main__":
    main(sys.argv[1:])
