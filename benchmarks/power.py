"""How often a shift is found, beside a Kolmogorov-Smirnov test on each column."""

from pathlib import Path

import numpy as np
from common import gaussian, shift_for, show
from matplotlib.figure import Figure
from scipy.stats import ks_2samp

from advval_dagster import validate

SIZES, WIDTH, TRIALS = (50, 100, 200, 400, 800), 30, 200
LEVEL = 0.005  # the product's own rate of false warnings, at most
# Each has a best possible AUC of 0.75, and names the columns that may be blamed.
SHIFTS = {
    "one column": (lambda test: test.assign(f0=test["f0"] + shift_for(0.75)), {"f0"}),
    "all 30 a little": (
        lambda test: test + shift_for(0.75, WIDTH),
        {f"f{i}" for i in range(WIDTH)},
    ),
    "joint only": (
        lambda test: test.assign(f0=test["f0"].abs() * np.sign(test["f1"])),
        {"f0", "f1"},
    ),
}


def rates(rng, rows, shift, guilty):
    found = []
    for _ in range(TRIALS):
        train, test = gaussian(rng, rows, WIDTH), shift(gaussian(rng, rows, WIDTH))
        culprits = validate(train, test).culprits
        smallest = ks_2samp(train, test, method="asymp").pvalue.min()
        found.append((bool(culprits) and culprits[0].column in guilty, smallest < LEVEL / WIDTH))
    return np.mean(found, axis=0)


def main():
    rng = np.random.default_rng(11)
    found = {
        name: np.array([rates(rng, rows, *how) for rows in SIZES]) for name, how in SHIFTS.items()
    }
    show(
        "Flagged and named (Kolmogorov-Smirnov in brackets)",
        ["Shift", *(f"{rows} rows" for rows in SIZES)],
        [
            [name, *(f"{ours:.1%} ({ks:.0%})" for ours, ks in pairs)]
            for name, pairs in found.items()
        ],
    )
    figure = Figure((9, 3), dpi=110, layout="constrained")
    for axes, (name, pairs) in zip(figure.subplots(1, 3, sharey=True), found.items(), strict=True):
        axes.plot(SIZES, 100 * pairs, marker="o", label=["advval", "KS, Bonferroni"])
        axes.set(title=name, xscale="log", xlabel="rows a side", ylim=(-3, 103))
        axes.set_xticks(SIZES, map(str, SIZES))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("% of shifts found")
    figure.axes[0].legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/power.png")


if __name__ == "__main__":
    main()
