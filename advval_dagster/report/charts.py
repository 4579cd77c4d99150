"""Charts of one comparison: the columns' values, what the classifier saw, and the scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from rich.cells import cell_len

from advval_dagster.report import scores
from advval_dagster.report.drawing import (
    AXIS_WIDTH,
    BAND,
    HEIGHT,
    NAME_WIDTH,
    NEUTRAL,
    SEGMENT_WIDTH,
    TEST,
    TITLE_WIDTH,
    TRAIN,
    VALUE_WIDTH,
    WIDTH,
    Chart,
    drawn,
    name_axis,
    new_figure,
    new_panels,
    style,
)
from advval_dagster.report.labels import Labeller
from advval_dagster.report.ranking import RankedColumn, ranking
from advval_dagster.report.words import BEYOND_CHANCE, auc_objects, in_words
from advval_dagster.result import Culprit, Histogram, Result
from advval_dagster.result.assessment import Assessment

TOP_COLUMNS = 10  # as many bars as HEIGHT has room for
TOP_CULPRITS = 4  # two by two, in Dagster's dialog
LEAST_SCALE = 0.1  # of importance, so that noise looks like noise
LEAST_BAR = 0.01  # a shorter one is a sliver on that scale
Z_95 = 1.96  # standard errors in a 95% interval


def classifier_saw_something(result: Result) -> bool:
    """Otherwise its two charts would show only noise."""
    stands_out = result.p_value < BEYOND_CHANCE and any(map(_stands_out, ranking(result)))
    return result.has_auc and (auc_objects(result) or stands_out)


def probability_chart(result: Result) -> Chart:
    figure, label = new_figure(WIDTH, HEIGHT), Labeller()
    _overlay(figure.subplots(), result.probabilities, "Can held-out rows be told apart?", label)
    return drawn(figure, label)


def importance_chart(result: Result) -> Chart:
    figure, label = new_figure(WIDTH, HEIGHT), Labeller()
    axes = figure.subplots()
    seen = {one.column for one in result.importances}
    _importance_bars(axes, [c for c in ranking(result) if c.column in seen][:TOP_COLUMNS], label)
    style(axes, "Which columns give it away?", "fall in held-out AUC when shuffled", label)
    return drawn(figure, label)


def score_chart(found: Assessment) -> Chart:
    """From the score in validation, to the one expected on test, to the one seen there."""
    figure, label = new_figure(WIDTH, HEIGHT), Labeller()
    axes = figure.subplots()
    steps = (
        ("in validation", found.validation_score, TRAIN, ""),
        ("expected on test", found.expected_score, "black", "cannot\nbe known"),
        ("on test", found.test_score, TEST, "not scored"),
    )
    axes.plot(np.array([step[1] for step in steps], float), ":", color=NEUTRAL, linewidth=1)
    if found.expected_interval:
        axes.bar(1, np.ptp(found.expected_interval), 0.14, found.expected_interval[0], color=BAND)
    for place, (_, score, colour, instead) in enumerate(steps):
        if score is None:
            middle = axes.get_xaxis_transform()
            axes.text(place, 0.5, instead, transform=middle, ha="center", va="center", fontsize=9)
            continue
        axes.plot(place, score, "o", color=colour, markersize=7)
        axes.annotate(
            scores.figure(score),
            (place, score),
            (-8 if place == 0 else 9, 0),
            textcoords="offset points",
            ha="right" if place == 0 else "left",
            va="center",
            fontsize=9,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
        )
    names = [step[0] for step in steps]
    names[1] += "\n(95% interval)" if found.expected_interval else ""
    axes.set_xticks(range(len(steps)), names)
    axes.use_sticky_edges = False
    axes.margins(y=0.15)
    axes.set_xlim(-0.7, len(steps) - 0.3)  # with room for the figures
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.ticklabel_format(axis="y", useOffset=False)
    style(axes, "What will the model score?", "", label)
    (scoring,) = label([found.scoring], SEGMENT_WIDTH)
    name_axis(axes.xaxis, f"{scoring}: higher is better", label)
    return drawn(figure, label)


def culprit_chart(culprits: Sequence[Culprit]) -> Chart:
    """Each one's two distributions, in its segment if it has one."""
    panels, label = new_panels(len(culprits)), Labeller()
    titles = label([culprit.column for culprit in culprits], TITLE_WIDTH)
    for axes, culprit, title in zip(panels, culprits, titles, strict=True):
        _overlay(axes, culprit.histogram, title, label)
        if culprit.where:
            (segment,) = label([in_words(culprit.where)], SEGMENT_WIDTH)
            name_axis(axes.xaxis, f"{culprit.histogram.axis}, where {segment}", label)
    return drawn(panels[0].figure, label)


