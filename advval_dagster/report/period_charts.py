"""Charts over time: one fault's history, and the grid of every column."""

import math
import textwrap
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from advval_dagster.report.drawing import (
    BAND,
    NAME_WIDTH,
    SEGMENT_WIDTH,
    TEST,
    TITLE_WIDTH,
    TRAIN,
    Chart,
    drawn,
    legend_below,
    name_axis,
    new_figure,
    new_panels,
    style,
)
from advval_dagster.report.grid import LOAD, Grid
from advval_dagster.report.labels import Labeller
from advval_dagster.report.words import in_words
from advval_dagster.result import Culprit, History, LoadFault, Mark

DATE_WIDTH = 13  # a time of day goes on a line of its own
HEIGHT_LETTERS = 26  # that fit beside the upright axis
GRID_WIDTH, GRID_ROW, GRID_MARGINS = 6.9, 0.2, 1.25  # inches
GRID_ROWS, GRID_TICKS = 20, 4
GRID_DPI = 105  # it is mostly names, which make a large file
THE_LOAD = "the load as a whole"
# A cell's colour, its sign and its meaning. What the gate judged has the colours of a verdict.
CELLS: dict[str, tuple[str, str, str]] = {
    "pass": ("#7cc595", "", "passed"),
    "warn": ("#d98a00", "!", "warned"),
    "fail": ("#c62f26", "\N{MULTIPLICATION SIGN}", "failed"),
    Mark.UNKNOWN: ("#ffffff", "", "not judged"),
    Mark.USUAL: (BAND, "", "history: usual"),
    Mark.OUTSIDE: ("#7fb0dc", "", "history: unusual"),
    Mark.FAR_OUTSIDE: (TRAIN, "", "history: very unusual"),
    Mark.DEFECT: ("#1c2430", "\N{MULTIPLICATION SIGN}", "history: a defect"),
}
LOG_FROM = 20  # times the lowest value: beyond it, the past would be a flat line


def history_chart(faults: Sequence[Culprit | LoadFault]) -> Chart:
    """For those that have a history: a statistic in each period, its usual range, and test."""
    panels, label = new_panels(len(faults)), Labeller()
    names = [one.column if isinstance(one, Culprit) else THE_LOAD for one in faults]
    for axes, fault, title in zip(panels, faults, label(names, TITLE_WIDTH), strict=True):
        assert fault.history is not None
        _history(axes, fault.history, title, label)
    legend_below(panels[0].figure, panels[0].get_legend_handles_labels()[0], 3)
    return drawn(panels[0].figure, label)


def grid_chart(grid: Grid) -> Chart:
    """A cell for each column in each recent period."""
    rows, periods = grid.rows[:GRID_ROWS], grid.periods
    figure, label = new_figure(GRID_WIDTH, GRID_MARGINS + GRID_ROW * len(rows)), Labeller()
    figure.set_dpi(GRID_DPI)
    axes, shown = figure.subplots(), set()
    colours = np.ones((len(rows), len(periods), 3))
    for (down, row), (across, (_, cells)) in product(enumerate(rows), enumerate(periods)):
        shown.add(cell := cells.get(row) or Mark.UNKNOWN)
        colour, sign, _ = CELLS[cell]
        colours[down, across] = to_rgb(colour)
        if sign:  # for those who cannot tell the colours apart
            axes.text(across + 0.5, down + 0.55, sign, ha="center", va="center", size=8, c="white")
    axes.pcolormesh(colours, edgecolors="white", linewidth=1)
    axes.set(xlim=(0, max(len(periods), GRID_TICKS)), ylim=(len(rows), 0))
    names = label([THE_LOAD if row is LOAD else row for row in rows], NAME_WIDTH)
    axes.set_yticks(np.arange(len(rows)) + 0.5, names, parse_math=False, family=label.fonts)
    marked = np.arange(len(periods))[:: -math.ceil(len(periods) / GRID_TICKS)]
    names = [label([periods[at][0]], NAME_WIDTH)[0] for at in marked]
    names = [textwrap.fill(name, DATE_WIDTH) for name in names]
    axes.set_xticks(marked + 0.5, names, parse_math=False, family=label.fonts)
    part = f" (the first {len(rows)} of {len(grid.rows):,})" if len(rows) < len(grid.rows) else ""
    style(axes, f"How has each column fared?{part}", "", label)
    axes.spines[:].set_visible(False)
    axes.tick_params(axis="y", length=0)
    swatches = [
        Patch(facecolor=colour, edgecolor=BAND, label=meaning)
        for cell, (colour, _, meaning) in CELLS.items()
        if cell in shown
    ]
    legend_below(figure, swatches, 4)
    return drawn(figure, label)


def _history(axes: Axes, history: History, title: str, label: Labeller) -> None:
    values, low, high = (
        np.array(own, float) for own in (history.values, history.low, history.high)
    )
    places, past = np.arange(len(values)), len(values) - history.test_periods
    edges = np.arange(len(values) + 1) - 0.5
    axes.stairs(high, edges, baseline=low, fill=True, color=BAND, label="usual range")
    axes.plot(
        places[:past], values[:past], ".-", color=TRAIN, linewidth=1, markersize=4, label="train"
    )
    axes.plot(places[past:], values[past:], "o", color=TEST, markersize=5, label="test")
    marked = np.unique(np.linspace(0, len(values) - 1, 3).round().astype(int))
    axes.set_xticks(marked, [textwrap.fill(history.periods[at], DATE_WIDTH) for at in marked])
    axes.use_sticky_edges = False
    axes.margins(x=0.03, y=0.08)
    is_log = history.unit == "number" and 0 < LOG_FROM * np.nanmin(values) < np.nanmax(values)
    if history.unit == "share":
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        bottom, top = axes.get_ylim()
        axes.set_yticks([at for at in axes.get_yticks() if max(bottom, 0) <= at <= min(top, 1)])
    elif history.unit == "date":
        axes.yaxis.set_major_formatter(
            lambda seconds, _: str(np.datetime64(int(seconds), "s"))[:10]
        )
    elif is_log:
        axes.set_yscale("log")
        # The usual range may reach 0. A power of ten below the data gives them a labelled tick.
        axes.set_ylim(10 ** np.floor(np.log10(np.nanmin(values) / 2)), np.nanmax(values) * 2)
        axes.yaxis.set_major_formatter("{x:,.12g}")
        axes.yaxis.set_minor_formatter("")
    else:
        axes.ticklabel_format(axis="y", useOffset=False)
    style(axes, title, history.period + ", from a sample of each" * history.is_sampled, label)
    if history.where:
        (segment,) = label([in_words(history.where)], SEGMENT_WIDTH)
        name_axis(axes.xaxis, f"{axes.get_xlabel()}\nonly rows where {segment}", label)
    (statistic,) = label([history.statistic], 3 * HEIGHT_LETTERS)
    lines = [*textwrap.wrap(statistic, HEIGHT_LETTERS), *["(log scale)"] * bool(is_log)]
    name_axis(axes.yaxis, "\n".join(lines), label)