def _stands_out(column: RankedColumn) -> bool:
    return column.importance > max(LEAST_BAR, Z_95 * (column.error or 0))


def _importance_bars(axes: Axes, columns: Sequence[RankedColumn], label: Labeller) -> None:
    places = np.arange(len(columns))
    falls = np.array([column.importance for column in columns])
    margins = np.array([Z_95 * (column.error or np.nan) for column in columns])
    colours = [
        (TEST, 0.45 if column.removed_first else 1.0) if column.is_culprit else NEUTRAL
        for column in columns
    ]
    bars = axes.barh(places, falls, color=colours)
    axes.errorbar(falls, places, xerr=margins, fmt="none", color="black", linewidth=0.8)
    ends = np.maximum(falls + np.nan_to_num(margins), 0)
    for place, fall, end in zip(places, falls, ends, strict=True):
        beside: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"{fall:z.3f}", (end, place), fontsize=8, **beside)
    if later := [bar for bar, column in zip(bars, columns, strict=True) if column.removed_first]:
        note = ["once the culprits above it are removed"]
        axes.figure.legend(
            later[:1], note, loc="outside lower right", frameon=False, fontsize=9, borderpad=0
        )
    names = label([column.column for column in columns], NAME_WIDTH)
    axes.set_yticks(places, names, parse_math=False, family=label.fonts)
    axes.set_ylim(max(len(columns), 4) - 0.5, -0.5)
    axes.set_xlim(0, max(LEAST_SCALE, 1.25 * ends.max()))  # with room for the figures


def _overlay(axes: Axes, histogram: Histogram, title: str, label: Labeller) -> None:
    ranged = max(len(histogram.edges) - 1, 0)
    spacing = max(1, ranged / 7)
    named = ranged + spacing * (np.arange(len(histogram.labels)) + 1)
    for side, shares, colour in (("train", histogram.train, TRAIN), ("test", histogram.test, TEST)):
        fill: dict[str, Any] = {"facecolor": (colour, 0.45), "edgecolor": colour, "linewidth": 1}
        if ranged:
            axes.stairs(shares[:ranged], fill=True, label=side, **fill)
        if len(named):
            axes.bar(named, shares[ranged:], 0.7 * spacing, label=None if ranged else side, **fill)
    longest = max(map(len, histogram.edges), default=1)
    steps = 4 if longest < 8 else 2
    if ranged % 5 == 0 and longest < 6:
        steps = 5
    marked = np.unique(np.linspace(0, ranged, steps + 1).round().astype(int))[
        : None if ranged else 0
    ]
    if len(named):
        marked = marked[:-1]  # its label would touch the next bar's
    names = [histogram.edges[at] for at in marked] + label(histogram.labels, VALUE_WIDTH)
    crowded = (max(map(cell_len, names)) + 2) * len(names) > AXIS_WIDTH
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    axes.set_xticks([*marked, *named], names, parse_math=False, family=label.fonts, **slant)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylim(0, 1.22 * max(*histogram.train, *histogram.test))  # with room for the legend
    axes.set_ylabel("share of rows", fontsize=9)
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="upper right", borderaxespad=0)
    style(axes, title, histogram.axis, label)
